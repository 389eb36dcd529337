import math

import numpy as np
import PIL
import pytest
from packaging.version import Version
from PIL import Image, ImageDraw

from ray_eval.masks.polygons import draw, record


def plain_drawing(polygons, height, width):
    """Each polygon on a full-size canvas of its own."""
    union = np.zeros((height, width), bool)
    for polygon in polygons:
        canvas = Image.new("L", (width, height))
        ImageDraw.Draw(canvas).polygon([(int(x), int(y)) for x, y in polygon], fill=1, outline=1)
        union |= np.asarray(canvas) > 0
    return union


@pytest.mark.skipif(Version(PIL.__version__) < Version("11.2"), reason="this Pillow has another rule for corners")
@pytest.mark.parametrize("spread", [0.6, 3, 25, 300, 100_000])
@pytest.mark.parametrize("size", [(1, 1), (48, 64), (97, 130)])
def test_masks_equal_a_plain_drawing(size, spread):
    """Points cross each other and the borders. The masks share a canvas, so anything left on it shows in the next."""
    rng = np.random.default_rng([*size, int(spread)])

    def polygon():
        return rng.normal(rng.uniform(-0.1, 1.1, 2) * size[::-1], spread, (rng.integers(2, 9), 2)).tolist()

    shapes = [[polygon() for _ in range(rng.integers(4))] for _ in range(80)]
    masks = draw([record(polygons) for polygons in shapes], *size)
    assert len(masks.runs)
    for index, polygons in enumerate(shapes):
        np.testing.assert_array_equal(masks.pixels(index), plain_drawing(polygons, *size))


def test_a_sharp_tip_is_drawn_as_by_todays_pillow_whichever_is_installed():
    """Pillow 10 draws one pixel in the last row, and 11.1 in the first too."""
    pixels = draw([record([[(4, 3), (11, 0), (7, 1)]])], 4, 12).pixels(0)
    assert ["".join(".#"[value] for value in row) for row in pixels] == [
        "..........##",
        ".......###..",
        "......#.....",
        "....##......",
    ]


def test_a_rectangle_includes_its_far_edges():
    masks = draw([record([[(1.9, 1.2), (4.9, 1.2), (4.9, 2.7), (1.9, 2.7)]])], 5, 8)
    assert masks[0].tolist() == [[1, 1, 5, 1], [2, 1, 5, 1]]


def test_fewer_than_two_points_draw_nothing():
    assert len(draw([record([[], [(2, 2)]])], 5, 5).runs) == 0


@pytest.mark.parametrize(
    "point", [(1,), (1, 2, 3), 7, None, (None, 1), ("x", 1), (math.nan, 1), (math.inf, 1), (1e9, 1)]
)
def test_a_bad_point_is_refused(point):
    with pytest.raises(ValueError, match="point"):
        record([[(0, 0), (3, 0), point]])
