"""Rows of pixels to runs. Reads reach up to 64 bytes past a row and 8 before it: callers leave that room."""

import numpy as np

from ray_eval.compiling.native import differing, helper, kernel, load_word, store_run, trailing_zeros

ONE = np.uint64(1)


@helper
def add_run(runs: np.ndarray, count: int, y: int, start: int, stop: int, value: int) -> int:
    """Return the new count, which leaves out a run of background. That is written too, to save a branch."""
    store_run(runs, count, y | start << 32, stop | value << 32)
    return count + (value != 0)


@helper
def scan_bytes(data: np.ndarray, row: int, width: int, y: int, runs: np.ndarray, count: int) -> int:
    """Append the runs of a row with one byte a pixel, the common case, and return the new count."""
    start, value = 0, np.int64(data[row])
    for base in range(0, width, 64):
        edges = differing(data, row + base, row + base - 1)
        if base == 0:
            edges &= ~ONE
        while edges:
            x = base + trailing_zeros(edges)
            if x >= width:
                break
            edges &= edges - ONE
            count = add_run(runs, count, y, start, x, value)
            start, value = x, np.int64(data[np.uint64(row + x)])
    return add_run(runs, count, y, start, width, value)


@helper
def scan_wide(
    data: np.ndarray, row: int, width: int, step: int, used: int, y: int, runs: np.ndarray, count: int
) -> int:
    """Do as `scan_bytes` for `step` bytes a pixel: `used` bytes of a big-endian value, and then alpha."""
    start, value, x = 0, 0, 0
    while x < width:
        at, found = row + x * step, 0
        for byte in range(used):
            found = found << 8 | data[np.uint64(at + byte)]
        if found != value:
            count = add_run(runs, count, y, start, x, value)
            start, value = x, found
        same, end = at + step, row + width * step
        while same < end and not differing(data, same, same - step):
            same += 64
        if same >= end:
            break
        x = (same + trailing_zeros(differing(data, same, same - step)) - row) // step
    return add_run(runs, count, y, start, width, value)


@helper
def scan_packed(data: np.ndarray, row: int, width: int, depth: int, y: int, runs: np.ndarray, count: int) -> int:
    """Do as `scan_bytes` for 1, 2 or 4 bits a pixel."""
    highest, per_byte = (1 << depth) - 1, 8 // depth
    repeat = np.uint64(0x0101010101010101) * np.uint64(255 // highest)
    start, value, at = 0, 0, 0
    while at * per_byte < width:
        same = trailing_zeros(load_word(data, row + at) ^ (repeat * np.uint64(value))) >> 3
        at += same
        if same == 8:
            continue
        first = at * per_byte
        for x in range(first, min(first + per_byte, width)):
            found = data[np.uint64(row + at)] >> (8 - depth * (x - first + 1)) & highest
            if found != value:
                count = add_run(runs, count, y, start, x, value)
                start, value = x, found
        at += 1
    return add_run(runs, count, y, start, width, value)


@kernel
def scan_pixels(data: np.ndarray, first: int, height: int, width: int, step: int, runs: np.ndarray) -> int:
    """Fill `runs` from the image that starts at data[first]. Return their number, or -1 if they do not fit."""
    count = 0
    for y in range(height):
        if count + width + 1 > len(runs):
            return -1
        if step == 1:
            count = scan_bytes(data, first + y * width, width, y, runs, count)
        else:
            count = scan_wide(data, first + y * width * step, width, step, step, y, runs, count)
    return count
