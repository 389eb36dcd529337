"""Polygons to masks, by Pillow's rule: PhraseCut's scores depend on its choice of edge pixels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ray_eval.masks.decoded import INDICES, Decoded
from ray_eval.masks.runs import NO_RUNS, Masks, Y, runs_of

FAR = 1 << 20  # the limit for a coordinate


@dataclass(frozen=True)
class Polygons:
    """Masks that an index holds as polygons: one `record` per frame. Other rules of drawing derive from it."""

    height: int
    width: int
    records: tuple[bytes, ...]

    def take(self, frames: slice | list[int]) -> "Polygons":
        chosen = self.records[frames] if isinstance(frames, slice) else tuple(self.records[at] for at in frames)
        return replace(self, records=chosen)

    def fingerprint(self) -> bytes:
        return repr(self).encode()

    def drawn(self) -> Masks:
        return draw(self.records, self.height, self.width)

    def decode(self) -> Decoded:
        masks = self.drawn()
        return Decoded(masks, np.full(len(masks), INDICES), np.ones(len(masks), np.int64), {})


def record(polygons: Iterable[Sequence[Sequence[float]]]) -> bytes:
    """Return the polygons as bytes: each one's number of points, then its coordinates cut toward zero.

    Raise ValueError if they are not lists of points.
    """
    numbers = []
    try:
        for polygon in polygons:
            if len(polygon) >= 2:
                numbers += [len(polygon), *(int(value) for x, y in polygon for value in (x, y))]
    except (TypeError, ValueError, OverflowError):
        raise ValueError("a polygon is not a list of points, each two finite numbers") from None
    if numbers and max(max(numbers), -min(numbers)) > FAR:
        raise ValueError("a point lies far outside any image")
    return np.array(numbers, "<i4").tobytes()


def draw(records: Sequence[bytes], height: int, width: int) -> Masks:
    """Return one mask for each record: the union of its polygons."""
    from ray_eval.masks.kernels.pillow_fill import fill

    canvas, masks = np.zeros((height, width), np.uint8), []
    for one in records:
        polygons = _polygons_of(one)
        for points in polygons:
            fill(np.hstack([points, np.roll(points, -1, 0)]), np.empty(2 * len(points), np.float32), canvas)
        ys = np.concatenate([points[:, 1] for points in polygons] or [np.zeros(1, np.int64)])
        top, bottom = max(int(ys.min()), 0), max(int(ys.max()) + 1, 0)
        runs = runs_of(canvas[top:bottom]) if top < min(bottom, height) else NO_RUNS.copy()
        runs[:, Y] += top
        canvas[top:bottom] = 0
        masks.append(runs)
    return Masks.of(masks, [(height, width)] * len(records))


def _polygons_of(record: bytes) -> list[np.ndarray]:
    """Return each polygon as rows of x and y."""
    numbers, polygons, at = np.frombuffer(record, "<i4").astype(np.int64), [], 0
    while at < len(numbers):
        end = at + 1 + 2 * numbers[at]
        polygons.append(numbers[at + 1 : end].reshape(-1, 2))
        at = end
    return polygons
