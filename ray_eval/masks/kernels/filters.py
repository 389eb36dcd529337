"""PNG's filters, which store each byte as its difference from what its neighbours predict."""

import numpy as np

from ray_eval.compiling.native import add_blocks, differing, helper, load_word, store_word, trailing_zeros

NONE, SUB, UP, AVERAGE, PAETH = range(5)


@helper
def predicted(method: int, left: int, up: int, corner: int) -> int:
    """Return the byte that a filter expects from these neighbours. Average's number has Sub's bit and Up's."""
    if method == PAETH:
        return _paeth(left, up, corner)
    return ((left if method & 1 else 0) + (up if method & 2 else 0)) >> (method == AVERAGE)


@helper
def undo_average(data: np.ndarray, out: int, row: int, above: int, length: int, step: int) -> None:
    for x in range(length):
        left = np.int64(data[out + x - step]) if x >= step else 0
        data[out + x] = data[row + x] + ((left + np.int64(data[above + x])) >> 1)


@helper
def undo_paeth(data: np.ndarray, out: int, row: int, above: int, zeros: int, length: int, step: int) -> None:
    """Unfilter a row to `out`. Most residuals are zero, where Paeth only copies from above or repeats the left."""
    for x in range(step):
        data[out + x] = data[row + x] + data[above + x]
    x, pixel = step, np.uint64(-1) >> np.uint64(64 - 8 * step)
    while x < length:
        quiet = trailing_zeros(differing(data, row + x, zeros))
        if quiet >= 8:
            left = load_word(data, out + x - step) & pixel
            if left == load_word(data, above + x - step) & pixel:
                add_blocks(data, out + x, row + x, above + x)
                while quiet == 64 and x + 64 < length:
                    x += 64
                    quiet = trailing_zeros(differing(data, row + x, zeros))
                    add_blocks(data, out + x, row + x, above + x)
                x += quiet
                continue
            flat = min(quiet, trailing_zeros(differing(data, above + x, above + x - step)))
            if flat:
                _repeat(data, out + x, left, step, flat)
                x += flat
                continue
        # Past the next residual; or, where they are dense, a stretch long enough to repay the look.
        stop = min(x + (1 if quiet >= 8 else quiet + 1 if load_word(data, row + x + quiet + 1) == 0 else 16), length)
        for at in range(x, stop):
            data[np.uint64(out + at)] = data[np.uint64(row + at)] + _paeth(
                np.int64(data[np.uint64(out + at - step)]),
                np.int64(data[np.uint64(above + at)]),
                np.int64(data[np.uint64(above + at - step)]),
            )
        x = stop


@helper
def _repeat(data: np.ndarray, at: int, pixel: np.uint64, step: int, length: int) -> None:
    bits = 8 * step
    while bits < 64:
        pixel |= pixel << np.uint64(bits)
        bits *= 2
    for x in range(0, length, 6 if step == 3 else 8):
        store_word(data, at + x, pixel)


@helper
def _paeth(left: int, up: int, corner: int) -> int:
    from_left, from_up, from_corner = abs(up - corner), abs(left - corner), abs(left + up - 2 * corner)
    nearer = up if from_up <= from_corner else corner
    return left if from_left <= min(from_up, from_corner) else nearer
