"""Counting on the CPU: prepares the tables and the scratch space that the kernel works in."""

import numpy as np

from ray_eval.counting import cpu_kernel
from ray_eval.counting.dilations import dilations
from ray_eval.counting.disks import Disk
from ray_eval.masks.buffers import buffer
from ray_eval.masks.runs import NO_PIXELS, NO_RUNS, Masks

_MODES = {Disk.NONE: cpu_kernel.REGIONS, Disk.DAVIS: cpu_kernel.DAVIS, Disk.MOSE: cpu_kernel.MOSE}


def count_frames(
    truth: Masks, pred: Masks, height: int, width: int, pairs: np.ndarray, disk: Disk, c: float, out: np.ndarray
) -> None:
    """Fill `out`, which starts as zeros, for frames of one size. `c` is the tolerance in pixels."""
    c = 0.0 if disk is Disk.NONE else c
    slots = buffer("slots", 2 << 16, np.int32)
    shapes = np.empty((2 * len(pairs) + 1, cpu_kernel.SHAPE_FIELDS), np.int64)
    planes, done = buffer("planes", 1 << 16, np.uint64), 0
    sides = _as_side(truth, height, width), _as_side(pred, height, width)
    rules = _MODES[disk], height, width, c, tuple(dilations(c, disk is Disk.MOSE))
    while done < len(out):
        done, needed = cpu_kernel.count_frames(
            *sides, done, np.ascontiguousarray(pairs, np.int64), *rules, slots, shapes, planes, out
        )
        planes = buffer("planes", needed, np.uint64)


def _as_side(masks: Masks, height: int, width: int) -> cpu_kernel.Side:
    if len(masks.block) and (masks.sizes == (height, width)).all():
        return NO_RUNS, np.zeros(len(masks) + 1, np.int64), masks.block
    return masks.runs, masks.starts, NO_PIXELS
