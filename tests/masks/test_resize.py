import cv2
import numpy as np
import pytest
from support.drawing import random_ids

from ray_eval.masks.resize import shrink_bilinear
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
