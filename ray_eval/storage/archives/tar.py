"""Streaming a tar, compressed or not, into a working copy."""

import bz2
import gzip
import lzma
import posixpath
import tarfile
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from ray_eval.errors import InputError
from ray_eval.storage.archives.converted import Packer, working_copy
from ray_eval.storage.files import MEMBER_COLUMNS, Folder, Source, Stat
from ray_eval.storage.index import Index, plain_path
from ray_eval.storage.limits import HEAD_BYTES, SMALL_BYTES, is_png_name, size_refusal
from ray_eval.storage.stores.dispatch import backend
from ray_eval.storage.streams import read_chunks
from ray_eval.storage.uris import is_litter, join

# tarfile can decompress a stream itself, but then checks no checksum and stops at the first of several gzip parts.
_DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_ROW_BYTES = 8 * MEMBER_COLUMNS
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
        index = packer.index()
        _enter_links(uri, links, index)
        return index

    return working_copy(uri, stat.stamp, work, fill)


class _TarStream:
    """The unpacked bytes of a tar, for tarfile to seek through, forwards only. Any failure is a TarError."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._position, self.last_read = file, 0, b""

    def read_up_to(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        # A decompressor's OSError would pass for a failure to write. A header may claim any size.
        except (OSError, EOFError, zlib.error, lzma.LZMAError, MemoryError, OverflowError) as error:
            raise tarfile.TarError(str(error)) from None

    def read(self, size: int) -> bytes:
        self.last_read = self.read_up_to(max(size, 0))
        if len(self.last_read) != size:
            raise tarfile.TarError("unexpected end of data")
        self._position += size
        return self.last_read

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        while position != self._position:
            self.read(min(position - self._position, _CHUNK))


def _copy(uri: str, stream: Any, packer: Packer) -> dict[str, str]:
    """Add every file and folder, and return each link's target by its path."""
    links = {}
    with tarfile.TarFile(fileobj=stream, encoding="utf-8") as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # Or it grows by 470 bytes a member.
            path = plain_path(member.name)
            if any(map(is_litter, path.split("/"))):
                continue
            if member.isdir():
                packer.add(path + "/", (), 0)
            elif member.isreg():
                content = archive.extractfile(member) if member.issparse() else stream
                packer.add(path, _chunks_to_keep(content, path, member.size), member.size)
            elif member.issym():
                links[path] = posixpath.normpath(posixpath.join(posixpath.dirname(path), member.linkname))
            elif member.islnk() and plain_path(member.linkname) != path:
                links[path] = plain_path(member.linkname)
    if any(stream.last_read):  # tarfile stops at a damaged header just as at the zeros that end an archive.
        raise tarfile.TarError("invalid header")
    while rest := stream.read_up_to(_CHUNK):  # Reading on to the end is what checks a compressed file's checksum.
        if rest.strip(b"\0"):
            raise InputError(f"{uri} has data after its end, as joined tar files do. Pack it again as one.")
    return links


def _chunks_to_keep(content: Any, path: str, size: int) -> Iterator[bytes]:
    """Yield a member's bytes. Of an absurdly large PNG that is only the start, which is enough to refuse it later."""
    first = content.read(min(size, _CHUNK))
    if size > SMALL_BYTES and is_png_name(path) and size_refusal(path, first, size):
        yield first[:HEAD_BYTES]
    else:
        yield first
        yield from read_chunks(content, size - len(first), _CHUNK)


def _enter_links(uri: str, links: dict[str, str], index: Index) -> None:
    """Enter each link as a second name for its target. A link to or through another link waits for that one."""
    while links:
        holding_links = {folder for path in links for folder in _parents(path)}
        waiting = {}
        for path, target in links.items():
            if target in holding_links or not _enter_link(path, target, index):
                waiting[path] = target
        if len(waiting) == len(links):
            path, target = next(iter(links.items()))
            raise InputError(
                f"{join(uri, path)} is a link to {target}, which is outside the archive or leads in a circle. "
                "Pack it again with `tar --dereference --hard-dereference`."
            )
        links = waiting


def _parents(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path


def _enter_link(path: str, target: str, index: Index) -> bool:
    """Enter `path` as a second name for `target`, and return whether the index has that target yet."""
    parent, _, name = path.rpartition("/")
    if target in index:
        _make_folder(path, index)
        waiting = [""]
        while waiting:
            below = waiting.pop()
            folder = index[join(path, below)] = index[join(target, below)]
            waiting += [join(below, child) for child in folder.folders]
        return True
    target_parent, _, target_name = target.rpartition("/")
    home = index.get(target_parent)
    at = f"/{home.joined}/".rfind(f"/{target_name}/") if home and target_name else -1
    if home is None or at < 0:
        return False
    start = home.joined.count("/", 0, at) * _ROW_BYTES
    old = _make_folder(parent, index)
    joined = f"{old.joined}/{name}" if old.rows else name
    index[parent] = Folder(joined, old.rows + home.rows[start : start + _ROW_BYTES], old.folders)
    return True


def _make_folder(path: str, index: Index) -> Folder:
    if path not in index:
        parent, _, name = path.rpartition("/")
        above = _make_folder(parent, index)
        index[parent] = Folder(above.joined, above.rows, (*above.folders, name))
        index[path] = Folder("", b"", ())
    return index[path]
