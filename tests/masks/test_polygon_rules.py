"""The compiled rules of pycocotools and OpenCV 4.8, against the former itself and a plain statement of each."""

import math

import numpy as np
import pytest
from pycocotools import mask as pycocotools
from support import polygon_rules

from ray_eval.masks import coco_polygons, opencv_polygons
from ray_eval.masks.coco_polygons import CocoPolygons
from ray_eval.masks.opencv_polygons import PaintedPolygons
from ray_eval.masks.polygons import FAR

SIZES, SPREADS = [(1, 1), (48, 64), (37, 130)], [0.6, 4, 30, 400]
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")  # within pycocotools


def random_points(rng, size, spread, fewest=3):
    """They cross each other and the borders. Whole numbers and tenths put many steps exactly on a tie."""
    points = rng.normal(rng.uniform(-0.1, 1.1, 2) * size[::-1], spread, (rng.integers(fewest, 9), 2))
    return points.round(rng.choice([0, 1, 2, 9]))


def by_pycocotools(polygon, height, width):
    return pycocotools.decode(pycocotools.frPyObjects([polygon], height, width))[..., 0]


@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("size", SIZES)
def test_coco_masks_equal_those_of_pycocotools_and_of_the_plain_rule(size, spread):
    rng = np.random.default_rng([*size, int(spread)])
    shapes = [[random_points(rng, size, spread).ravel().tolist() for _ in range(rng.integers(1, 4))] for _ in range(60)]
    records = tuple(map(coco_polygons.record, shapes))
    union, exactly_one = (CocoPolygons(*size, records, keeps_overlaps).drawn() for keeps_overlaps in (True, False))
    assert len(union.runs)
    for index, polygons in enumerate(shapes):
        np.testing.assert_array_equal(polygon_rules.coco(polygons[0], *size), by_pycocotools(polygons[0], *size))
        layers = sum(by_pycocotools(polygon, *size) for polygon in polygons)
        np.testing.assert_array_equal(union.pixels(index), layers > 0)
        np.testing.assert_array_equal(exactly_one.pixels(index), layers == 1)


def test_coco_points_are_scaled_before_they_are_filled():
    rng, (height, width) = np.random.default_rng(0), (427, 640)
    for points in (random_points(rng, (height, width), 90) for _ in range(20)):
        masks = CocoPolygons(height, width, (coco_polygons.record([points.ravel().tolist()]),)).drawn_at([(480, 480)])
        scaled = (points * (480 / width, 480 / height)).ravel().tolist()
        np.testing.assert_array_equal(masks.pixels(0), by_pycocotools(scaled, 480, 480))


def test_a_coco_rectangle_leaves_out_its_far_edges_and_two_points_cover_nothing():
    shapes = [[1, 1, 4, 1, 4, 3, 1, 3]], [[1, 1, 4, 1, 4, 3, 1, 3, 7]], [[0, 0, 7, 4], [2, 2], [3], []]
    masks = CocoPolygons(5, 8, tuple(map(coco_polygons.record, shapes))).drawn()
    assert masks[0].tolist() == masks[1].tolist() == [[1, 1, 4, 1], [2, 1, 4, 1]]
    assert not len(masks[2])


def test_far_coco_points_give_the_same_pixels():
    rng, size = np.random.default_rng(0), (20, 70)
    for _ in range(12):
        points = random_points(rng, size, 20)
        points[0] = rng.uniform(-1, 1, 2) * 30_000
        polygon = points.ravel().tolist()
        masks = CocoPolygons(*size, (coco_polygons.record([polygon]),)).drawn()
        np.testing.assert_array_equal(masks.pixels(0), by_pycocotools(polygon, *size))


def test_thousands_of_edges_at_the_limit_cost_no_more_than_the_image():
    """Walking them step by step, as pycocotools does, would take 10^11 steps."""
    square = [[-FAR, -FAR], [FAR, -FAR], [FAR, FAR], [-FAR, FAR]] * 2501
    assert CocoPolygons(3, 70, (coco_polygons.record([np.ravel(square).tolist()]),)).drawn().pixels(0).all()
    assert PaintedPolygons(3, 70, (opencv_polygons.record(1, square),)).drawn().pixels(0).all()


@pytest.mark.parametrize("spread", [*SPREADS, 200_000])
@pytest.mark.parametrize("size", SIZES)
def test_opencv_masks_equal_the_plain_rule(size, spread):
    rng, drawn = np.random.default_rng([*size, int(spread)]), 0
    for _ in range(30):
        shapes = [(rng.integers(1, 3), random_points(rng, size, spread, 1).tolist()) for _ in range(rng.integers(4))]
        record, expected = (
            b"".join(opencv_polygons.record(*shape) for shape in shapes),
            polygon_rules.painted(shapes, *size),
        )
        for colour in (1, 2):
            masks = PaintedPolygons(*size, (record,), colour).drawn()
            np.testing.assert_array_equal(masks.pixels(0), expected == colour)
            drawn += len(masks.runs)
    assert drawn


def test_an_opencv_triangle_includes_its_edges():
    masks = PaintedPolygons(5, 8, (opencv_polygons.record(1, [[1.9, 0.9], [5, 0], [1, 2]]),)).drawn()
    assert masks[0].tolist() == [[0, 1, 6, 1], [1, 1, 5, 1], [2, 1, 3, 1]]


@pytest.mark.parametrize("value", [None, "1", [1], math.nan, math.inf, -1e9, 10**400])
def test_a_bad_coordinate_is_refused(value):
    with pytest.raises(ValueError, match=r"number|point"):
        coco_polygons.record([[0, 0, 3, 0, value, 1]])
    with pytest.raises(ValueError, match=r"number|point"):
        opencv_polygons.record(1, [[0, 0], [3, 0], [value, 1]])
