"""Masks to integer counts. Every device gives the same integers, and every score is a function of them."""

import itertools

import numpy as np

from ray_eval.counting.columns import COLUMNS
from ray_eval.counting.disks import OFFICIAL_TOLERANCE, Disk, Tolerance
from ray_eval.masks.png import decode_pngs
from ray_eval.masks.runs import Masks

__all__ = ["COLUMNS", "Disk", "Tolerance", "count", "load_kernels"]


def load_kernels() -> None:
    """Load or compile the kernels that every run needs, by counting an empty mask."""
    nothing = Masks.of([decode_pngs([b""]).masks.runs], [(1, 1)])
    nothing.summary()
    count(nothing, nothing, np.array([[1, 1]]), Disk.DAVIS)


def count(
    truth: Masks,
    pred: Masks,
    pairs: np.ndarray,
    disk: Disk,
    device: str = "cpu",
    tolerance: Tolerance = OFFICIAL_TOLERANCE,
) -> np.ndarray:
    """Return int32 of (frames, pairs, COLUMNS), for each (true id, predicted id) of `pairs`.

    Frames have the truth's sizes, and the predicted runs must lie within them. Ids are in 1..65535.
    """
    if device == "gpu":
        from ray_eval.counting.gpu import count_frames
    else:
        from ray_eval.counting.cpu import count_frames

    counts = np.zeros((len(truth), len(pairs), len(COLUMNS)), np.int32)
    first = 0
    for (height, width), frames in itertools.groupby(truth.sizes.tolist()):
        last = first + len(list(frames))
        if height and len(pairs):
            sides, c = (truth.span(first, last), pred.span(first, last)), tolerance.pixels(height, width)
            count_frames(*sides, height, width, pairs, disk, c, counts[first:last])
        first = last
    return counts
