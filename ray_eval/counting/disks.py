"""How near two boundary pixels must be to match."""

import enum
import math

import numpy as np

# One row of a disk: it holds the offsets (dy, dx) with low <= dx <= high.
DiskRow = tuple[int, int, int]


class Tolerance(enum.Enum):
    NONE = "no boundaries are counted"
    DAVIS = "one round disk, of radius ceil(c)"
    MOSE = "round disks for small objects, and a lopsided one for the rest"


def reach(height: int, width: int) -> float:
    """c: 0.8% of the diagonal."""
    return 0.008 * math.sqrt(height * height + width * width)


def round_disk(radius: int) -> list[DiskRow]:
    return [(dy, -(half := math.isqrt(radius**2 - dy**2)), half) for dy in range(-radius, radius + 1)]


def lopsided_disk(c: float) -> list[DiskRow]:
    """Published MOSEv2 scores come from an unrounded radius, which shifts the disk off centre."""
    side = math.ceil(2 * c + 1)
    squares, middle = (np.arange(side) - c) ** 2, side // 2
    rows = [np.flatnonzero(square + squares <= c * c) - middle for square in squares]
    return [(i - middle, int(row[0]), int(row[-1])) for i, row in enumerate(rows) if len(row)]
