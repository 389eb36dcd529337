"""Masks as planes of bits, which polygons are drawn on. Pixel (y, x) is bit x % 64 of plane[y, x // 64]."""

import numpy as np

from ray_eval.compiling.native import helper, kernel, trailing_zeros
from ray_eval.masks.kernels.rows import ONE, add_run


@helper
def bit_of(x: int) -> np.uint64:
    return ONE << np.uint64(x & 63)


@kernel
def scan_plane(plane: np.ndarray, top: int, bottom: int, runs: np.ndarray) -> int:
    """Fill `runs` from these rows of the plane. Return their number, or -1 if they do not fit.

    The plane's last column of bits must be blank.
    """
    count, words = 0, plane.shape[1]
    for y in range(top, bottom):
        if count + 32 * words + 1 > len(runs):
            return -1
        start, inside, carry = 0, 0, np.uint64(0)
        for word in range(words):
            bits = plane[y, word]
            edges, carry = bits ^ (bits << ONE | carry), bits >> np.uint64(63)
            while edges:
                x = word * 64 + trailing_zeros(edges)
                edges &= edges - ONE
                count = add_run(runs, count, y, start, x, inside)
                start, inside = x, 1 - inside
    return count
