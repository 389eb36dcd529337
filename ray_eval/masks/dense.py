"""Masks with so many runs, such as speckle, that their pixels are the quicker form."""

from collections.abc import Iterator

import numpy as np

from ray_eval.masks.runs import NO_PIXELS, Masks, Summary, runs_of, scanned

ROOM_AFTER = 64  # bytes after the last pixel, as the kernels read whole blocks
_PIXELS_PER_RUN, _FEW_RUNS = 64, 1 << 15


def most_runs(pixels: int) -> int:
    """Return how many runs a batch of so many pixels can have before it counts as dense."""
    return pixels // _PIXELS_PER_RUN + _FEW_RUNS


class DenseMasks(Masks):
    """A batch of one size with a byte a pixel. It answers from its pixels all that plain counting asks.

    Once anyone asks for its runs it is like any other batch, and drops the pixels: runs may be changed in place.
    """

    def __init__(self, block: np.ndarray, sizes: np.ndarray) -> None:
        """`block` has the images one after the other, and then ROOM_AFTER bytes."""
        # Past the frozen dataclass's own setter; its other two fields are properties here.
        vars(self).update(sizes=sizes, _block=block)

    @property
    def block(self) -> np.ndarray:
        return vars(self)["_block"]

    @property
    def runs(self) -> np.ndarray:
        return self._as_runs().runs

    @property
    def starts(self) -> np.ndarray:
        return self._as_runs().starts

    def summary(self) -> Summary:
        from ray_eval.masks.kernels.summaries import summarise_pixels

        if not len(self.block):
            return super().summary()
        table = np.empty((len(self), 3), np.int64)
        summarise_pixels(self._images(), table)
        return Summary(*table.T)

    def values(self) -> list[int]:
        from ray_eval.masks.kernels.summaries import mark_values

        if not len(self.block):
            return super().values()
        occurs = np.zeros(256, bool)
        mark_values(self.block[:-ROOM_AFTER], occurs)
        return (np.flatnonzero(occurs[1:]) + 1).tolist()

    def fill(self, value: int) -> None:
        if not len(self.block) or value > 255:
            return super().fill(value)
        np.multiply(np.not_equal(self.block, 0, self.block.view(bool)), np.uint8(value), self.block)
        return None

    def compact(self) -> Masks:
        return self if len(self.block) else super().compact()

    def each(self) -> Iterator[np.ndarray]:
        return map(scanned, self._images()) if len(self.block) else super().each()

    def _images(self) -> np.ndarray:
        return self.block[:-ROOM_AFTER].reshape(len(self), *self.sizes[0])

    def _as_runs(self) -> Masks:
        if len(self.block):
            vars(self).update(_runs=Masks.of([*map(runs_of, self._images())], self.sizes), _block=NO_PIXELS)
        return vars(self)["_runs"]
