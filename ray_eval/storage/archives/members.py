"""Unpacking the members of a zip or a converted file, each checked against its size and CRC."""

import struct
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO

import deflate
import numpy as np

from ray_eval.errors import InputError
from ray_eval.storage.failures import CredentialsError
from ray_eval.storage.files import (
    DEAD_LINK,
    DEFLATED,
    ENCRYPTED,
    NOT_COPIED,
    OFFSET,
    PACKED,
    SPAN,
    STORED,
    Source,
    Table,
)
from ray_eval.storage.stores.dispatch import backend
from ray_eval.storage.streams import open_chunks, read_chunks
from ray_eval.storage.uris import is_remote

_LOCAL_HEADER = struct.Struct("<I22xHH")
_SIGNATURE = 0x04034B50
_LONGEST_HEADER = _LOCAL_HEADER.size + 2 * 0xFFFF
_METHOD_NAMES = {9: "Deflate64", 12: "bzip2", 14: "LZMA", 93: "Zstandard", 95: "XZ", 98: "PPMd"}
_CHUNK = 1 << 16
# Unwanted bytes between two members are read along with them while that is cheaper than another call or request.
_LOCAL_GAP, _REMOTE_GAP = 32 << 10, 1 << 20
_WASTE_PER_WANTED_BYTE = 8


def ranges(source: Source, table: Table) -> Iterator[tuple[int, int, np.ndarray]]:
    """Yield a few ranges that cover these members, as start, stop and the positions in `table` of those within."""
    widest_gap = _REMOTE_GAP if is_remote(source.uri) else _LOCAL_GAP
    order = table[:, OFFSET].argsort()
    starts, spans = table[order, OFFSET], table[order, SPAN]
    stops = np.maximum.accumulate(starts + spans)
    gaps = starts[1:] - stops[:-1]
    cuts = gaps > widest_gap
    allowed = _WASTE_PER_WANTED_BYTE * int(spans.sum()) + widest_gap
    if stops[-1] - starts[0] > allowed:
        narrowest_first = gaps.argsort()
        cuts[narrowest_first[gaps[narrowest_first].clip(0).cumsum() > allowed]] = True
    first = 0
    for last in [*cuts.nonzero()[0].tolist(), len(order) - 1]:
        yield int(starts[first]), int(stops[last]), order[first : last + 1]
        first = last + 1


def read_members(source: Source, start: int, stop: int, table: Table) -> Sequence[bytes | None]:
    """Return the members within one range of the archive.

    This is the fast path. It gives None for anything unusual, which `open_member` then reads or explains.
    """
    uri, base = source.holder_of(start)
    try:
        data = backend(uri).read_range(uri, start - base, stop - base, source.stamp)
    except CredentialsError:
        raise
    except InputError:
        return [None] * len(table)
    header, inflate, crc32 = _LOCAL_HEADER.unpack_from, deflate.deflate_decompress, deflate.crc32
    has_headers = source.kind == "zip"
    contents: list[bytes | None] = []
    for size, crc, offset, _, packed, method in table.tolist():
        at = offset - start
        try:
            if has_headers:
                _, name_length, extra_length = header(data, at)
                at += 30 + name_length + extra_length
            content = data[at : at + packed]
            if method == DEFLATED:
                content = bytes(inflate(content, size))
            intact = len(content) == size and crc32(content) == crc and method in (STORED, DEFLATED)
        except (struct.error, deflate.DeflateError):
            intact = False
        contents.append(content if intact else None)
    return contents


@contextmanager
def open_member(source: Source, row: Sequence[int], where: str) -> Iterator[BinaryIO]:
    """Yield a member of any size, as a file that raises InputError before the last bytes of a damaged one."""
    size, crc, offset, _, packed, method = row
    if method == ENCRYPTED:
        raise InputError(f"{where} is encrypted. Pack the archive again without a password.")
    if method == DEAD_LINK:
        raise dead_link(source, row, where)
    if method == NOT_COPIED:
        raise InputError(
            f"{where} is not read from a tar, as it has the name or the size of no mask, table or list. "
            "Unpack the archive, and give its folder."
        )
    if method not in (STORED, DEFLATED):
        name = _METHOD_NAMES.get(method, f"method {method}")
        raise InputError(f"{where} is compressed with {name}. Pack the archive again with Deflate, as `zip -r` does.")
    way_out = "Pack or copy the archive again." if source.kind == "zip" else "Run again to rebuild the working copy."
    damaged = InputError(f"{where} is damaged: its content does not match its size and checksum. {way_out}")
    uri, base = source.holder_of(offset)
    start = offset - base
    with backend(uri).stream(uri, start, start + _LONGEST_HEADER + packed, source.stamp) as archive:
        if source.kind == "zip":
            signature, name_length, extra_length = _LOCAL_HEADER.unpack(archive.read(30).ljust(30))
            if signature != _SIGNATURE:
                raise damaged
            archive.read(name_length + extra_length)
        chunks = read_chunks(archive, packed, _CHUNK)
        with open_chunks(_verified(_inflated(chunks) if method == DEFLATED else chunks, size, crc, damaged)) as member:
            yield member


def dead_link(source: Source, row: Sequence[int], where: str) -> InputError:
    """Return the error for a needed link that leads nowhere in its tar."""
    target = backend(source.uri).read_range(source.uri, row[OFFSET], row[OFFSET] + row[PACKED], source.stamp)
    return InputError(
        f"{where} is a link to {target.decode(errors='replace')}, which is outside the archive or leads in a circle. "
        "Pack it again with `tar --dereference --hard-dereference`."
    )


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    with suppress(zlib.error):  # The content then ends early, which `_verified` reports.
        for packed in chunks:
            while not inflater.eof and (chunk := inflater.decompress(packed, _CHUNK)):
                yield chunk
                packed = inflater.unconsumed_tail


def _verified(chunks: Iterator[bytes], size: int, crc: int, damaged: InputError) -> Generator[bytes, None, None]:
    """Yield the first `size` bytes of the chunks. The last are held back until the CRC is known to be right."""
    left, found_crc, chunk = size, 0, b""
    for chunk in chunks:
        chunk = chunk[:left]
        left, found_crc = left - len(chunk), deflate.crc32(chunk, found_crc)
        if not left:
            break
        yield chunk
    if left or found_crc != crc:
        raise damaged
    yield chunk
