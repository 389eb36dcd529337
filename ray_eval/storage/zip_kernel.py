"""Stepping through the entries of a zip's directory, compiled: a dump may have millions."""

from typing import NamedTuple

import numpy as np

from ray_eval.compiling.native import helper, kernel, load_word

NAME_AT = 46
_SLASH, _BACKSLASH = b"/\\"


class Entries(NamedTuple):
    """The whole entries at the start of some bytes."""

    starts: np.ndarray
    name_lengths: np.ndarray
    folder_lengths: np.ndarray  # of each name up to its last slash
    is_new_folder: np.ndarray  # whether that differs from the entry before
    stop: int


def entries_in(data: bytes) -> Entries:
    """Raises ValueError if anything but an entry comes where one should."""
    found = np.empty((4, len(data) // NAME_AT), np.int64)
    count, stop = step_through_entries(np.frombuffer(data, np.uint8), found)
    if count < 0:
        raise ValueError("not a directory entry")
    starts, name_lengths, folder_lengths, is_new_folder = found[:, :count]
    return Entries(starts, name_lengths, folder_lengths, is_new_folder != 0, stop)


def stretches_of(data: bytes, entries: Entries) -> list[tuple[str, bytes, slice]]:
    """Return each run of entries in one folder: its path, the files' names with a slash after each, and their places.

    Raises UnicodeDecodeError unless all is UTF-8.
    """
    lengths = entries.name_lengths - entries.folder_lengths + 1
    bounds = np.append(0, lengths.cumsum())
    shifts = np.repeat(entries.starts + NAME_AT + entries.folder_lengths - bounds[:-1], lengths)
    octets = np.frombuffer(data, np.uint8).take(np.arange(bounds[-1]) + shifts, mode="clip")
    octets[bounds[1:] - 1] = _SLASH
    names = octets.tobytes()
    names.decode()
    firsts, stretches = np.flatnonzero(entries.is_new_folder).tolist(), []
    for first, stop in zip(firsts, [*firsts[1:], len(lengths)], strict=True):
        folder = data[(at := entries.starts[first] + NAME_AT) : at + entries.folder_lengths[first]]
        stretches.append((folder.decode().replace("\\", "/"), names[bounds[first] : bounds[stop]], slice(first, stop)))
    return stretches


@helper
def _two_bytes(data: np.ndarray, at: int) -> int:
    return int(data[np.uint64(at)]) + 256 * int(data[np.uint64(at + 1)])


@kernel
def step_through_entries(data: np.ndarray, found: np.ndarray) -> tuple[int, int]:
    """Fill a column of `found` for each whole entry. Return their number, or -1 on damage, and where they end."""
    count, start, earlier_name, earlier_folder = 0, 0, 0, -1
    while start + NAME_AT <= len(data):
        if _two_bytes(data, start) != 0x4B50 or _two_bytes(data, start + 2) != 0x0201:
            return -1, start
        name, length = start + NAME_AT, _two_bytes(data, start + 28)
        stop = name + length + _two_bytes(data, start + 30) + _two_bytes(data, start + 32)
        if stop > len(data):
            break
        folder = length
        while folder and data[np.uint64(name + folder - 1)] not in (_SLASH, _BACKSLASH):
            folder -= 1
        same = 0
        if folder == earlier_folder:
            while same + 8 <= folder and load_word(data, name + same) == load_word(data, earlier_name + same):
                same += 8
            while same < folder and data[name + same] == data[earlier_name + same]:
                same += 1
        found[0, count], found[1, count], found[2, count] = start, length, folder
        found[3, count] = folder != earlier_folder or same < folder
        count, start, earlier_name, earlier_folder = count + 1, stop, name, folder
    return count, start
