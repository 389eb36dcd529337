"""NumPy's .npy and .npz files: one array for a frame, or for all frames of a video. Nothing in them is unpickled."""

import contextlib
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.lib import format as npy

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.masks import records, rle
from ray_eval.masks.arrays import Arrays
from ray_eval.masks.limits import MAX_SIDE
from ray_eval.problems import counted, samples
from ray_eval.protocol.rle_files import Member
from ray_eval.storage import Files, join

SUFFIXES = ".npy", ".npz"
_LARGEST_READ = 256 << 20  # bytes: of one frame, or of a whole array in Fortran order
_DAMAGE = ValueError, EOFError, SyntaxError, tokenize.TokenError, zipfile.BadZipFile, zlib.error, NotImplementedError


class _BadArray(Exception):
    """Its text says what is wrong, and the way out."""


@dataclass(frozen=True)
class ArrayFile:
    file: Files
    path: str  # in the converted tree, without the suffix
    joined_frames: str  # all frames of the video that it belongs to, if that is known
    is_whole_track: bool  # it stands for a folder of masks, and cannot be one frame
    threshold: float | None

    @property
    def size(self) -> int:
        packing = 100 if self.file.joined.lower().endswith(".npz") else 1  # masks shrink by more than that
        return int(self.file.sizes[0]) * packing // 8  # an array is converted many times faster than rows are

    def members(self) -> Iterator[Member]:
        """Yield its masks. A file that may be something else, such as boxes, is refused only if it is needed."""
        try:
            yield from self._masks()
        except _BadArray as fault:
            if self.is_whole_track:
                raise InputError(f"{self.file.where(0)}: {fault}") from None
            yield self.path + rle.SUFFIX, records.of_bad_array(str(fault))

    def _masks(self) -> Iterator[Member]:
        try:
            with self._opened() as data:
                count, frames = _frames_in(data)
                for path, frame in zip(self._paths(count), frames, strict=True):
                    yield path + rle.SUFFIX, self._record(frame)
                if data.read(1):  # Reading to the end is also what checks a member's checksum.
                    raise _BadArray("it holds more than one array. Save all frames as one.")
        except _DAMAGE as error:
            raise _BadArray(f"it is damaged, cut short or no NumPy file ({error!s:.80}). Save it again.") from None

    def _paths(self, count: int) -> list[str]:
        frames = self.joined_frames.split("/")
        if count == 1 and not self.is_whole_track:
            return [self.path]
        if not self.joined_frames:
            raise _BadArray(f"it holds {count} masks. Save one array of (height, width).")
        if count != len(frames):
            raise _BadArray(
                f"it holds {counted(count, 'mask')} for {counted(len(frames), 'true frame')} ({samples(frames)}). "
                "An array of (frames, "
                "height, width) pairs by position, so give exactly those, or a file of (height, width) for each frame."
            )
        return [join(self.path, frame) for frame in frames]

    def _record(self, frame: np.ndarray) -> bytes:
        try:
            return records.of_array(Arrays.of(frame, "it", self.threshold).decode())
        except InputError as error:
            return records.of_bad_array(str(error).replace("`threshold`", "--threshold"))

    @contextlib.contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        if self.file.joined.lower().endswith(".npy"):
            with storage.open_listed(self.file) as data:
                yield data
            return
        with storage.open_seekable(self.file) as packed, zipfile.ZipFile(packed) as archive:
            names = archive.namelist()
            if len(names) != 1:
                arrays = samples([name.removesuffix(".npy") for name in names])
                raise _BadArray(f"it holds {len(names)} arrays ({arrays}). Save the masks alone, as one array.")
            with archive.open(names[0]) as member:
                yield member


def _frames_in(data: IO[bytes]) -> tuple[int, Iterator[np.ndarray]]:
    """Return how many frames an array has, and those one at a time."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(data) == (1, 0) else npy.read_array_header_2_0
    stored_shape, is_fortran, dtype = read_header(data)
    if dtype.kind not in "buif":
        raise _BadArray(f"it holds values of the type {dtype}, and a pickle is never loaded. Save an array of numbers.")
    # Axes of one, for a batch or a channel, say nothing.
    shape = stored_shape[:-1] if len(stored_shape) > 2 and stored_shape[-1] == 1 else stored_shape
    leading, size = [length for length in shape[:-2] if length != 1], shape[-2:]
    if len(size) < 2 or len(leading) > 1 or min(shape) < 1 or max(size) > MAX_SIDE:
        raise _BadArray(
            f"it has the shape {stored_shape}. Give (height, width) or (frames, height, width), with at most "
            f"{MAX_SIDE} pixels a side."
        )
    count = math.prod(leading)

    def read(frames: int) -> np.ndarray:
        length = frames * math.prod(size) * dtype.itemsize
        if length > _LARGEST_READ:
            raise _BadArray(f"{length >> 20} MB of it must be read at once, over the limit. Save uint8, in C order.")
        pixels = np.frombuffer(data.read(length), dtype).astype(dtype.newbyteorder("="), copy=False)
        return pixels.reshape((frames, *size), order="F" if is_fortran else "C")

    return count, iter(read(count)) if is_fortran else (read(1)[0] for _ in range(count))
