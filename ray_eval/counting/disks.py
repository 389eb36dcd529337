"""How near two boundary pixels must be to match."""

import contextlib
import enum
import math
from dataclasses import dataclass

import numpy as np

from ray_eval.errors import InputError

_LARGEST_SHARE, _MOST_PIXELS = 0.1, 256

# One row of a disk: it holds the offsets (dy, dx) with low <= dx <= high.
DiskRow = tuple[int, int, int]


class Disk(enum.Enum):
    """The shape within which boundaries match, given the tolerance c in pixels."""

    NONE = "no boundaries are counted"
    DAVIS = "one round disk, of radius ceil(c)"
    MOSE = "round disks for small objects, and a lopsided one for the rest"


@dataclass(frozen=True)
class Tolerance:
    """A share of the frame's diagonal, or a number of pixels."""

    amount: float
    in_pixels: bool = False

    def __str__(self) -> str:
        return f"{self.amount:g}px" if self.in_pixels else repr(self.amount)

    def pixels(self, height: int, width: int) -> float:
        """Return the tolerance in pixels for a frame of this size, unrounded. The kernels call it c."""
        return self.amount if self.in_pixels else self.amount * math.sqrt(height * height + width * width)


OFFICIAL_TOLERANCE = Tolerance(0.008)


def parse_tolerance(given: str | float) -> Tolerance:
    """Return the tolerance that a user wrote as `0.004` or `3px`."""
    text = str(given).strip().lower()
    with contextlib.suppress(ValueError):
        if text.endswith("px") and 1 <= int(text[:-2]) <= _MOST_PIXELS:
            return Tolerance(float(text[:-2]), in_pixels=True)
        if 0 < float(text) <= _LARGEST_SHARE:
            return Tolerance(float(text))
    raise InputError(
        f"--tolerance cannot be {given!r}. Give a share of the diagonal up to {_LARGEST_SHARE}, such as 0.004, "
        f"or 1 to {_MOST_PIXELS} whole pixels, such as 3px."
    )


def round_disk(radius: int) -> list[DiskRow]:
    return [(dy, -(half := math.isqrt(radius**2 - dy**2)), half) for dy in range(-radius, radius + 1)]


def lopsided_disk(c: float) -> list[DiskRow]:
    """Return the disk behind published MOSEv2 scores, whose unrounded radius shifts it off centre."""
    side = math.ceil(2 * c + 1)
    squares, middle = (np.arange(side) - c) ** 2, side // 2
    rows = [np.flatnonzero(square + squares <= c * c) - middle for square in squares]
    return [(i - middle, int(row[0]), int(row[-1])) for i, row in enumerate(rows) if len(row)]
