"""Unpacking the members of a zip or a converted file, each checked against its size and CRC."""

import io
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import deflate

from ray_eval.errors import InputError
from ray_eval.storage.files import DEFLATED, ENCRYPTED, STORED, Source
from ray_eval.storage.objects import backend

_LOCAL_HEADER = struct.Struct("<I22xHH")
_SIGNATURE = 0x04034B50
_LONGEST_HEADER = _LOCAL_HEADER.size + 2 * 0xFFFF
_METHOD_NAMES = {9: "Deflate64", 12: "bzip2", 14: "LZMA", 93: "Zstandard", 95: "XZ", 98: "PPMd"}


def unpack(source: Source, data: bytes, base: int, rows: Sequence[Sequence[int]]) -> list[bytes | None]:
    """Members that lie in `data`, the archive's bytes from `base` on.

    This is the fast path. It gives None for anything unusual, which `open_member` then reads or explains.
    """
    header, inflate, crc32 = _LOCAL_HEADER.unpack_from, deflate.deflate_decompress, deflate.crc32
    has_headers = source.kind == "zip"
    contents: list[bytes | None] = []
    for size, crc, offset, _, packed, method in rows:
        start = offset - base
        try:
            if has_headers:
                _, name_length, extra_length = header(data, start)
                start += 30 + name_length + extra_length
            content = data[start : start + packed]
            if method == DEFLATED:
                content = bytes(inflate(content, size))
            intact = len(content) == size and crc32(content) == crc and method in (STORED, DEFLATED)
        except (struct.error, deflate.DeflateError):
            intact = False
        contents.append(content if intact else None)
    return contents


@contextmanager
def open_member(source: Source, row: Sequence[int], where: str) -> Iterator[BinaryIO]:
    """A member of any size, as a stream that raises InputError before giving the last bytes of a damaged one."""
    size, crc, offset, _, packed, method = row
    if method == ENCRYPTED:
        raise InputError(f"{where} is encrypted. Pack the archive again without a password.")
    if method not in (STORED, DEFLATED):
        name = _METHOD_NAMES.get(method, f"method {method}")
        raise InputError(f"{where} is compressed with {name}. Pack the archive again with Deflate, as `zip -r` does.")
    way_out = "Pack or copy the archive again." if source.kind == "zip" else "Run again to rebuild the working copy."
    damaged = InputError(f"{where} is damaged: its content does not match its size and checksum. {way_out}")
    stop = offset + _LONGEST_HEADER + packed
    with backend(source.uri).stream(source.uri, offset, stop, source.stamp) as archive:
        if source.kind == "zip":
            signature, name_length, extra_length = _LOCAL_HEADER.unpack(archive.read(30).ljust(30))
            if signature != _SIGNATURE:
                raise damaged
            archive.read(name_length + extra_length)
        with io.BufferedReader(_Member(archive, size, crc, packed, method, damaged), 1 << 16) as member:
            yield member


class _Member(io.RawIOBase):
    def __init__(self, archive: BinaryIO, size: int, crc: int, packed: int, method: int, damaged: InputError) -> None:
        self._archive, self._damaged = archive, damaged
        self._left, self._packed_left = size, packed
        self._crc, self._expected_crc = 0, crc
        self._inflater = zlib.decompressobj(-zlib.MAX_WBITS) if method == DEFLATED else None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._left)
        piece = self._next(wanted) if wanted else b""
        self._left -= len(piece)
        self._crc = deflate.crc32(piece, self._crc)
        if (wanted and not piece) or (not self._left and self._crc != self._expected_crc):
            raise self._damaged
        buffer[: len(piece)] = piece
        return len(piece)

    def _next(self, most: int) -> bytes:
        if self._inflater is None:
            return self._read_packed(most)
        while not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._read_packed(1 << 16)
            try:
                piece = self._inflater.decompress(packed, most)
            except zlib.error:
                raise self._damaged from None
            if piece or not packed:
                return piece
        return b""

    def _read_packed(self, most: int) -> bytes:
        packed = self._archive.read(min(most, self._packed_left))
        self._packed_left -= len(packed)
        return packed
