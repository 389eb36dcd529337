"""Polygons that are painted over one another, with the pixels that OpenCV 4.8 gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ray_eval.masks.planes import blank_planes, runs_in
from ray_eval.masks.polygons import FAR, Polygons
from ray_eval.masks.runs import NO_RUNS, Masks

Shape = tuple[int, np.ndarray]  # its colour, and its points as rows of x and y


@dataclass(frozen=True)
class PaintedPolygons(Polygons):
    """A mask is where one `colour` shows, once the shapes are painted from the most pixels to the fewest.

    Of two with as many pixels, the earlier is on top.
    """

    colour: int = 1

    def drawn(self) -> Masks:
        runs = [self._runs(_shapes_in(record)) for record in self.records]
        return Masks.of(runs, [(self.height, self.width)] * len(runs))

    def _runs(self, shapes: list[Shape]) -> np.ndarray:
        from ray_eval.masks.kernels.opencv_polygons import draw

        colours = {colour for colour, _ in shapes}
        if self.colour not in colours:
            return NO_RUNS
        shown, other, flips = blank_planes(3, self.height, self.width)

        def area(shape: Shape) -> int:
            other.fill(0)
            return draw(shape[1], self.width, other, flips)

        for colour, points in reversed(sorted(shapes, key=area) if len(colours) > 1 else shapes):
            if colour == self.colour:
                draw(points, self.width, shown, flips)
            else:
                area((colour, points))
                shown &= np.invert(other, out=other)
        return runs_in(shown, 0, self.height)


def record(colour: int, points: Sequence[Any]) -> bytes:
    """Return a shape as bytes, with its coordinates cut toward zero. A mask's record is those of its shapes.

    Raise ValueError if the points are not pairs of numbers.
    """
    try:
        coordinates = np.array(points)
    except ValueError:
        coordinates = np.array(None)
    if points and (coordinates.shape[1:] != (2,) or coordinates.dtype.kind not in "if"):
        raise ValueError("a point is not [x, y]")
    if not -FAR <= coordinates.min(initial=0) <= coordinates.max(initial=0) <= FAR:
        raise ValueError(f"a coordinate is not a number from -{FAR} to {FAR}")
    return np.array([colour, len(points)], np.int64).tobytes() + coordinates.astype(np.int64).tobytes()


def _shapes_in(record: bytes) -> list[Shape]:
    rows, shapes, at = np.frombuffer(record, np.int64).reshape(-1, 2), [], 0
    while at < len(rows):
        colour, count = rows[at].tolist()
        shapes.append((colour, rows[at + 1 : at + 1 + count]))
        at += 1 + count
    return shapes
