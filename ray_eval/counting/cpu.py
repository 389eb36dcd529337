"""Counting on the CPU: prepares the tables and the scratch space that the kernel works in."""

import functools
import math

import numpy as np

from ray_eval.counting import cpu_kernel
from ray_eval.counting.disks import Disk, DiskRow, lopsided_disk, round_disk
from ray_eval.masks.buffers import buffer
from ray_eval.masks.runs import NO_PIXELS, NO_RUNS, Masks

_MODES = {Disk.NONE: cpu_kernel.REGIONS, Disk.DAVIS: cpu_kernel.DAVIS, Disk.MOSE: cpu_kernel.MOSE}


def count_frames(
    truth: Masks, pred: Masks, height: int, width: int, pairs: np.ndarray, disk: Disk, c: float, out: np.ndarray
) -> None:
    """Fill `out`, which starts as zeros, for frames of one size. `c` is the tolerance in pixels."""
    steps, disks = _dilations(c if disk is not Disk.NONE else 0.0, disk is Disk.MOSE)
    slots = buffer("slots", 2 << 16, np.int32)
    shapes = np.empty((2 * len(pairs) + 1, cpu_kernel.SHAPE_FIELDS), np.int64)
    planes, done = buffer("planes", 1 << 16, np.uint64), 0
    window = buffer("window", 3 * (height + 2 * math.ceil(c) + 4) * ((width + 2 * math.ceil(c)) // 64 + 12), np.uint64)
    sides = _as_side(truth, height, width), _as_side(pred, height, width)
    rules = _MODES[disk], height, width, c, steps, disks
    while done < len(out):
        done, needed = cpu_kernel.count_frames(
            *sides, done, np.ascontiguousarray(pairs, np.int64), *rules, slots, shapes, planes, window, out
        )
        planes = buffer("planes", needed, np.uint64)


def _as_side(masks: Masks, height: int, width: int) -> cpu_kernel.Side:
    if len(masks.block) and (masks.sizes == (height, width)).all():
        return NO_RUNS, np.zeros(len(masks) + 1, np.int64), masks.block
    return masks.runs, masks.starts, NO_PIXELS


@functools.lru_cache(maxsize=256)
def _dilations(c: float, every_radius: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the steps of all disks, and each disk's (first step, last step, shift, reach). Disk 0 is lopsided."""
    steps: list[tuple[int, int, int, int]] = []
    disks = np.zeros((math.ceil(c) + 1, 4), np.int64)
    for radius in range(len(disks)) if every_radius else [len(disks) - 1]:
        rows = round_disk(radius) if radius else lopsided_disk(c)
        if rows:
            own, shift = _steps(rows)
            disks[radius] = len(steps), len(steps) + len(own), shift, max(abs(n) for row in rows for n in row) + shift
            steps += own
    return np.array(steps, np.int64).reshape(-1, 4), disks


def _steps(rows: list[DiskRow]) -> tuple[list[tuple[int, int, int, int]], int]:
    """Return the steps that dilate by a disk, and the shift that follows them.

    They follow Horner's rule: add the widest rows, widen what is there, add the next widest, and so on.
    A step (rightward, leftward, dy, dy) spreads the sum so far by two shifts, then adds two rows of the source.
    A lopsided disk's narrowest row may lie one to the left; then the whole result is shifted by one at the end.
    """
    rows = sorted(rows, key=lambda row: row[1] - row[2])
    shift = int(rows[-1][2] < 0)
    widest, low, high = rows[0]
    steps: list[list[int]] = []
    for dy, next_low, next_high in [*rows, (widest, -shift, -shift)]:
        width = 1
        while (low, high) != (next_low, next_high):
            # A shift longer than what is filled already would leave gaps.
            rightward, leftward = min(next_low - low, width, 63), min(high - next_high, width, 63)
            steps.append([rightward, leftward])
            low, high, width = low + rightward, high - leftward, width + rightward + leftward
        if dy == widest and steps:
            continue
        if not steps or len(steps[-1]) == 4:
            steps.append([0, 0])
        steps[-1].append(dy)
    # Adding the widest row again changes nothing, so it fills unused places.
    return [(step[0], step[1], *(*step[2:], widest, widest)[:2]) for step in steps], shift  # type: ignore[misc]
