"""Dilation by a disk, as tables of steps for the CPU's kernel.

A column of 64-pixel words is dilated in one pass for each column that can reach it. A pass gathers that column's rows
from the disk's widest to its narrowest. As soon as it has all rows that hold some offset dx, it shifts them by dx.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from ray_eval.counting.disks import DiskRow, lopsided_disk, round_disk

NO_SHIFT = -1
_ALL = 2**64 - 1

Step = tuple[int, int, int, int]


class Dilations(NamedTuple):
    disks: np.ndarray  # by radius, with the lopsided one at 0: its first pass, and one past its last
    passes: np.ndarray  # the source's column, from the target's; the bits that it can reach; the range of its steps
    steps: np.ndarray  # two rows to gather, as dy; then a shift to higher bits and one to lower bits, or NO_SHIFT


@functools.lru_cache(maxsize=256)
def dilations(c: float, every_radius: bool) -> Dilations:
    """Return the tables for the disk of radius ceil(c), or also for all smaller ones and the lopsided one."""
    disks, passes, steps = np.zeros((math.ceil(c) + 1, 2), np.int64), list[tuple[int, ...]](), list[Step]()
    furthest = len(disks) // 64 + 1
    columns = sorted(range(-furthest, furthest + 1), key=abs)  # nearest first, as that often matches everything
    for radius in range(len(disks)) if every_radius else [len(disks) - 1]:
        rows = sorted(round_disk(radius) if radius else lopsided_disk(c), key=lambda row: row[1] - row[2])
        first_pass = len(passes)
        for column in columns:
            if shifts := _shifts(rows, column):
                own = _steps([dy for dy, _, _ in rows], shifts)
                passes.append((column, _reach(shifts), len(steps), len(steps) + len(own)))
                steps += own
        disks[radius] = first_pass, len(passes)
    return Dilations(disks, np.array(passes, np.int64).reshape(-1, 4), np.array(steps, np.int64).reshape(-1, 4))


def _shifts(rows: list[DiskRow], column: int) -> dict[int, int]:
    """Return each shift to higher bits that brings pixels from this column, with the number of rows that hold it."""
    _, lows, highs = np.array(rows, np.int64).reshape(-1, 3).T
    offsets = 64 * column - np.arange(-63, 64)[:, None]
    heights = ((lows <= offsets) & (offsets <= highs)).sum(1).tolist()
    return {shift: height for shift, height in enumerate(heights, -63) if height}


def _reach(shifts: dict[int, int]) -> int:
    """Return the bits that these shifts can set, as a signed word."""
    highest, lowest = max(shifts), min(shifts)
    bits = (_ALL << max(lowest, 0)) & (_ALL >> max(-highest, 0))
    return int.from_bytes(bits.to_bytes(8, "little"), "little", signed=True)


def _steps(offsets: list[int], shifts: dict[int, int]) -> list[Step]:
    """Return the steps of a pass. `offsets` has each row's dy, widest first."""
    steps, gathered = list[Step](), 0
    for height in sorted({*shifts.values()}):
        due = [shift for shift in shifts if shifts[shift] == height]
        sides = [shift for shift in due if shift >= 0], [-shift for shift in due if shift < 0]
        pairs = [(offsets[at], offsets[min(at + 1, height - 1)]) for at in range(gathered, height, 2)]
        steps += [(*pair, NO_SHIFT, NO_SHIFT) for pair in pairs[:-1]]
        steps += [(*pairs[-1], *both) for both in itertools.zip_longest(*sides, fillvalue=NO_SHIFT)]
        gathered = height
    return steps
