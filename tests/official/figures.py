"""Moving figures in whole-number geometry, so that every version of every library draws the same pixels."""

from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np


def box(ys, xs, ry, rx):
    return (abs(ys) <= ry) & (abs(xs) <= rx)


def ellipse(ys, xs, ry, rx):
    return (ys * rx) ** 2 + (xs * ry) ** 2 <= (ry * rx) ** 2


def diamond(ys, xs, ry, rx):
    return abs(ys) * rx + abs(xs) * ry <= ry * rx


def ring(ys, xs, ry, rx):
    return ellipse(ys, xs, ry, rx) & ~ellipse(ys, xs, ry // 2, rx // 2)


def comb(ys, xs, ry, rx):
    """A box whose lower half is teeth, one pixel wide."""
    return box(ys, xs, ry, rx) & ((ys <= 0) | (xs % 7 == 0))


@dataclass(frozen=True)
class Figure:
    """Pairs are (y, x). `step` is added to the centre at each frame, and `growth` to both radii."""

    id: int
    form: object
    centre: tuple[int, int]
    radii: tuple[int, int]
    step: tuple[int, int] = (0, 0)
    growth: int = 0
    absent: Container[int] = ()

    def mask(self, shape, frame=0):
        if frame in self.absent:
            return np.zeros(shape, bool)
        ys, xs = (
            np.arange(size, dtype=np.int64) - centre - step * frame
            for size, centre, step in zip(shape, self.centre, self.step, strict=True)
        )
        return self.form(ys[:, None], xs, *(radius + self.growth * frame for radius in self.radii))

    def guess(self, off=(0, 0), drift=(0, 0), **changes):
        """The figure as a model might predict it: `off` its place at first, and further by `drift` at each frame."""
        return replace(self, centre=_sum(self.centre, off), step=_sum(self.step, drift), **changes)


def _sum(one, other):
    return one[0] + other[0], one[1] + other[1]


def ids(shape, length, *figures):
    """A video of ids. Later figures cover earlier ones."""
    video = np.zeros((length, *shape), np.uint8)
    for frame, image in enumerate(video):
        for figure in figures:
            image[figure.mask(shape, frame)] = figure.id
    return video


def binary(shape, length, *figures):
    return ids(shape, length, *figures) > 0
