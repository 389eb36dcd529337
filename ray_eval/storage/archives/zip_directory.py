"""Reading a zip's central directory. `zipfile` would spend several times the time and memory, on a ZipInfo each."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from ray_eval.errors import InputError
from ray_eval.storage.archives.members import ranges
from ray_eval.storage.archives.zip_outline import outline
from ray_eval.storage.files import (
    ENCRYPTED,
    MEMBER_COLUMNS,
    METHOD,
    OFFSET,
    PACKED,
    SIZE,
    SPAN,
    STAMP,
    Source,
    Stat,
    Table,
)
from ray_eval.storage.index import Index, IndexBuilder, without_superseded
from ray_eval.storage.stores.dispatch import backend, for_each
from ray_eval.storage.streams import read_chunks

if TYPE_CHECKING:
    from ray_eval.storage.archives.zip_kernel import Entries

_END = struct.Struct("<4sHH2xHIIH")
_END64 = struct.Struct("<4s12xII8xQQQ")
_LOCATOR_SIZE = 20
_ENTRY = np.dtype(
    {
        "names": ["flags", "method", "crc", "packed", "size", "name", "extra", "offset"],
        "formats": ["<u2", "<u2", "<u4", "<u4", "<u4", "<u2", "<u2", "<u4"],
        "offsets": [8, 10, 16, 20, 24, 28, 30, 42],
    }
)
_IN_ZIP64_FIELD = 0xFFFF_FFFF
# The directory does not say how long a member's own header is. One that outgrows this guess costs a second read.
_HEADER_ROOM = 30 + 64
_CHUNK = 1 << 20
_LARGEST_READ_WHOLE = 2 << 20  # some 30,000 members


def read_directory(uri: str, stat: Stat) -> Index:
    """Return every folder of the zip. In a large one their files are left for `read_folders`."""
    with _reporting_damage(uri):
        start, stop, shift, expected = _locate(uri, stat)
        found = None
        if stop - start > _LARGEST_READ_WHOLE and not shift:
            found = outline(_chunks(uri, start, stop, stat), start)
        index, count = found or _parse_all(_chunks(uri, start, stop, stat), shift, stat.size)
        # Some packers let the count wrap instead of switching to ZIP64.
        if (count - expected) % 0x10000:
            raise ValueError("the directory does not add up")
        return index


def read_folders(source: Source, outlined: Index) -> Index:
    """Return these folders of an outline with their files, which come in a few ranges of the directory."""
    bounds = np.array([bound for folder in outlined.values() for bound in folder.unread], np.int64).reshape(-1, 2)
    if not len(bounds):
        return outlined
    table = np.zeros((len(bounds), MEMBER_COLUMNS), np.int64)
    table[:, OFFSET], table[:, SPAN] = bounds[:, 0], bounds[:, 1] - bounds[:, 0]

    def entries_in(covering: tuple[int, int, np.ndarray]) -> bytes:
        start, stop, within = covering
        data = backend(source.uri).read_range(source.uri, start, stop, source.stamp)
        return b"".join(data[first:last] for first, last in (bounds[within] - start).tolist())

    with _reporting_damage(source.uri):
        # Members lie before the directory, so any place within that bounds them.
        found, _ = _parse_all(for_each(entries_in, list(ranges(source, table)), source.uri), 0, int(bounds.min()))
    return {
        path: found.get(path, folder)._replace(folders=folder.folders, unread=()) for path, folder in outlined.items()
    }


@contextmanager
def _reporting_damage(uri: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError, struct.error):
        raise InputError(
            f"{uri} is damaged or cut short: its list of members cannot be read. Pack or copy the zip again."
        ) from None


def _chunks(uri: str, start: int, stop: int, stat: Stat) -> Iterator[bytes]:
    if start < stop:
        with backend(uri).stream(uri, start, stop, stat.stamp) as file:
            yield from read_chunks(file, stop - start, _CHUNK)


def _parse_all(chunks: Iterable[bytes], shift: int, members_end: int) -> tuple[Index, int]:
    """Return the folders of all the entries in these bytes, and the number of entries."""
    from ray_eval.storage.archives.zip_kernel import entries_in  # Numba takes a second to import.

    builder, count = IndexBuilder(), 0
    for entries in entries_in(chunks):
        table = _table(entries)
        table[:, OFFSET] += shift
        if (table[:, :METHOD] < 0).any() or (table[:, [OFFSET, PACKED]] > members_end).any():
            raise ValueError("a member lies outside the file")
        for folder, names, rows in _stretches(entries):
            builder.add_to(folder, names, table[rows])
        count += len(table)
    return without_superseded(builder.finish(plain=True)), count


def _locate(uri: str, stat: Stat) -> tuple[int, int, int, int]:
    """Return the directory's start and stop, the length of any foreign bytes before the zip, and its member count."""
    base = max(0, stat.size - (_END64.size + _LOCATOR_SIZE + _END.size + 0xFFFF))
    tail = backend(uri).read_range(uri, base, stat.size, stat.stamp)
    at = tail.rindex(b"PK\5\6", 0, len(tail) - _END.size + 4)
    _, disk, first_disk, count, length, offset, _ = _END.unpack_from(tail, at)
    if at >= _LOCATOR_SIZE and tail.startswith(b"PK\6\7", at - _LOCATOR_SIZE):
        at = tail.rindex(b"PK\6\6", 0, at - _LOCATOR_SIZE - _END64.size + 4)
        _, disk, first_disk, count, length, offset = _END64.unpack_from(tail, at)
    if disk or first_disk:
        raise InputError(f"{uri} is one part of a split zip. Join the parts: zip -s 0 PART.zip --out WHOLE.zip")
    start = base + at - length
    shift = start - offset
    if shift < 0:
        raise ValueError("the start of the zip is missing")
    # A zip cut short can end in another zip that it holds, whose members must not pass for its own.
    if shift and backend(uri).read_range(uri, 0, 4, stat.stamp) == b"PK\3\4":
        raise ValueError("the directory belongs to another zip")
    return start, start + length, shift, count


def _table(entries: "Entries") -> Table:
    """Return a row for each entry."""
    windows = np.lib.stride_tricks.sliding_window_view(np.frombuffer(entries.data, np.uint8), _ENTRY.itemsize)
    fields = np.ascontiguousarray(windows[entries.starts]).view(_ENTRY)[:, 0]
    table = np.empty((len(fields), MEMBER_COLUMNS), np.int64)
    for column, field in (SIZE, "size"), (STAMP, "crc"), (OFFSET, "offset"), (PACKED, "packed"), (METHOD, "method"):
        table[:, column] = fields[field]
    table[fields["flags"] & 1 == 1, METHOD] = ENCRYPTED

    wide_columns = [SIZE, PACKED, OFFSET]  # In the order of the ZIP64 field.
    narrow = table[:, wide_columns]
    if (wide := narrow == _IN_ZIP64_FIELD).any():
        counts = wide.sum(axis=1).tolist()
        values = b"".join([_field(entries.extra(i), 1)[: 8 * count] for i, count in enumerate(counts) if count])
        if len(values) != 8 * sum(counts):
            raise ValueError("a ZIP64 field is missing")
        narrow[wide] = np.frombuffer(values, "<i8")
        table[:, wide_columns] = narrow
    table[:, SPAN] = table[:, PACKED] + fields["name"] + fields["extra"] + _HEADER_ROOM
    return table


def _stretches(entries: "Entries") -> list[tuple[str, bytes, slice]]:
    """Return what `Entries.stretches` does, also where a name is not in UTF-8."""
    try:  # Whatever the flag says: macOS writes UTF-8 without setting it.
        return entries.stretches()
    except UnicodeDecodeError:
        paths = [_decode(entries.name(i), entries.extra(i)).replace("\\", "/") for i in range(len(entries.starts))]
        parts = enumerate(path.rpartition("/") for path in paths)
        return [(folder, f"{name}/".encode(), slice(i, i + 1)) for i, (folder, _, name) in parts]


def _field(extra: bytes, wanted: int) -> bytes:
    """Return the content of the extra field with this tag, or nothing."""
    while len(extra) >= 4:
        tag, length = struct.unpack_from("<HH", extra)
        if tag == wanted:
            return extra[4 : 4 + length]
        extra = extra[4 + length :]
    return b""


def _decode(name: bytes, extra: bytes) -> str:
    """Return a name as UTF-8, from the Unicode Path field if there is one, or else in the format's old code page."""
    try:
        return (_field(extra, 0x7075)[5:] or name).decode()
    except UnicodeDecodeError:
        return name.decode("cp437")
