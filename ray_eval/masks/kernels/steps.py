"""A PNG's rows as steps: an int32 of position << 8 | byte, wherever the bytes take a new value.

Positions run through all rows, each with the byte that names its filter. The first step is a zero at position 0,
which may be repeated, and after the last of `count` steps stands one more, at the end of the bytes.
"""

import numpy as np

from ray_eval.compiling.native import helper
from ray_eval.masks.kernels.filters import PAETH, predicted
from ray_eval.masks.kernels.rows import add_run

NO_STEPS = -1  # in place of a count: they do not fit, or the file is not as expected
MOST_BYTES = (1 << 23) - (1 << 16)  # a 4K frame's fit, and a row or a token beyond them still fits a step
_NEVER = ((1 << 23) - 1) << 8
_ADLER_BASE = 65521


@helper
def position_of(steps: np.ndarray, at: int) -> int:
    return np.int64(steps[np.uint64(at)] >> 8)


@helper
def byte_of(steps: np.ndarray, at: int) -> int:
    return np.int64(steps[np.uint64(at)] & 255)


@helper
def add_step(steps: np.ndarray, count: int, position: int, byte: int, previous: int) -> int:
    """Return the new count, which leaves out a step that changes nothing. That is written too, to save a branch."""
    steps[np.uint64(count)] = position << 8 | byte
    return count + (byte != previous)


@helper
def _row_of(position: int, pitch: int) -> int:
    """Return position // pitch. In a loop, only the multiplication is left."""
    return position * ((1 << 40) // pitch + 1) >> 40


@helper
def adler32_of_steps(steps: np.ndarray, count: int) -> int:
    size = position_of(steps, count)
    total, twice_weighted = 1, 2 * size
    for at in range(count):
        start, stop = position_of(steps, at), position_of(steps, at + 1)
        total += byte_of(steps, at) * (stop - start)
        twice_weighted += byte_of(steps, at) * (stop - start) * (2 * size + 1 - start - stop)
    return twice_weighted // 2 % _ADLER_BASE << 16 | total % _ADLER_BASE


@helper
def has_filters(steps: np.ndarray, count: int, pitch: int) -> bool:
    """Return whether any row starts with another byte than 0."""
    for at in range(count):
        last_row_start = _row_of(position_of(steps, at + 1) - 1, pitch) * pitch
        if (byte_of(steps, at) != 0) & (last_row_start >= position_of(steps, at)):
            return True
    return False


@helper
def unfilter_steps(steps: np.ndarray, count: int, pitch: int, out: np.ndarray) -> int:
    """Fill `out` with the rows as they would be without filters, and return its count. A pixel has at most a byte."""
    size, at, above, filled, left = position_of(steps, count), 0, 0, 1, 0
    out[0] = 0
    for row in range(0, size, pitch):
        while position_of(steps, at + 1) <= row:
            at += 1
        method, filled = byte_of(steps, at), add_step(out, filled, row, 0, left)
        position, left, corner = row + 1, 0, 0
        while position < row + pitch:
            if method > PAETH or filled + 3 > len(out):
                return NO_STEPS
            out[np.uint64(filled)] = _NEVER
            at += position_of(steps, at + 1) <= position
            while position_of(out, above + 1) <= position - pitch:
                above += 1
            residual, up = byte_of(steps, at), byte_of(out, above)
            stop = min(position_of(steps, at + 1), position_of(out, above + 1) + pitch, row + pitch)
            byte = residual + predicted(method, left, up, corner) & 255
            filled, left, corner = add_step(out, filled, position, byte, left), byte, up
            # If the next byte is the same, so are all until the residual or the row above changes.
            position = stop if residual + predicted(method, byte, up, up) & 255 == byte else position + 1
    out[filled] = size << 8
    return filled


@helper
def widen_steps(steps: np.ndarray, count: int, pitch: int, width: int, depth: int, out: np.ndarray) -> int:
    """Fill `out` with unfiltered rows of 1, 2 or 4 bits a pixel as rows of a byte a pixel, and return its count."""
    highest, per_byte, filled, previous = (1 << depth) - 1, 8 // depth, 1, 0
    out[0], in_every_pixel = 0, 255 // highest
    for at in range(count):
        start, stop, byte = position_of(steps, at), position_of(steps, at + 1), byte_of(steps, at)
        y, is_flat = _row_of(start, pitch), byte == (byte & highest) * in_every_pixel
        row = y * (width + 1) + 1
        for column in range(start - y * pitch - 1, (start + 1 if is_flat else stop) - y * pitch - 1):
            if filled + per_byte + 1 > len(out):
                return NO_STEPS
            for place in range(1 if is_flat else per_byte):
                x = max(column * per_byte + place, -1)
                pixel = byte >> (8 - depth * (place + 1)) & highest if x < width else 0
                filled, previous = add_step(out, filled, row + min(x, width), pixel, previous), pixel
    out[filled] = position_of(steps, count) // pitch * (width + 1) << 8
    return filled


@helper
def add_runs_of_steps(steps: np.ndarray, count: int, width: int, runs: np.ndarray, filled: int) -> int:
    """Append the runs of unfiltered rows of a byte a pixel, and return their new count. There is room for `count`."""
    for at in range(count):
        start = position_of(steps, at)
        y = _row_of(start, width + 1)
        row = y * (width + 1) + 1
        filled = add_run(runs, filled, y, start - row, position_of(steps, at + 1) - row, byte_of(steps, at))
    return filled
