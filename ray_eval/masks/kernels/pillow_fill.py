"""Which pixels Pillow fills for a polygon, from 11.2 on.

Older releases choose other pixels at corners, so the rule is restated here, with its 32-bit floats: a score must not
depend on the Pillow that a training environment happens to hold.
"""

import numpy as np

from ray_eval.compiling.native import helper, kernel

# The columns of an edge: the point that it leaves, and the one that it reaches.
_X0, _Y0, _X1, _Y1 = range(4)
_HALF, _ONE = np.float32(0.5), np.float32(1)


@kernel
def fill(edges: np.ndarray, crossings: np.ndarray, canvas: np.ndarray) -> None:
    """Set the polygon's pixels in `canvas` to 1. `crossings` is room for two numbers an edge."""
    top, bottom = len(canvas), 0
    for edge in edges:
        top, bottom = min(top, edge[_Y0]), max(bottom, edge[_Y0])
        if edge[_Y0] == edge[_Y1] and 0 <= edge[_Y0] < len(canvas):
            _paint(canvas[edge[_Y0]], min(edge[_X0], edge[_X1]), max(edge[_X0], edge[_X1]))
    for y in range(max(top, 0), min(bottom + 1, len(canvas))):
        count = 0
        for index in range(len(edges)):
            edge = edges[index]
            if edge[_Y0] == edge[_Y1] or not _reaches(edge, y):
                continue
            if y == max(edge[_Y0], edge[_Y1]) and y < bottom:
                # Counted twice, an edge's lower end leaves the rest of the row inside or outside as it was.
                count = _insert(crossings, count, _x_at(edge, y))
                count = _insert(crossings, count, _x_at(edge, y))
            else:
                count = _insert(crossings, count, _crossing(edges, index, y))
        for at in range(1, count, 2):
            _paint(canvas[y], int(crossings[at - 1] + _HALF), _last_pixel(crossings[at]))


@helper
def _reaches(edge: np.ndarray, y: int) -> bool:
    return min(edge[_Y0], edge[_Y1]) <= y <= max(edge[_Y0], edge[_Y1])


@helper
def _slants_from(edge: np.ndarray, y: int) -> bool:
    """Return whether the edge has an end in the row, and is neither level nor upright."""
    return (edge[_Y0] == y) != (edge[_Y1] == y) and edge[_X0] != edge[_X1]


@helper
def _x_at(edge: np.ndarray, y: int) -> np.float32:
    slope = np.float32(edge[_X1] - edge[_X0]) / np.float32(edge[_Y1] - edge[_Y0])
    return np.float32(y - edge[_Y0]) * slope + np.float32(edge[_X0])


@helper
def _crossing(edges: np.ndarray, index: int, y: int) -> np.float32:
    """Return where an edge crosses a row.

    Where it makes a sharp tip with an earlier edge, the tip is drawn out to touch the pixels of the row beside it.
    """
    edge = edges[index]
    x = _x_at(edge, y)
    if not _slants_from(edge, y):
        return x
    beside = y - 1 if y == max(edge[_Y0], edge[_Y1]) else y + 1
    for other in edges[:index]:
        if _slants_from(other, y) and _reaches(other, beside) and _nearest(_x_at(other, y)) == _nearest(x):
            first, second = _x_at(edge, beside), _x_at(other, beside)
            if x > max(first, second) + _ONE:
                return np.float32(_nearest(max(first, second)) + 1)
            if x < min(first, second) - _ONE:
                return np.float32(_nearest(min(first, second)) - 1)
            break
    return x


@helper
def _insert(ordered: np.ndarray, count: int, x: np.float32) -> int:
    """Put `x` in its place among the first `count` numbers, and return their new count."""
    at = count
    while at and ordered[at - 1] > x:
        ordered[at] = ordered[at - 1]
        at -= 1
    ordered[at] = x
    return count + 1


@helper
def _nearest(x: np.float32) -> int:
    """Return the nearest whole number, with halves away from zero."""
    return int(np.copysign(abs(np.float64(x)) + 0.5, x))


@helper
def _last_pixel(x: np.float32) -> int:
    """Return the nearest whole number, with halves toward zero."""
    return int(np.ceil(x - _HALF)) if x >= 0 else int(np.floor(np.float64(x) + 0.5))


@helper
def _paint(row: np.ndarray, first: int, last: int) -> None:
    for x in range(max(first, 0), min(last + 1, len(row))):
        row[x] = 1
