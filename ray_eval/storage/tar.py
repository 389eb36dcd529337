"""Streaming a tar, compressed or not, into a working copy."""

import bz2
import gzip
import lzma
import posixpath
import tarfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

from ray_eval.errors import InputError
from ray_eval.storage import limits
from ray_eval.storage.converted import Packer, working_copy
from ray_eval.storage.files import MEMBER_COLUMNS, Folder, Stat
from ray_eval.storage.index import Index, plain_path
from ray_eval.storage.objects import backend
from ray_eval.storage.tree import Tree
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
    """Whether a file that starts with these 512 bytes is a tar, or compressed as one might be."""
    return _is_plain(head) or head.startswith(tuple(_DECOMPRESSORS))


def _is_plain(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def open_tar(uri: str, stat: Stat, head: bytes, work: str) -> Tree:
    def fill(packer: Packer) -> Index:
        with backend(uri).stream(uri, stamp=stat.stamp) as file:
            for magic, decompress in _DECOMPRESSORS.items():
                if head.startswith(magic) and not _is_plain(head):
                    file = decompress(file)
            try:
                links = _copy(uri, _Checked(file), packer)
            except tarfile.TarError as error:
                raise InputError(
                    f"{uri} is damaged, cut short or not a tar archive ({error}). Pack or copy it again."
                ) from None
        index = packer.index()
        _resolve(uri, links, index)
        return index

    return working_copy(uri, stat.stamp, work, fill)


class _Checked:
    """Reports a decompressor's failures as a tar's: some are OSErrors, which would pass for failures to write."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def read(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise tarfile.TarError(str(error)) from None


class _Header(tarfile.TarInfo):
    """Refuses a bad or absent header, which tarfile takes for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except (tarfile.HeaderError, ValueError, RecursionError) as error:
            if type(error).__name__ == "EOFHeaderError":  # The block of zeros that ends a whole archive.
                raise
            raise tarfile.TarError(str(error)) from None


def _copy(uri: str, file: Any, packer: Packer) -> dict[str, str]:
    """Add every file and folder, and return each link's target by its path."""
    links = {}
    with tarfile.open(fileobj=file, mode="r|", tarinfo=_Header, encoding="utf-8") as archive:
        source: Any = archive.fileobj
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # It would grow by an object per member.
            path = plain_path(member.name)
            if any(map(is_litter, path.split("/"))):
                continue
            if member.isdir():
                packer.add(path + "/", (), 0)
            elif member.isreg():
                content = archive.extractfile(member) if member.issparse() else source
                packer.add(path, _pieces(content, path, member.size), member.size)
            elif member.issym():
                links[path] = posixpath.normpath(posixpath.join(posixpath.dirname(path), member.linkname))
            elif member.islnk() and plain_path(member.linkname) != path:
                links[path] = plain_path(member.linkname)
        # Reading on to the end is what checks a compressed file's checksum.
        while rest := source.read(_CHUNK):
            if rest.strip(b"\0"):
                raise InputError(f"{uri} has data after its end, as joined tar files do. Pack it again as one.")
    return links


def _pieces(content: Any, path: str, size: int) -> Iterator[bytes]:
    """A member's bytes. Of an absurdly large PNG only the start, which is all that refusing it later needs."""
    read = partial(_read_exactly, content)
    first = read(min(size, _CHUNK))
    if size > limits.SMALL and limits.is_png_name(path) and limits.refusal(path, first, size):
        yield first[: limits.HEAD]
        return
    yield first
    for position in range(len(first), size, _CHUNK):
        yield read(min(_CHUNK, size - position))


def _read_exactly(content: Any, size: int) -> bytes:
    data = content.read(size)
    if len(data) != size:
        raise tarfile.TarError("unexpected end of data")
    return data


def _resolve(uri: str, links: dict[str, str], index: Index) -> None:
    """Enter each link as a second name for its target. A link to or through another link waits for that one."""
    while links:
        holding_links = {folder for path in links for folder in _parents(path)}
        waiting = {}
        for path, target in links.items():
            if target in holding_links or not _alias(path, target, index):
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


def _alias(path: str, target: str, index: Index) -> bool:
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
