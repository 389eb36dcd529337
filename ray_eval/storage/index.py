"""Sorting a flat list of paths, as archives and buckets give it, into folders."""

import posixpath
from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np

from ray_eval.errors import InputError
from ray_eval.storage.files import MEMBER_COLUMNS, OFFSET, Folder, Table

Index = dict[str, Folder]

# Each folder is kept under its whole path, so that one path costs its length times its depth.
_DEEPEST, _LONGEST_PATH = 256, 4096


class PathTooLong(InputError):
    """The message lacks the archive or file that holds the path."""


def require_bounded(path: str) -> None:
    if len(path) > _LONGEST_PATH or path.count("/") >= _DEEPEST:
        raise PathTooLong(
            f"the path {path[:40]}... is {path.count('/') + 1} folders deep and {len(path)} characters long, "
            f"and the limits are {_DEEPEST} and {_LONGEST_PATH}. Remove it, or shorten it."
        )


def plain_path(path: str) -> str:
    """Return a path inside an archive, without leading, doubled or dotted steps."""
    path = path.strip("/")
    return posixpath.normpath(f"/{path}")[1:] if "." in path or "//" in path else path


class IndexBuilder:
    """Gathers files batch by batch, keeping no Python object per file."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[bytearray, bytearray]] = {}

    def add(self, paths: Sequence[str], table: Table) -> None:
        """Add a file per path and row. A path that ends in a slash only says that its folder exists."""
        if not paths:
            return
        parts = [path.rpartition("/") for path in paths]
        names = [part[2] for part in parts]
        start = 0
        for folder, run in groupby([part[0] for part in parts]):
            stop = start + len(list(run))
            self.add_to(folder, "/".join(names[start:stop]).encode(errors="surrogatepass") + b"/", table[start:stop])
            start = stop

    def add_to(self, folder: str, names: bytes, table: Table) -> None:
        """Add files of one folder. Their names are in UTF-8, with a slash after each."""
        known_names, known_rows = self._found.setdefault(folder, (bytearray(), bytearray()))
        known_names += names
        known_rows += table.tobytes()

    def finish(self, *, plain: bool) -> Index:
        """Return every folder by its path, the root included. With `plain`, `./a` and `a` are one folder."""
        contents: dict[str, tuple[str, bytes]] = {}
        for spelling in list(self._found):
            names, rows = self._found.pop(spelling)
            path = plain_path(spelling) if plain else spelling
            earlier_names, earlier_rows = contents.get(path, ("", b""))
            contents[path] = earlier_names + names.decode(errors="surrogatepass"), earlier_rows + rows
        index = {}
        for path, below in subfolders(contents).items():
            joined, table = contents.pop(path, ("", b""))
            index[path] = Folder(joined[:-1], table, below)
        return index


def without_superseded(members: Index) -> Index:
    """Return an archive's folders with only the last member of each path, which is what unpacking leaves."""
    return {path: _last_of_each_name(folder) for path, folder in members.items()}


def _last_of_each_name(folder: Folder) -> Folder:
    names = folder.joined.split("/")
    if len(set(names)) == len(names):
        return folder
    table = np.frombuffer(folder.rows, np.int64).reshape(-1, MEMBER_COLUMNS)
    last = {names[at]: at for at in table[:, OFFSET].argsort(kind="stable").tolist()}
    return Folder("/".join(last), table[list(last.values())].tobytes(), folder.folders)


def subfolders(paths: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Return the names of the subfolders of these folders, and of all those above them, by path."""
    children: dict[str, list[str]] = {"": []}
    for path in paths:
        require_bounded(path)
        new = []
        while path not in children:
            children[path] = []
            path, _, name = path.rpartition("/")
            new.append((path, name))
        for parent, name in new:
            if name:
                children[parent].append(name)
    return {path: tuple(names) for path, names in children.items()}
