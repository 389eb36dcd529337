import cv2
import numpy as np
import pytest
from PIL import Image
from support.drawing import random_ids

from ray_eval.masks.resize import resize_nearest, shrink_bilinear
from ray_eval.masks.runs import Masks, runs_of

SIZES = [(720, 1280), (1080, 1920), (512, 512), (256, 256), (256, 300), (257, 255), (100, 37), (1, 1), (768, 512)]


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_shrinking_keeps_the_pixels_that_opencv_keeps(size):
    rng = np.random.default_rng(size)
    shapes = random_ids(rng, *size, 3).astype(np.uint8)
    speckle = (rng.random(size) < 0.3).astype(np.uint8)
    levels = [
        shapes,
        (shapes > 0) * np.uint8(255),
        speckle,
        speckle * np.uint8(255),
        rng.integers(0, 3, size, np.uint8),
    ]
    shrunk = shrink_bilinear(Masks.of([*map(runs_of, levels)], [size] * len(levels)), np.ones(len(levels), bool), 256)
    for index, mask in enumerate(levels):
        np.testing.assert_array_equal(shrunk.pixels(index), cv2.resize(mask, (256, 256)) > 0)


@pytest.mark.parametrize("seed", range(20))
def test_nearest_keeps_the_pixels_that_pillow_keeps(seed):
    rng = np.random.default_rng(seed)
    old, new = (rng.choice([1, 2, 3, 7, 60, 359, 360, 480, 720, 854], (3, 2)).repeat(2, 0) for _ in range(2))
    images = [(rng.integers(0, 3, size) * (at % 3 > 0)).astype(np.uint8) for at, size in enumerate(old)]
    resized = resize_nearest(Masks.of([*map(runs_of, images)], old), new)
    for index, (image, (height, width)) in enumerate(zip(images, new.tolist(), strict=True)):
        expected = Image.fromarray(image).resize((width, height), Image.Resampling.NEAREST)
        np.testing.assert_array_equal(resized.pixels(index), expected)
