"""Which stretches of a zip's directory list which folder, found without a Python object per member.

One task makes the outline of a large zip. Many others then each parse only the stretches that they need.
"""

from collections.abc import Iterable

import numpy as np

from ray_eval.storage.files import Folder
from ray_eval.storage.index import Index, plain_path, register_folder

_SIGNATURE, _NAME_LENGTH_AT, NAME_AT = 0x02014B50, 28, 46
_STRETCHES_PER_FOLDER, _SPARE_STRETCHES = 4, 4096


class NoOutline(Exception):
    """The directory is shuffled, damaged or otherwise unusual, and must be parsed whole."""


def outline(chunks: Iterable[bytes], start: int) -> tuple[Index, int]:
    """Return every folder with its files unread, and the number of entries. The chunks begin at byte `start`."""
    stretches: dict[bytes, list[int]] = {}
    entries, stretch_count, data = 0, 0, b""
    for chunk in chunks:
        data += chunk
        bounds, folders, count = _stretches(data)
        for folder, first, last in zip(folders, bounds, bounds[1:], strict=False):
            stretches.setdefault(folder, []).extend((start + first, start + last))
        entries, stretch_count = entries + count, stretch_count + len(folders)
        start, data = start + bounds[-1], data[bounds[-1] :]
        if stretch_count > _STRETCHES_PER_FOLDER * len(stretches) + _SPARE_STRETCHES:
            raise NoOutline
    if data:
        raise NoOutline
    return _index(stretches), entries


def _index(stretches: dict[bytes, list[int]]) -> Index:
    unread: dict[str, tuple[int, ...]] = {}
    children: dict[str, list[str]] = {"": []}
    for spelling, bounds in stretches.items():
        try:
            path = plain_path(spelling.decode().replace("\\", "/"))
        except UnicodeDecodeError:
            raise NoOutline from None
        unread[path] = (*unread.get(path, ()), *bounds)
        register_folder(path, children)
    return {path: Folder("", b"", tuple(below), unread.get(path, ())) for path, below in children.items()}


def entry_bounds(data: bytes) -> tuple[np.ndarray, np.ndarray] | None:
    """Return where each whole entry at the start of `data` begins, then where the last ends; and its name's length.

    None if the entries do not follow one another: the directory is damaged, or a signature occurs by chance.
    """
    words = _words(data)
    starts = np.flatnonzero(np.frombuffer(data, np.uint8)[2:] == 1)
    starts = starts[words[starts].astype(np.uint32) == _SIGNATURE]
    name, extra, comment, _ = words[starts + _NAME_LENGTH_AT].view("<u2").reshape(-1, 4).T.astype(np.int64)
    stops = starts + NAME_AT + name + extra + comment
    count = int(np.count_nonzero(stops <= len(data)))
    bounds = np.append(0, stops[:count])
    if (starts[:count] != bounds[:-1]).any() or bounds[-1] > len(data):
        return None
    return bounds, name[:count]


def _words(data: bytes) -> np.ndarray:
    """Return the eight bytes from each position, and from some past the end, as numbers."""
    return np.ndarray(len(data) + NAME_AT, "<u8", data + bytes(NAME_AT + 7), strides=(1,))


def _stretches(data: bytes) -> tuple[list[int], list[bytes], int]:
    """Of the whole entries in `data`: the bounds of each stretch of one folder, those folders, and the entry count."""
    found = entry_bounds(data)
    if found is None:
        raise NoOutline
    bounds, name_lengths = found
    if not len(name_lengths):
        return [0], [], 0
    octets, words = np.frombuffer(data, np.uint8), _words(data)
    names = bounds[:-1] + NAME_AT
    slashes = np.flatnonzero((octets == ord("/")) | (octets == ord("\\")))
    last_slashes = np.append(0, slashes)[np.searchsorted(slashes, names + name_lengths)]
    folder_lengths = np.maximum(last_slashes - names, 0)
    begins = np.append(True, folder_lengths[1:] != folder_lengths[:-1])
    for offset in range(0, int(folder_lengths.max()), 8):
        beyond = (8 - np.clip(folder_lengths - offset, 0, 8)).astype(np.uint64)
        piece = words[names + np.minimum(offset, folder_lengths)] << (8 * beyond)  # the file's own name falls off
        begins[1:] |= piece[1:] != piece[:-1]

    firsts = zip(names[begins].tolist(), folder_lengths[begins].tolist(), strict=True)
    folders = [data[first : first + length] for first, length in firsts]
    return bounds[np.append(begins, True)].tolist(), folders, len(names)
