"""The planes of bits that the polygon kernels draw on, and the way from there to runs."""

import numpy as np

from ray_eval.masks.buffers import buffer, run_buffer


def blank_planes(count: int, rows: int, width: int) -> np.ndarray:
    """Return planes with more than `width` bits a row. They are this thread's scratch space, until the next call."""
    words = width // 64 + 1
    planes = buffer("drawing", count * rows * words, np.uint64)[: count * rows * words]
    planes.fill(0)
    return planes.reshape(count, rows, words)


def runs_in(plane: np.ndarray, top: int, bottom: int) -> np.ndarray:
    """Return the runs of these rows, in reading order and with the value 1."""
    from ray_eval.masks.kernels.planes import scan_plane

    runs = run_buffer()
    while (count := scan_plane(plane, top, bottom, runs)) < 0:
        runs = run_buffer(2 * len(runs))
    return runs[:count].copy()
