"""Between files that are read from start to end, and the chunks of bytes that they consist of."""

import io
from collections.abc import Generator, Iterator
from typing import IO, Any


def read_chunks(file: IO[bytes], size: int, chunk_size: int) -> Iterator[bytes]:
    """Yield the next `size` bytes of a file."""
    for position in range(0, size, chunk_size):
        yield file.read(min(chunk_size, size - position))


def open_chunks(chunks: Generator[bytes, None, None]) -> io.BufferedReader:
    """Return a file whose content is these chunks. Closing it closes the generator."""
    return io.BufferedReader(_ChunkReader(chunks), 1 << 16)


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Generator[bytes, None, None]) -> None:
        self._chunks, self._unread = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._unread or memoryview(next(filter(None, self._chunks), b""))
        size = min(len(buffer), len(chunk))
        buffer[:size], self._unread = chunk[:size], chunk[size:]
        return size

    def close(self) -> None:
        self._chunks.close()
        super().close()
