"""A polygon as OpenCV 4.8 and 4.10 draw it with `polylines` and `fillPoly` together. Later releases differ."""

import numpy as np

from ray_eval.compiling.native import helper, kernel, popcount
from ray_eval.masks.kernels.planes import bit_of

_SHIFT = 16  # crossings are in 65536ths of a pixel


@kernel
def draw(points: np.ndarray, width: int, plane: np.ndarray, flips: np.ndarray) -> int:
    """Add the polygon to `plane`, and return the pixels that the plane then has in the polygon's rows.

    `points` are rows of x and y. `flips` is blank before and after. Both planes have more than `width` bits a row.
    """
    height, top, bottom = len(plane), len(plane), 0
    for index in range(len(points)):
        ax, ay, bx, by = points[index - 1, 0], points[index - 1, 1], points[index, 0], points[index, 1]
        top, bottom = min(top, max(by, 0)), max(bottom, min(by + 1, height))
        has_line, cx, cy, dx, dy = _clipped(ax, ay, bx, by, width - 1, height - 1)
        if has_line:
            _line(cx, cy, dx, dy, plane)
        is_inside = min(ax, ay, bx, by) >= 0 and max(ax, bx) < width and max(ay, by) < height
        if cy == dy:
            cx, cy, dx, dy = ax, ay, bx, by
        if ay != by:
            slope = _cut((dx - cx) << _SHIFT, dy - cy)
            x, y = (cx, cy) if ay < by else (dx, dy)
            x = (x << _SHIFT) + (1 << _SHIFT - 1 if is_inside else 0)
            for row in range(max(min(ay, by), 0), min(max(ay, by), height)):
                _cross(row, x + (row - y) * slope >> _SHIFT, width, plane, flips)
    area = 0
    for row in range(top, bottom):
        before = np.uint64(0)
        for word in range(plane.shape[1]):
            inside = flips[row, word]
            for shift in (1, 2, 4, 8, 16, 32):
                inside ^= inside << np.uint64(shift)
            inside ^= before
            before = np.uint64(0) - (inside >> np.uint64(63))
            plane[row, word] |= inside
            flips[row, word] = 0
            area += popcount(plane[row, word])
    return area


@helper
def _cross(row: int, column: int, width: int, plane: np.ndarray, flips: np.ndarray) -> None:
    """A pair of crossings fills both its ends, and all that has an odd number of them to its left."""
    within = min(max(column, 0), width)
    flips[row, within >> 6] ^= bit_of(within)
    if 0 <= column < width:
        plane[row, column >> 6] |= bit_of(column)


@helper
def _cut(dividend: int, divisor: int) -> int:
    """Return the quotient, cut toward zero."""
    quotient = abs(dividend) // abs(divisor)
    return quotient if (dividend < 0) == (divisor < 0) else -quotient


@helper
def _clipped(ax: int, ay: int, bx: int, by: int, right: int, bottom: int) -> tuple[bool, int, int, int, int]:
    """Return whether the edge has a line, and its ends as clipping leaves them."""
    if _are_beyond(ax, bx, right) or _are_beyond(ay, by, bottom):
        return False, ax, ay, bx, by
    ax, ay = _moved(ax, ay, bx, by, bottom)
    bx, by = _moved(bx, by, ax, ay, bottom)
    if _are_beyond(ax, bx, right):
        return False, ax, ay, bx, by
    ay, ax = _moved(ay, ax, by, bx, right)
    by, bx = _moved(by, bx, ay, ax, right)
    return True, ax, ay, bx, by


@helper
def _are_beyond(a: int, b: int, last: int) -> bool:
    return max(a, b) < 0 or min(a, b) > last


@helper
def _moved(x: int, y: int, other_x: int, other_y: int, last: int) -> tuple[int, int]:
    """Return the point, moved along its edge until y is from 0 to `last`."""
    within = min(max(y, 0), last)
    return (x, y) if within == y else (x + _cut((within - y) * (other_x - x), other_y - y), within)


@helper
def _line(ax: int, ay: int, bx: int, by: int, plane: np.ndarray) -> None:
    if ax > bx:
        ax, ay, bx, by = bx, by, ax, ay
    across, down, direction = bx - ax, abs(by - ay), 1 if by > ay else -1
    longer, shorter = max(across, down), min(across, down)
    aside, remainder = 0, longer - 1
    for step in range(longer + 1):
        x, y = (ax + step, ay + direction * aside) if across >= down else (ax + aside, ay + direction * step)
        plane[y, x >> 6] |= bit_of(x)
        remainder += 2 * shorter
        if remainder >= 2 * longer:
            aside, remainder = aside + 1, remainder - 2 * longer
