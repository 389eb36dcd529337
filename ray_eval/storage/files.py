"""Lists of files, compact enough to hold millions and complete enough to read without anything else."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ray_eval.errors import InputError
from ray_eval.storage.uris import holds_litter, is_litter, is_remote, join

Table = NDArray[np.int64]
Content = bytes | InputError

# A table has a row per file. Loose files have the first two columns. A member of an archive has its CRC as the stamp,
# and PACKED bytes of data that lie, with any header, within the SPAN bytes from OFFSET.
SIZE, STAMP, OFFSET, SPAN, PACKED, METHOD = range(6)
LOOSE_COLUMNS, MEMBER_COLUMNS = 2, 6
STORED, DEFLATED = 0, 8
ENCRYPTED, NOT_COPIED, DEAD_LINK = -1, -2, -3  # in place of a method: why a listed member cannot be read
COPY_SPAN = 1 << 44  # Where a source has several copies, the offsets of each start this much later.


@dataclass(frozen=True)
class Stat:
    """A file's size, and a number that changes whenever its content may have."""

    size: int
    stamp: int


@dataclass(frozen=True)
class Source:
    """The folder or archive at `uri`, which users know as `origin`. A zip's `stamp` is that of the file when opened."""

    kind: Literal["loose", "zip", "converted"]
    uri: str
    origin: str
    stamp: int | None = None
    copies: tuple[str, ...] = ()  # the files that a converted source lies in, if it was converted in parts

    def holder_of(self, offset: int) -> tuple[str, int]:
        """Return the file that holds the member at this offset, and the offset at which that file starts."""
        return (self.copies[offset // COPY_SPAN], offset // COPY_SPAN * COPY_SPAN) if self.copies else (self.uri, 0)


@dataclass(frozen=True, eq=False, repr=False)
class Files:
    """Some files of one folder. `joined` has their names between slashes, the one character that no name holds."""

    source: Source
    folder: str
    joined: str
    table: Table

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<{len(self)} files of {join(self.source.origin, self.folder)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Bytes pickle several times faster than an array does.
        return _unpickle, (self.source, self.folder, self.joined, self.table.tobytes(), self.table.shape)

    @property
    def names(self) -> list[str]:
        return self.joined.split("/") if self.joined else []

    @property
    def sizes(self) -> Table:
        return self.table[:, SIZE]

    @property
    def remote(self) -> bool:
        return is_remote(self.source.uri)

    def take(self, indices: Sequence[int] | NDArray[np.integer] | slice) -> Files:
        """Return the files at these positions, in this order."""
        if isinstance(indices, slice) and indices.step is None and len(bounds := self._bounds[indices]):
            return Files(self.source, self.folder, self.joined[bounds[0, 0] : bounds[-1, 1]], self.table[indices])
        chosen = indices if isinstance(indices, slice) else np.asarray(indices, dtype=np.intp)
        joined = self.joined
        names = [joined[start:stop] for start, stop in self._bounds[chosen].tolist()]
        return Files(self.source, self.folder, "/".join(names), self.table[chosen])

    def fingerprint(self) -> bytes:
        """Return a digest of names, sizes and stamps. Where the files lie plays no part."""
        names = self.joined.encode(errors="surrogatepass")
        return hashlib.blake2b(names + b"//" + self.table[:, :2].astype("<i8").tobytes(), digest_size=16).digest()

    def where(self, index: int) -> str:
        """Return a file's place as the user knows it, for messages."""
        start, stop = self._bounds[index]
        return join(self.source.origin, self.folder, self.joined[start:stop])

    @cached_property
    def _bounds(self) -> Table:
        """Return where each name starts and stops, so that taking a few files of a large folder stays cheap."""
        lengths = np.fromiter(map(len, self.names), np.int64, len(self))
        bounds = np.empty((len(self), 2), np.int64)
        bounds[:, 1] = (lengths + 1).cumsum() - 1
        bounds[:, 0] = bounds[:, 1] - lengths
        return bounds


def _unpickle(source: Source, folder: str, joined: str, rows: bytes, shape: tuple[int, int]) -> Files:
    return Files(source, folder, joined, np.frombuffer(rows, np.int64).reshape(shape))


@dataclass(frozen=True)
class Listing:
    """What lies directly in a folder, sorted by name."""

    files: Files
    folders: tuple[str, ...]


class Folder(NamedTuple):
    """A folder as it was found: unsorted, litter and all. `rows` holds the bytes of a table.

    In the outline of a large zip, the files are still `unread`: those are the starts and stops of their entries.
    """

    joined: str
    rows: bytes
    folders: tuple[str, ...]
    unread: tuple[int, ...] = ()

    def table(self, source: Source) -> Table:
        columns = LOOSE_COLUMNS if source.kind == "loose" else MEMBER_COLUMNS
        return np.frombuffer(self.rows, np.int64).reshape(-1, columns)

    def listing(self, source: Source, path: str) -> Listing:
        names = self.joined.split("/")
        order = sorted(range(len(names)), key=names.__getitem__)
        if holds_litter(self.joined):
            order = [i for i in order if not is_litter(names[i])]
        files = Files(source, path, "/".join([names[i] for i in order]), self.table(source)[order])
        return Listing(files, tuple(sorted_without_litter(self.folders)))


def sorted_without_litter(names: Sequence[str]) -> list[str]:
    return sorted(name for name in names if not is_litter(name))
