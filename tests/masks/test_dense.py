"""Speckled masks are kept as pixels, and must behave exactly as their runs would."""

import numpy as np
import pytest
from support import oracle
from support.drawing import as_masks, random_ids
from support.png_writer import FILTERS, write_png

from ray_eval.counting import Disk, count
from ray_eval.masks.dense import DenseMasks
from ray_eval.masks.png import decode_pngs


def speckle(seed, height=200, width=333):
    """Three frames: speckle of three ids, of one in a corner, and nothing."""
    images = np.random.default_rng(seed).integers(4, size=(3, height, width), dtype=np.uint8)
    images[1] = np.where((images[1] == 2) & (np.arange(width) > 70) & (np.arange(height) < 90)[:, None], 2, 0)
    images[2] = 0
    return images


def dense(images):
    masks = decode_pngs([write_png(image, filters=FILTERS) for image in images]).masks
    assert isinstance(masks, DenseMasks)
    return masks


def test_they_answer_from_their_pixels():
    masks, plain = dense(speckle(0)), as_masks(speckle(0))
    np.testing.assert_array_equal(masks.summary(), plain.summary())
    assert masks.values() == plain.values() == [1, 2, 3]
    assert [runs.tolist() for runs in masks.each()] == [runs.tolist() for runs in plain.each()]
    assert len(masks.block)


@pytest.mark.parametrize("value", [1, 255, 300])
def test_filling(value):
    masks = dense(speckle(0))
    masks.fill(value)
    np.testing.assert_array_equal([masks.pixels(index) for index in range(3)], (speckle(0) > 0) * value)


def test_a_change_to_their_runs_is_not_hidden_by_the_pixels():
    masks = dense(speckle(0))
    masks[1][:, 3] = 7
    assert masks.values() == [1, 2, 3, 7]


@pytest.mark.parametrize("disk", Disk)
@pytest.mark.parametrize("width", [320, 333])
def test_counts_on_either_side(disk, width):
    rng, pairs = np.random.default_rng(1), np.array([[1, 1], [2, 3], [2, 2], [4, 300]])
    noisy, other = speckle(2, width=width), speckle(3, width=width)
    smooth = [random_ids(rng, 200, width) for _ in range(3)]
    for truth, pred in ((noisy, other), (noisy, smooth), (smooth, noisy)):
        sides = [as_masks(side) if side is smooth else dense(side) for side in (truth, pred)]
        rules = disk is Disk.MOSE, disk is not Disk.NONE
        expected = [
            [oracle.counts(g == a, p.astype(int) == b, *rules) for a, b in pairs]
            for g, p in zip(truth, pred, strict=True)
        ]
        np.testing.assert_array_equal(count(*sides, pairs, disk), expected)


def test_a_damaged_file_among_them_fails_alone():
    files = [write_png(image) for image in [*speckle(0), *speckle(1)]]
    decoded = decode_pngs([*files[:4], files[4][:-20], files[5]])
    assert list(decoded.faults) == [4]
    np.testing.assert_array_equal(decoded.masks.pixels(3), speckle(1)[0])
