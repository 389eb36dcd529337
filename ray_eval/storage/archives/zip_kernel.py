"""Stepping through the entries of a zip's directory, compiled: a dump may have millions."""

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ray_eval.compiling.native import helper, kernel, load_word

NAME_AT = 46
_SLASH, _BACKSLASH = b"/\\"


class Entries(NamedTuple):
    """One or more whole entries, which lie in `data` up to `stop`."""

    data: bytes
    stop: int
    starts: np.ndarray
    name_lengths: np.ndarray
    folder_lengths: np.ndarray  # of each name up to its last slash
    is_new_folder: np.ndarray  # whether that differs from the entry before

    def name(self, i: int) -> bytes:
        start = self.starts[i] + NAME_AT
        return self.data[start : start + self.name_lengths[i]]

    def extra(self, i: int) -> bytes:
        start = int(self.starts[i])
        name_length, extra_length = struct.unpack_from("<HH", self.data, start + 28)
        start += NAME_AT + name_length
        return self.data[start : start + extra_length]

    def folder_runs(self) -> Iterator[tuple[str, int, int]]:
        """Yield each run of entries in one folder: that folder's path in UTF-8, and where the run starts and stops."""
        firsts = np.flatnonzero(self.is_new_folder)
        bounds, starts = [*firsts.tolist(), len(self.starts)], (self.starts[firsts] + NAME_AT).tolist()
        for i, (start, length) in enumerate(zip(starts, self.folder_lengths[firsts].tolist(), strict=True)):
            yield self.data[start : start + length].decode().replace("\\", "/"), bounds[i], bounds[i + 1]

    def stretches(self) -> list[tuple[str, bytes, slice]]:
        """Return, for each of those runs, the folder, the files' names with a slash after each, and their places."""
        lengths = self.name_lengths - self.folder_lengths + 1
        bounds = np.append(0, lengths.cumsum())
        shifts = np.repeat(self.starts + NAME_AT + self.folder_lengths - bounds[:-1], lengths)
        octets = np.frombuffer(self.data, np.uint8).take(np.arange(bounds[-1]) + shifts, mode="clip")
        octets[bounds[1:] - 1] = _SLASH
        names = octets.tobytes()
        names.decode()  # Only a check: the index keeps bytes, and takes them for UTF-8.
        return [(path, names[bounds[i] : bounds[j]], slice(i, j)) for path, i, j in self.folder_runs()]


def entries_in(chunks: Iterable[bytes]) -> Iterator[Entries]:
    """Yield the entries in these bytes, batch by batch. Raise ValueError if anything else comes where one should."""
    data = b""
    for chunk in chunks:
        data += chunk
        found = np.empty((4, len(data) // NAME_AT), np.int64)
        count, stop = step_through_entries(np.frombuffer(data, np.uint8), found)
        if count < 0:
            raise ValueError("not a directory entry")
        if count:
            yield Entries(data, stop, *found[:, :count])
        data = data[stop:]
    if data:
        raise ValueError("the last entry is cut short")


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
