"""Listed files of any size, opened to be read from start to end or at any place."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, Any, BinaryIO

import numpy as np

from ray_eval.storage.archives.members import open_member
from ray_eval.storage.failures import absent
from ray_eval.storage.files import SIZE, STAMP, Files, Source
from ray_eval.storage.objects import stat
from ray_eval.storage.stores.dispatch import backend

_LEAST_READ = 1 << 16


def listed(uri: str) -> Files:
    """Return a list of the one file at `uri`."""
    found, (folder, _, name) = stat(uri), uri.rpartition("/")
    if found is None:
        raise absent(uri)
    return Files(Source("loose", folder or "/", folder or "/"), "", name, np.array([[found.size, found.stamp]]))


def open_listed(files: Files, index: int = 0) -> AbstractContextManager[BinaryIO]:
    """Return one of the files, to read from start to end. It must still be as it was listed."""
    row, where = files.table[index].tolist(), files.where(index)
    if files.source.kind == "loose":
        return backend(where).stream(where, stamp=row[STAMP])
    return open_member(files.source, row, where)


@contextmanager
def open_seekable(file: Files) -> Iterator[IO[bytes]]:
    """Yield the list's one file. A loose one is read by ranges, while an archive's member is unpacked first."""
    if file.source.kind == "loose":
        row = file.table[0].tolist()
        with io.BufferedReader(_RangeReader(file.where(0), row[SIZE], row[STAMP]), _LEAST_READ) as opened:
            yield opened
        return
    with tempfile.TemporaryFile() as copy, open_listed(file) as member:
        shutil.copyfileobj(member, copy)
        copy.seek(0)
        yield copy


class _RangeReader(io.RawIOBase):
    def __init__(self, uri: str, size: int, stamp: int) -> None:
        self._uri, self._size, self._stamp, self._position = uri, size, stamp, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("a place before the file's start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        stop = min(self._position + len(buffer), self._size)
        if stop <= self._position:
            return 0
        data = backend(self._uri).read_range(self._uri, self._position, stop, self._stamp)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
