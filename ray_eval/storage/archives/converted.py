"""Working copies of inputs that cannot be read in ranges, such as a tar.gz or a huge JSON file.

A copy holds a digest of what it was made from, the members' bytes, a record per folder, where those records start, and
a CRC of all that.
"""

import hashlib
import struct
from collections.abc import Callable, Iterable
from typing import BinaryIO, NamedTuple

import deflate
import numpy as np

from ray_eval.storage.files import COPY_SPAN, NOT_COPIED, STORED, Folder, Source
from ray_eval.storage.index import Index, IndexBuilder
from ray_eval.storage.stores.dispatch import backend
from ray_eval.storage.streams import read_chunks
from ray_eval.storage.uris import join

_FORMAT = 2
_RECORD = struct.Struct("<4Q")
_TRAILER = struct.Struct("<QI")
_BATCH = 8192
_CHUNK = 1 << 20


class Excerpt(NamedTuple):
    """A member's content that stands just so in the input."""

    content: memoryview
    position: int


class Packer:
    """Appends members to a working copy, and keeps their index."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._builder = IndexBuilder()
        self._paths: list[str] = []
        self._rows: list[tuple[int, ...]] = []
        self.position = self.crc = 0

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self.position += len(data)
        self.crc = deflate.crc32(data, self.crc)

    def add(self, path: str, pieces: Iterable[bytes], size: int) -> None:
        offset, crc = self.position, 0
        for piece in pieces:
            self.write(piece)
            crc = deflate.crc32(piece, crc)
        stored = self.position - offset
        self._enter(path, (size, crc, offset, stored, stored, STORED))

    def add_in_place(self, path: str, excerpt: Excerpt) -> None:
        """List a member that stays in the input, which must be the second of the source's `copies`."""
        size, offset = len(excerpt.content), COPY_SPAN + excerpt.position
        self._enter(path, (size, deflate.crc32(excerpt.content), offset, size, size, STORED))

    def add_name(self, path: str, size: int) -> None:
        """List a member whose content is left out."""
        self._enter(path, (size, 0, self.position, 0, 0, NOT_COPIED))

    def index(self) -> Index:
        """Return the index of the members, once all are added."""
        self._flush()
        return self._builder.finish(plain=True)

    def _enter(self, path: str, row: tuple[int, ...]) -> None:
        self._paths.append(path)
        self._rows.append(row)
        if len(self._paths) == _BATCH:
            self._flush()

    def _flush(self) -> None:
        self._builder.add(self._paths, np.array(self._rows, np.int64))
        self._paths, self._rows = [], []


def working_copy(origin: str, stamp: int, work: str, fill: Callable[[Packer], Index]) -> tuple[Source, Index]:
    """Return the copy under `work` for this origin and stamp. `fill` makes it, unless an intact one is there."""
    # The name leaves out the stamp, so that a new copy takes the place of the one it supersedes.
    uri = join(work, "converted", _digest(origin).hex() + ".pack")
    identity = _digest(f"{_FORMAT} {stamp} {origin}")
    return Source("converted", uri, origin), _load(uri, identity) or _save(uri, identity, fill)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def _save(uri: str, identity: bytes, fill: Callable[[Packer], Index]) -> Index:
    with backend(uri).create(uri) as file:
        packer = Packer(file)
        packer.write(identity)
        index = fill(packer)
        start = packer.position
        for path, folder in index.items():
            texts = [text.encode(errors="surrogatepass") for text in (path, folder.joined, "/".join(folder.folders))]
            packer.write(b"".join([_RECORD.pack(*map(len, texts), len(folder.rows)), *texts, folder.rows]))
        file.write(_TRAILER.pack(start, deflate.crc32(struct.pack("<Q", start), packer.crc)))
    return index


def _load(uri: str, identity: bytes) -> Index | None:
    """Return the index of the copy at `uri`, if that is the one wanted and every byte of it is intact."""
    store = backend(uri)  # directly, as a copy is no input for a witness to note
    stat = store.stat(uri)
    if stat is None or stat.size < len(identity) + _TRAILER.size:
        return None
    with store.stream(uri) as file:
        if file.read(len(identity)) != identity:
            return None
        crc = deflate.crc32(identity)
        for chunk in read_chunks(file, stat.size - len(identity) - 4, _CHUNK):
            crc = deflate.crc32(chunk, crc)
        if file.read() != struct.pack("<I", crc):
            return None

    stop = stat.size - _TRAILER.size
    position, _ = _TRAILER.unpack(store.read_range(uri, stop, stat.size, None))
    index = {}
    with store.stream(uri, position, stop) as file:
        while position < stop:
            lengths = _RECORD.unpack(file.read(_RECORD.size))
            path, joined, folders = (file.read(length).decode(errors="surrogatepass") for length in lengths[:3])
            index[path] = Folder(joined, file.read(lengths[3]), tuple(folders.split("/")) if folders else ())
            position += _RECORD.size + sum(lengths)
    return index
