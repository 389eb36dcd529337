"""Streaming a tar, compressed or not, into a working copy."""

import bz2
import gzip
import lzma
import posixpath
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from ray_eval.errors import InputError
from ray_eval.storage.archives.converted import Packer, working_copy
from ray_eval.storage.archives.needed import may_be_needed
from ray_eval.storage.archives.tar_links import Link, with_links
from ray_eval.storage.files import Source, Stat
from ray_eval.storage.index import Index, plain_path, require_bounded
from ray_eval.storage.limits import HEAD_BYTES, SMALL_BYTES, is_png_name, size_refusal
from ray_eval.storage.stores.dispatch import backend
from ray_eval.storage.streams import read_chunks
from ray_eval.storage.uris import is_litter

# tarfile can decompress a stream itself, but then checks no checksum and stops at the first of several gzip parts.
_DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_LARGEST_HEADER = 1 << 20
_CHUNK = 1 << 20


def looks_like_tar(head: bytes) -> bool:
    """Return whether a file that starts with these 512 bytes is a tar, or compressed as one might be."""
    return _is_plain(head) or head.startswith(tuple(_DECOMPRESSORS))


def _is_plain(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def open_tar(uri: str, stat: Stat, head: bytes, work: str) -> tuple[Source, Index]:
    """Return the working copy of a tar that starts with `head`, making it if need be."""

    def fill(packer: Packer) -> Index:
        with backend(uri).stream(uri, stamp=stat.stamp) as file:
            for magic, decompress in _DECOMPRESSORS.items():
                if head.startswith(magic) and not _is_plain(head):
                    file = decompress(file)
            try:
                links = _copy(uri, _TarStream(file), packer)
            except (tarfile.TarError, ValueError, RecursionError) as error:
                raise InputError(
                    f"{uri} is damaged, cut short or not a tar archive ({error}). Pack or copy it again."
                ) from None
        return with_links(uri, packer.index(), links, packer)

    return working_copy(uri, stat.stamp, work, fill)


class _TarStream:
    """The unpacked bytes of a tar, for tarfile to seek through, forwards only. Any failure is a TarError."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._position, self.last_read = file, 0, b""
        self._header_room: int | None = None

    @contextmanager
    def reading_header(self) -> Iterator[None]:
        """Bound all that is read within the block: tarfile takes a long name or a pax header whole, at any size."""
        self._header_room = _LARGEST_HEADER
        yield
        self._header_room = None

    def read_up_to(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        # A decompressor's OSError would pass for a failure to write.
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise tarfile.TarError(str(error)) from None

    def read(self, size: int) -> bytes:
        if self._header_room is not None:
            if size > self._header_room:
                raise tarfile.TarError(f"a header claims more than the limit of {_LARGEST_HEADER} bytes")
            self._header_room -= max(size, 0)
        return self._advance(size)

    def _advance(self, size: int) -> bytes:
        self.last_read = self.read_up_to(max(size, 0))
        if len(self.last_read) != size:
            raise tarfile.TarError("unexpected end of data")
        self._position += size
        return self.last_read

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        while position != self._position:
            self._advance(min(position - self._position, _CHUNK))


def _copy(uri: str, stream: Any, packer: Packer) -> dict[str, Link]:
    """Add every folder and file, with its content if that may be needed. Return the links by their paths."""
    links: dict[str, Link] = {}
    for archive, member in _members(stream):
        path = plain_path(member.name)
        if any(map(is_litter, path.split("/"))):
            continue
        require_bounded(path)
        if member.isdir():
            links.pop(path, None)
            packer.add(path + "/", (), 0)
        elif member.isreg():
            links.pop(path, None)
            if may_be_needed(path, member.size):
                content = archive.extractfile(member) if member.issparse() else stream
                packer.add(path, _chunks_to_keep(content, path, member.size), member.size)
            else:
                packer.add_name(path, member.size)
        elif member.issym() or (member.islnk() and plain_path(member.linkname) != path):
            require_bounded(member.linkname)
            folder = posixpath.dirname(path)
            packer.add(folder + "/", (), 0)  # which may hold nothing else
            if member.issym():
                links[path] = Link(posixpath.join(folder, member.linkname))
            else:
                links[path] = Link(plain_path(member.linkname), packer.position)
    if any(stream.last_read):  # tarfile stops at a damaged header just as at the zeros that end an archive.
        raise tarfile.TarError("invalid header")
    while rest := stream.read_up_to(_CHUNK):  # Reading on to the end is what checks a compressed file's checksum.
        if rest.strip(b"\0"):
            raise InputError(f"{uri} has data after its end, as joined tar files do. Pack it again as one.")
    return links


def _members(stream: Any) -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo]]:
    """Yield each member with its archive, while the stream stands at its content."""
    with stream.reading_header():  # Opening reads the first.
        archive = tarfile.TarFile(fileobj=stream, encoding="utf-8")
    with archive:
        while True:
            with stream.reading_header():
                member = archive.next()
            if member is None:
                return
            archive.members.clear()  # type: ignore[attr-defined]  # Or it grows by 470 bytes a member.
            yield archive, member


def _chunks_to_keep(content: Any, path: str, size: int) -> Iterator[bytes]:
    """Yield a member's bytes. Of an absurdly large PNG that is only the start, which is enough to refuse it later."""
    first = content.read(min(size, _CHUNK))
    if size > SMALL_BYTES and is_png_name(path) and size_refusal(path, first, size):
        yield first[:HEAD_BYTES]
    else:
        yield first
        yield from read_chunks(content, size - len(first), _CHUNK)
