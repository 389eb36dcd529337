"""Entering a tar's links in the index of its working copy, so that it looks as it would once unpacked."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from ray_eval.errors import InputError
from ray_eval.storage.archives.converted import Packer
from ray_eval.storage.files import DEAD_LINK, MEMBER_COLUMNS, OFFSET, PACKED, Folder
from ray_eval.storage.index import Index, without_superseded
from ray_eval.storage.uris import join

_MOST_HOPS = 40  # as on Linux
_MOST_LINKED_FOLDERS = 200_000

Row = list[int]


class Link(NamedTuple):
    """`target` starts from the archive's top. A hard link means what lay there when the copy had `copied` bytes."""

    target: str
    copied: int | None = None


def with_links(uri: str, members: Index, links: Mapping[str, Link], packer: Packer) -> Index:
    """Return the index of the members that count, with each link as a second name for its target.

    A link that leads nowhere in the archive is listed as a file, which fails when it is read.
    """

    @cache
    def rows_in(folder: str) -> dict[str, list[Row]]:
        return _rows_by_name(members[folder]) if folder in members else {}

    linked_files, linked_folders = defaultdict[str, dict[str, Row]](dict), defaultdict[str, dict[str, str]](dict)
    for path, link in links.items():
        parent, _, name = path.rpartition("/")
        target = _resolved(link.target, links)
        if target in members:
            if path not in members:
                linked_folders[parent][name] = target
            continue
        target_parent, _, target_name = (target or "").rpartition("/")
        rows = rows_in(target_parent).get(target_name, []) if target_name else []
        rows = [row for row in rows if link.copied is None or row[OFFSET] + row[PACKED] <= link.copied]
        linked_files[parent][name] = rows[-1] if rows else _dead_link(link.target, packer)

    index = without_superseded(members)
    for parent, linked in linked_files.items():
        files = {name: rows[-1] for name, rows in _rows_by_name(index[parent]).items()} | linked
        index[parent] = Folder("/".join(files), np.array([*files.values()], np.int64).tobytes(), index[parent].folders)
    return _with_linked_folders(uri, index, linked_folders) if linked_folders else index


def _rows_by_name(folder: Folder) -> dict[str, list[Row]]:
    rows, found = np.frombuffer(folder.rows, np.int64).reshape(-1, MEMBER_COLUMNS).tolist(), defaultdict(list)
    for name, row in zip(folder.joined.split("/"), rows, strict=False):  # a folder without files has one empty name
        found[name].append(row)
    return found


def _resolved(path: str, links: Mapping[str, Link]) -> str | None:
    """Return the path with every link in it followed; or None if it leaves the archive or never ends."""
    reached, ahead, hops = "", [path], 0
    while ahead:
        step = ahead.pop()
        if step.startswith("/") or (step == ".." and not reached) or hops > _MOST_HOPS:
            return None
        if "/" in step:
            ahead += reversed(step.split("/"))
        elif step == "..":
            reached = reached.rpartition("/")[0]
        elif step != "." and (reached := join(reached, step)) in links:
            ahead.append(links[reached].target)
            reached, hops = "", hops + 1
    return reached


def _dead_link(target: str, packer: Packer) -> Row:
    """Return the row of a link to nowhere. Its content is its target, for the message."""
    content, offset = target.encode(errors="surrogatepass"), packer.position
    packer.write(content)
    return [0, 0, offset, len(content), len(content), DEAD_LINK]


def _with_linked_folders(uri: str, real: Index, linked: Mapping[str, Mapping[str, str]]) -> Index:
    """Return every folder under each of its names. A link back to a folder on the way to it is left out."""
    index: Index = {}
    waiting = [("", "", frozenset[str]())]
    while waiting:
        path, real_path, way = waiting.pop()
        below = {name: join(real_path, name) for name in real[real_path].folders}
        if real_path in linked:
            way = way.union(_upwards(real_path))
            below |= {name: target for name, target in linked[real_path].items() if target not in way}
        index[path] = real[real_path]._replace(folders=tuple(below))
        waiting += [(join(path, name), target, way) for name, target in below.items()]
        if len(index) + len(waiting) > len(real) + _MOST_LINKED_FOLDERS:
            raise InputError(
                f"{uri} has links that multiply into more than {_MOST_LINKED_FOLDERS} folders. "
                "Pack it again without them."
            )
    return index


def _upwards(path: str) -> Iterator[str]:
    """Yield a folder and all those above it."""
    yield path
    while path:
        path = path.rpartition("/")[0]
        yield path
