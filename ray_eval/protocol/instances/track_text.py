"""Reading a JSON file of tracks while leaving their masks as the text that they are.

Nearly all of such a file is its lists of `segmentations`. A kernel checks each and notes where its masks lie, and the
parser gets a short label in its place. A list that is spelt in any unusual way is parsed like the rest of the file.
"""

import contextlib
import json
import re
import uuid
from collections import OrderedDict
from collections.abc import Generator, Iterator
from typing import Any, BinaryIO, NamedTuple

from ray_eval.errors import InputError
from ray_eval.masks.rle_track import PlainList, RleTrack
from ray_eval.protocol import rle_files
from ray_eval.storage import Excerpt, Files, Tree, join, json_stream, text

ANNOTATIONS = "annotations"  # the key of the tracks, in a file that is not just their list
_KEY = "segmentations"
_BEFORE_LIST = re.compile(rb'"segmentations"[ \t\r\n]{0,9}:[ \t\r\n]{0,9}(?=\[)')
_CHUNK, _LONGEST_KEY = 1 << 20, 40
# A list of so many bytes cannot reach a limit for one entry. A longer one goes to the parser, which knows those.
_LONGEST_LIST = 8 << 20
_MOST_WAITING = 32 << 20  # bytes of lists whose entries the parser has yet to finish


class Unparsed(NamedTuple):
    masks: PlainList
    position: int  # in the file


class TrackMasks:
    """An entry's `segmentations`. They are either `plain`, or else `parsed` and likely to have a fault."""

    plain: PlainList | None
    _position: int | None  # where the plain list stands in the file, if it does

    def __init__(self, entry: Any, place: str) -> None:
        found = text.field(entry, _KEY, Unparsed | list, place)
        self.plain, self._position = found if isinstance(found, Unparsed) else (_respelt(found), None)
        self.parsed: list[Any] = [] if self.plain else found
        # The digit 0 for each mask that is null, and 1 for any other.
        self.presence = self.plain.presence if self.plain else "".join("01"[mask is not None] for mask in found)

    def members(self, path: str) -> Iterator[tuple[str, bytes | Excerpt]]:
        """Yield them for the converted tree: as one member if they are plain, and otherwise as a folder of records."""
        if self.plain is None:
            yield from rle_files.records(path, self.parsed)
        else:
            yield path, bytes(self.plain.text) if self._position is None else Excerpt(self.plain.text, self._position)


class StoredTracks:
    """The tracks in one folder of a converted tree."""

    def __init__(self, tree: Tree, folder: str) -> None:
        listing = tree.list(folder)
        self._tree, self._folder = tree, folder
        self._rows = dict(zip(listing.files.names, listing.files.table.tolist(), strict=True)) if listing else {}

    def masks(self, name: str, count: int) -> Files:
        """Return those of a track, which has `count` and at least one."""
        path = join(self._folder, name)
        if name in self._rows:
            return RleTrack(self._tree.source, path, self._rows[name], count)
        listing = self._tree.list(path)
        assert listing
        return listing.files


def converted(tree: Tree, path: str, work: str, shape: str, members: rle_files.Converter) -> Tree:
    """Return what `rle_files.converted` does. Plain masks are not copied, unless the file lies in an archive."""
    return rle_files.converted(tree, path, work, shape, members, _entries)


def _respelt(masks: list[Any]) -> PlainList | None:
    """Return parsed masks as a plain list, if only their spelling or further keys were unusual."""
    with contextlib.suppress(TypeError, KeyError, RecursionError):
        bare = [None if mask is None else {"size": mask["size"], "counts": mask["counts"]} for mask in masks]
        return PlainList.starting(json.dumps(bare, separators=(",", ":")).encode())
    return None


def _entries(tree: Tree, path: str, shape: str) -> Generator[Any, None, None]:
    """Yield what `json_stream.members` does, with `Unparsed` in place of most tracks' lists of masks."""
    try:
        with tree.stream(path) as file:
            labelled = _LabelledFile(file)
            for keys, entry in json_stream.members(labelled, tree.where(path), shape):  # type: ignore[arg-type]
                is_track = isinstance(entry, dict) and (shape == "[" or keys[0] == ANNOTATIONS)
                if is_track and isinstance(label := entry.get(_KEY), str):
                    entry[_KEY] = labelled.take(label)
                yield keys, entry
    except InputError:
        for _ in rle_files.parsed_entries(tree, path, shape):  # so that the message has the fault's place in the file
            pass
        raise


class _LabelledFile:
    """The file's text, with a string in place of each plain list of masks."""

    def __init__(self, file: BinaryIO) -> None:
        self._pieces = self._labelled(file)
        self._prefix = uuid.uuid4().hex  # so that no string of the file's own passes for a label
        self._waiting = OrderedDict[str, Unparsed]()
        self._waiting_bytes = 0

    def read(self, _size: int) -> bytes:
        return next(filter(None, self._pieces), b"")

    def take(self, label: str) -> Unparsed | str:
        """Return the masks that a label stands for. Any other string comes back as it is."""
        found = self._waiting.get(label, label)
        while label in self._waiting:  # any before it were under other keys, and would keep their text in memory
            self._waiting_bytes -= len(self._waiting.popitem(last=False)[1].masks.text)
        return found

    def _labelled(self, file: BinaryIO) -> Iterator[bytes]:
        window, passed, more = b"", 0, file.read(_CHUNK)
        is_utf8 = json.detect_encoding(more).startswith("utf-8")
        while more:
            window, more = window + more, file.read(max(_CHUNK, len(window)))
            piece, used = self._label_lists(window, passed, is_last=not more) if is_utf8 else (window, len(window))
            window, passed = window[used:], passed + used
            yield piece

    def _label_lists(self, window: bytes, passed: int, is_last: bool) -> tuple[bytes, int]:
        """Return the text up to where it may need the next chunk, and how much of the window that was."""
        parts, at, view = list[bytes](), 0, memoryview(window)
        while key := _BEFORE_LIST.search(window, at):
            masks = PlainList.starting(view[key.end() : key.end() + _LONGEST_LIST])
            if masks is None and not is_last and len(window) - key.end() < _LONGEST_LIST:
                return b"".join([*parts, window[at : key.start()]]), key.start()
            parts.append(window[at : key.end()])
            at = key.end()
            if masks and self._waiting_bytes < _MOST_WAITING:
                label = f"{self._prefix}-{passed + at}"
                self._waiting[label] = Unparsed(masks, passed + at)
                self._waiting_bytes += len(masks.text)
                parts.append(f'"{label}"'.encode())
                at += len(masks.text)
        used = len(window) if is_last else max(at, len(window) - _LONGEST_KEY)
        return b"".join([*parts, window[at:used]]), used
