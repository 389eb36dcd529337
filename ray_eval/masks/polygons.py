"""Polygons to masks, by Pillow: PhraseCut's scores depend on its choice of edge pixels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ray_eval.masks.decoded import INDICES, Decoded
from ray_eval.masks.runs import NO_RUNS, START, STOP, Masks, Y, runs_of

FAR = 1 << 20  # the limit for a coordinate
_BAND = 1024  # rows copied out at once: Pillow takes a crop of over 89 million pixels for a decompression bomb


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
    from PIL import Image, ImageDraw

    canvas = Image.new("L", (width, height))
    pen, masks = ImageDraw.Draw(canvas), []
    for file in records:
        numbers, xs, ys, at = np.frombuffer(file, "<i4").tolist(), [], [], 0
        while at < len(numbers):
            points = numbers[at + 1 : at + 1 + 2 * numbers[at]]
            pen.polygon(points, fill=1, outline=1)
            xs += points[::2]
            ys += points[1::2]
            at += 1 + len(points)
        left, top = max(min(xs, default=width) - 2, 0), max(min(ys, default=height) - 2, 0)
        right, bottom = min(max(xs, default=0) + 3, width), min(max(ys, default=0) + 3, height)
        bands = []
        for row in range(top, bottom if left < right else top, _BAND):
            box = left, row, right, min(row + _BAND, bottom)
            runs = runs_of(np.asarray(canvas.crop(box)))
            runs[:, Y] += row
            runs[:, START : STOP + 1] += left
            canvas.paste(0, box)
            bands.append(runs)
        masks.append(np.concatenate(bands or [NO_RUNS]))
    return Masks.of(masks, [(height, width)] * len(records))
