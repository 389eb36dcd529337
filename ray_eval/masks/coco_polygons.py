"""COCO's polygons to masks, with the pixels that pycocotools gives."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ray_eval.masks.planes import blank_planes, runs_in
from ray_eval.masks.polygons import FAR, Polygons
from ray_eval.masks.runs import Masks


@dataclass(frozen=True)
class CocoPolygons(Polygons):
    """A mask is the union of its polygons; or without `keeps_overlaps`, the pixels that exactly one of them covers."""

    keeps_overlaps: bool = True

    def drawn(self) -> Masks:
        return self.drawn_at([(self.height, self.width)] * len(self.records))

    def drawn_at(self, sizes: Sequence[tuple[int, int]]) -> Masks:
        """Return each mask at its own size, to which its points are scaled. Equal ones are drawn once."""
        wanted = list(zip(self.records, sizes, strict=True))
        runs = {(record, size): self._runs(record, *size) for record, size in set(wanted)}
        return Masks.of([runs[one] for one in wanted], sizes)

    def _runs(self, record: bytes, height: int, width: int) -> np.ndarray:
        from ray_eval.masks.kernels.coco_polygons import fill

        planes, scales = blank_planes(3, height + 1, width), (width / self.width, height / self.height)
        top, bottom = fill(np.frombuffer(record), *scales, width, self.keeps_overlaps, planes)
        return runs_in(planes[0], top, bottom)


def record(polygons: Iterable[list[float]]) -> bytes:
    """Return the polygons as bytes: each one's number of points, then its coordinates. Records can be concatenated.

    An odd last number is dropped, as by pycocotools. Raise ValueError if they are not flat lists of numbers.
    """
    numbers = array("d")
    for polygon in polygons:
        try:
            coordinates = array("d")
            coordinates.fromlist(polygon)
        except (TypeError, OverflowError):
            raise ValueError("a polygon is not a flat list of numbers") from None
        if points := len(coordinates) // 2:
            if not np.abs(np.frombuffer(coordinates)).max() <= FAR:
                raise ValueError(f"a coordinate is not a number from -{FAR} to {FAR}")
            numbers.append(points)
            numbers += coordinates[: 2 * points]
    return numbers.tobytes()
