"""Reading a zip's central directory. `zipfile` would spend several times the time and memory, on a ZipInfo each."""

import struct

import numpy as np

from ray_eval.errors import InputError
from ray_eval.storage.files import ENCRYPTED, MEMBER_COLUMNS, METHOD, OFFSET, PACKED, SIZE, SPAN, STAMP, Stat, Table
from ray_eval.storage.index import Index, IndexBuilder
from ray_eval.storage.objects import backend

_END = struct.Struct("<4sHH2xHIIH")
_END64 = struct.Struct("<4s12xII8xQQQ")
_LOCATOR_SIZE = 20
_LENGTHS = struct.Struct("<28xHHH12x")
_ENTRY = np.dtype(
    {
        "names": ["signature", "flags", "method", "crc", "packed", "size", "name", "extra", "offset"],
        "formats": ["<u4", "<u2", "<u2", "<u4", "<u4", "<u4", "<u2", "<u2", "<u4"],
        "offsets": [0, 8, 10, 16, 20, 24, 28, 30, 42],
    }
)
_IN_ZIP64_FIELD = 0xFFFF_FFFF
# The directory does not say how long a member's own header is. One that outgrows this guess costs a second read.
_HEADER_ROOM = 30 + 64
_CHUNK = 1 << 20


def read_directory(uri: str, stat: Stat) -> Index:
    try:
        return _read_directory(uri, stat)
    except (ValueError, OverflowError, struct.error):
        raise InputError(
            f"{uri} is damaged or cut short: its list of members cannot be read. Pack or copy the zip again."
        ) from None


def _read_directory(uri: str, stat: Stat) -> Index:
    start, stop, shift, expected = _locate(uri, stat)
    builder, count, data = IndexBuilder(), 0, b""
    if start < stop:
        with backend(uri).stream(uri, start, stop, stat.stamp) as file:
            for position in range(start, stop, _CHUNK):
                data += file.read(min(_CHUNK, stop - position))
                paths, table, used = _parse(data)
                table[:, OFFSET] += shift
                if (table[:, :METHOD] < 0).any() or (table[:, [OFFSET, PACKED]] > stat.size).any():
                    raise ValueError("a member lies outside the file")
                builder.add(paths, table)
                count, data = count + len(paths), data[used:]
    # Some packers let the count wrap instead of switching to ZIP64.
    if data or (count - expected) % 0x10000:
        raise ValueError("the directory does not add up")
    return builder.finish(plain=True)


def _locate(uri: str, stat: Stat) -> tuple[int, int, int, int]:
    """The directory's start and stop, the length of any foreign bytes before the zip, and the number of members."""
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


def _parse(data: bytes) -> tuple[list[str], Table, int]:
    """The paths and rows of the whole entries at the start of `data`, and how many bytes they take."""
    starts, names = [], []
    lengths, position, end = _LENGTHS.unpack_from, 0, len(data)
    while (name_at := position + 46) <= end:
        name_length, extra_length, comment_length = lengths(data, position)
        following = name_at + name_length + extra_length + comment_length
        if following > end:
            break
        starts.append(position)
        names.append(data[name_at : name_at + name_length])
        position = following
    table = np.empty((len(starts), MEMBER_COLUMNS), np.int64)
    if not starts:
        return [], table, 0

    windows = np.lib.stride_tricks.sliding_window_view(np.frombuffer(data, np.uint8), _ENTRY.itemsize)
    entries = np.ascontiguousarray(windows[starts]).view(_ENTRY)[:, 0]
    if (entries["signature"] != 0x02014B50).any():
        raise ValueError("not a directory entry")
    for column, field in (SIZE, "size"), (STAMP, "crc"), (OFFSET, "offset"), (PACKED, "packed"), (METHOD, "method"):
        table[:, column] = entries[field]
    table[entries["flags"] & 1 == 1, METHOD] = ENCRYPTED

    def extra(i: int) -> bytes:
        extra_at = starts[i] + 46 + len(names[i])
        return data[extra_at : extra_at + lengths(data, starts[i])[1]]

    wide_columns = [SIZE, PACKED, OFFSET]  # In the order of the ZIP64 field.
    narrow = table[:, wide_columns]
    if (wide := narrow == _IN_ZIP64_FIELD).any():
        counts = wide.sum(axis=1).tolist()
        values = b"".join([_field(extra(i), 1)[: 8 * count] for i, count in enumerate(counts) if count])
        if len(values) != 8 * sum(counts):
            raise ValueError("a ZIP64 field is missing")
        narrow[wide] = np.frombuffer(values, "<i8")
        table[:, wide_columns] = narrow
    table[:, SPAN] = table[:, PACKED] + entries["name"] + entries["extra"] + _HEADER_ROOM

    try:  # Whatever the flag says: macOS writes UTF-8 without setting it.
        paths = [name.decode() for name in names]
    except UnicodeDecodeError:
        paths = [_decode(name, extra(i)) for i, name in enumerate(names)]
    return [path.replace("\\", "/") for path in paths], table, position


def _field(extra: bytes, wanted: int) -> bytes:
    while len(extra) >= 4:
        tag, length = struct.unpack_from("<HH", extra)
        if tag == wanted:
            return extra[4 : 4 + length]
        extra = extra[4 + length :]
    return b""


def _decode(name: bytes, extra: bytes) -> str:
    """A name as UTF-8, from the Unicode Path field if there is one, or else in the format's old code page."""
    try:
        return (_field(extra, 0x7075)[5:] or name).decode()
    except UnicodeDecodeError:
        return name.decode("cp437")
