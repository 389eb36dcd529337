"""Masks as runs along rows: the form that every decoder gives and every counter takes.

`dense.py` has a kind of `Masks` that keeps pixels until its runs are asked for.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ray_eval.masks.buffers import buffer, run_buffer
from ray_eval.masks.limits import MAX_SIDE

# The columns of `Masks.runs`. STOP is one past the run's last pixel.
Y, START, STOP, VALUE = range(4)
NO_RUNS, NO_PIXELS = np.zeros((0, 4), np.int32), np.zeros(0, np.uint8)


class Summary(NamedTuple):
    """Each field has a number per mask. `lowest` and `highest` are of its non-zero values, or 0 if it is empty."""

    lowest: np.ndarray
    highest: np.ndarray
    area: np.ndarray


@dataclass(frozen=True)
class Masks:
    """A batch of masks. Mask i is runs[starts[i]:starts[i + 1]]; background has no runs.

    A decoded mask's runs are in reading order. A resized mask's are in no order, and an `overlay`'s may overlap too.
    """

    runs: np.ndarray  # int32, (runs, 4)
    starts: np.ndarray  # int64, (masks + 1,)
    sizes: np.ndarray  # int64, (masks, 2): height and width

    @classmethod
    def of(cls, runs: Sequence[np.ndarray], sizes: np.ndarray | Sequence[Sequence[int]]) -> "Masks":
        starts = np.cumsum([0, *map(len, runs)], dtype=np.int64)
        return cls(np.concatenate([NO_RUNS, *runs]), starts, np.array(sizes, np.int64).reshape(-1, 2))

    @classmethod
    def empty(cls, count: int) -> "Masks":
        """Return so many masks with nothing in them, of unknown size."""
        return cls(NO_RUNS, np.zeros(count + 1, np.int64), np.zeros((count, 2), np.int64))

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.runs[self.starts[index] : self.starts[index + 1]]

    @property
    def block(self) -> np.ndarray:
        """The pixels of a batch that is kept as pixels; otherwise nothing."""
        return NO_PIXELS

    @property
    def nbytes(self) -> int:
        return self.block.nbytes or self.runs.nbytes

    def each(self) -> Iterator[np.ndarray]:
        """Yield each mask's runs, to be read before the next is taken."""
        return (self.runs[start:stop] for start, stop in itertools.pairwise(self.starts.tolist()))

    def compact(self) -> "Masks":
        """Return the masks for keeping: not in the buffer that a decoder lends, which is far larger."""
        return Masks(self.runs.copy(), self.starts, self.sizes)

    def with_sizes(self, sizes: np.ndarray) -> "Masks":
        """Return the same runs, in frames that are said to have these sizes."""
        return self if (sizes == self.sizes).all() else Masks(self.runs, self.starts, sizes)

    def fill(self, value: int) -> None:
        """Give this value to all that is not background."""
        self.runs[:, VALUE] = value

    def span(self, first: int, stop: int) -> "Masks":
        """Return the masks from `first` up to `stop`. They share this batch's runs, so `starts` need not begin at 0."""
        if stop - first == len(self):
            return self
        return Masks(self.runs, self.starts[first : stop + 1], self.sizes[first:stop])

    def summary(self) -> Summary:
        from ray_eval.masks.kernels.summaries import summarise

        table = np.empty((len(self), 3), np.int64)
        summarise(self.runs, self.starts, table)
        return Summary(*table.T)

    def values(self) -> list[int]:
        """Return the non-zero ids that occur in any of the masks."""
        return np.flatnonzero(np.bincount(self.runs[:, VALUE])).tolist()

    def pixels(self, index: int, dtype: type = np.int32) -> np.ndarray:
        """Return one mask as an image. Its runs must not overlap."""
        (height, width), runs = self.sizes[index], self[index].astype(np.int64)
        runs = runs[np.lexsort((runs[:, START], runs[:, Y]))]
        edges = runs[:, Y, None] * width + runs[:, START : STOP + 1]
        values: np.ndarray = np.zeros(2 * len(runs) + 1, dtype)
        values[1::2] = runs[:, VALUE]
        return np.repeat(values, np.diff(edges.ravel(), prepend=0, append=height * width)).reshape(height, width)

    def pixels_of(self, index: int, value: int) -> np.ndarray:
        """Return where one mask has this value, as booleans. Its runs may overlap."""
        (height, width), runs = self.sizes[index], self[index]
        runs = runs[runs[:, VALUE] == value].astype(np.int64)
        edges = (runs[:, Y, None] * width + runs[:, START : STOP + 1]).ravel()
        order = np.argsort(edges, kind="stable")
        depths = np.concatenate([[0], np.tile([1, -1], len(runs))[order].cumsum()])
        return np.repeat(depths > 0, np.diff(edges[order], prepend=0, append=height * width)).reshape(height, width)

    def keep(self, wanted: np.ndarray) -> "Masks":
        """Return the masks with only the runs for which `wanted` is true."""
        return Masks(self.runs[wanted], np.concatenate([[0], np.cumsum(wanted)])[self.starts], self.sizes)

    def replace(self, changed: dict[int, np.ndarray], sizes: np.ndarray | None = None) -> "Masks":
        """Return the masks with other runs for those whose index is in `changed`."""
        if not changed:
            return self
        runs = [changed[index] if index in changed else self[index] for index in range(len(self))]
        return Masks.of(runs, self.sizes if sizes is None else sizes)

    def spread(self, present: np.ndarray) -> "Masks":
        """Return a longer batch: these masks where `present` is true, and empty ones between."""
        if len(present) == len(self):
            return self
        sizes = np.zeros((len(present), 2), np.int64)
        sizes[present] = self.sizes
        return Masks(self.runs, self.starts[np.concatenate([[0], np.cumsum(present)])], sizes)


def overlay(layers: Sequence[Masks]) -> Masks:
    """Return masks of which the i-th holds the runs of every layer's i-th."""
    if len(layers) == 1:
        return layers[0]
    runs = np.concatenate([layer[index] for index in range(len(layers[0])) for layer in layers])
    return Masks(runs, np.sum([layer.starts for layer in layers], 0), np.max([layer.sizes for layer in layers], 0))


def without(masks: Masks, void: Masks) -> Masks:
    """Return `masks` less the pixels of `void`, whose runs must be in reading order."""
    if not len(void.runs):
        return masks
    (first, last), (void_first, void_last) = _positions(masks), _positions(void)
    # A run that meets k void runs falls into k + 1 pieces, some of them empty.
    low, high = np.searchsorted(void_last, first, "right"), np.searchsorted(void_first, last, "left")
    pieces = high - low + 1
    ends = np.cumsum(pieces)
    source = np.repeat(np.arange(len(first)), pieces)
    gap = np.arange(len(source)) - (ends - pieces - low)[source]
    runs = masks.runs[source]
    runs[:, START] += np.maximum(np.concatenate([[0], void_last])[gap] - first[source], 0)
    runs[:, STOP] -= np.maximum(last[source] - np.concatenate([void_first, [1 << 62]])[gap], 0)
    return Masks(runs, np.concatenate([[0], ends])[masks.starts], masks.sizes).keep(runs[:, STOP] > runs[:, START])


def _positions(masks: Masks) -> tuple[np.ndarray, np.ndarray]:
    """Return where each run starts and stops, on one line through all rows of all masks."""
    rows = np.repeat(np.arange(len(masks)), np.diff(masks.starts)) * MAX_SIDE + masks.runs[:, Y]
    return rows * (MAX_SIDE + 1) + masks.runs[:, START], rows * (MAX_SIDE + 1) + masks.runs[:, STOP]


def runs_of(pixels: np.ndarray) -> np.ndarray:
    """Return the runs of an image of values below 65,536, or of 8-bit RGB, whose value is 0xRRGGBB."""
    return scanned(pixels).copy()


def scanned(pixels: np.ndarray) -> np.ndarray:
    """Do as `runs_of`, but leave the runs in this thread's buffer, where the next decoding overwrites them."""
    from ray_eval.masks.kernels.rows import scan_pixels

    height, width = pixels.shape[:2]
    step = 3 if pixels.ndim == 3 else min(pixels.itemsize, 2)
    size = height * width * step
    data = buffer("image", size + 128, np.uint8)
    data[64 : 64 + size].view(">u2" if step == 2 else np.uint8).reshape(pixels.shape)[...] = pixels
    runs = run_buffer()
    while (count := scan_pixels(data, 64, height, width, step, runs)) < 0:
        runs = run_buffer(2 * len(runs))
    return runs[:count]
