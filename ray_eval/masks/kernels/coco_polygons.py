"""Polygons filled as pycocotools fills them: by where their edges cross each column, on a grid five times finer.

pycocotools walks every step of an edge. Here only the steps that cross a column of the image are computed, so a far
point costs no more than a near one. Each product is rounded before it is added, as there: no fastmath.
"""

import numpy as np

from ray_eval.compiling.native import helper, kernel
from ray_eval.masks.kernels.planes import bit_of


@kernel
def fill(
    record: np.ndarray, x_scale: float, y_scale: float, width: int, keeps_overlaps: bool, planes: np.ndarray
) -> tuple[int, int]:
    """Draw the record's polygons on planes[0], and return the span of rows that they may cover.

    A record has each polygon's number of points, and then its coordinates. The three planes must be blank, and have
    one row more than the image.
    """
    covered, overlaps, flips = planes[0], planes[1], planes[2]
    height, words = flips.shape[0] - 1, flips.shape[1]
    top, bottom, at = height, 0, 0
    while at < len(record):
        end = at + 1 + 2 * int(record[at])
        first, last = height, 0
        ax, ay = _fine(record[end - 2] * x_scale), _fine(record[end - 1] * y_scale)
        for point in range(at + 1, end, 2):
            bx, by = _fine(record[point] * x_scale), _fine(record[point + 1] * y_scale)
            if abs(bx - ax) >= abs(by - ay):
                _flip_along_x(ax, ay, bx, by, width, flips)
            else:
                _flip_along_y(ax, ay, bx, by, width, flips)
            first, last = min(first, _row(by - 1, height)), max(last, _row(by + 1, height))
            ax, ay = bx, by
        for y in range(first, last):
            for word in range(words):
                inside = flips[y, word]
                flips[y + 1, word] ^= inside
                flips[y, word] = 0
                overlaps[y, word] |= covered[y, word] & inside
                covered[y, word] |= inside
        flips[last] = 0
        top, bottom, at = min(top, first), max(bottom, last), end
    if not keeps_overlaps:
        for y in range(top, bottom):
            for word in range(words):
                covered[y, word] &= ~overlaps[y, word]
    return top, bottom


@helper
def _fine(coordinate: float) -> int:
    return int(5 * coordinate + 0.5)


@helper
def _row(fine_y: int, height: int) -> int:
    """Return the first row that a crossing at this height flips."""
    return min(max((fine_y + 2) // 5, 0), height)


@helper
def _after(start: int, slope: float, steps: int) -> int:
    """Return the coordinate on an edge's shorter axis after so many steps along the longer."""
    return int(start + slope * steps + 0.5)


@helper
def _columns(ax: int, bx: int, width: int) -> range:
    """Return the columns c for which both 5c + 2 and 5c + 3 lie between the two ends."""
    return range(max((min(ax, bx) + 2) // 5, 0), min((max(ax, bx) + 2) // 5, width))


@helper
def _flip_along_x(ax: int, ay: int, bx: int, by: int, width: int, flips: np.ndarray) -> None:
    if ax > bx:
        ax, ay, bx, by = bx, by, ax, ay
    slope = (by - ay) / (bx - ax)
    for column in _columns(ax, bx, width):
        steps = 5 * column + 2 - ax
        y = min(_after(ay, slope, steps), _after(ay, slope, steps + 1))
        flips[_row(y, len(flips) - 1), column >> 6] ^= bit_of(column)


@helper
def _flip_along_y(ax: int, ay: int, bx: int, by: int, width: int, flips: np.ndarray) -> None:
    if ay > by:
        ax, ay, bx, by = bx, by, ax, ay
    slope = (bx - ax) / (by - ay)
    for column in _columns(ax, bx, width):
        # The last step on a's side of the column is estimated, and then found by the walk's own arithmetic.
        left, starts_left = 5 * column + 2, ax < bx
        steps = min(max(int((left + 0.5 - ax) / slope), 0), by - ay - 1)
        while steps > 0 and (_after(ax, slope, steps) <= left) != starts_left:
            steps -= 1
        while steps < by - ay - 1 and (_after(ax, slope, steps + 1) <= left) == starts_left:
            steps += 1
        flips[_row(ay + steps, len(flips) - 1), column >> 6] ^= bit_of(column)
