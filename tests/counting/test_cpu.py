import itertools
import math

import numpy as np
import pytest
from support import oracle
from support.drawing import as_masks, near, random_ids

from ray_eval.counting import COLUMNS, Disk, Tolerance, count
from ray_eval.masks.runs import overlay, without

ALL_PAIRS = np.array(list(itertools.product([1, 2, 3], [1, 2, 4])))


def expected(truths, preds, pairs, tolerance):
    mose, boundaries = tolerance is Disk.MOSE, tolerance is not Disk.NONE
    frames = zip(truths, preds, strict=True)
    return [[oracle.counts(g == a, p == b, mose, boundaries) for a, b in pairs] for g, p in frames]


@pytest.mark.parametrize("tolerance", Disk)
@pytest.mark.parametrize("width", [1, 2, 63, 64, 65, 127, 128, 129, 191, 256, 321, 600])
def test_counts_equal_the_oracle(width, tolerance):
    rng = np.random.default_rng(width)
    heights = rng.choice([1, 2, 17, 64, 130, 300], 4).repeat(3)
    truths = [random_ids(rng, height, width) for height in heights]
    preds = [near(rng, ids, 4) if rng.random() < 0.6 else random_ids(rng, *ids.shape) for ids in truths]
    found = count(as_masks(truths), as_masks(preds), ALL_PAIRS, tolerance)
    np.testing.assert_array_equal(found, expected(truths, preds, ALL_PAIRS, tolerance))


@pytest.mark.parametrize("tolerance", [Disk.DAVIS, Disk.MOSE])
@pytest.mark.parametrize("size", [(480, 854), (480, 910), (600, 800), (720, 1280), (1080, 1920), (200, 8400)])
def test_each_disk_has_its_exact_shape(size, tolerance):
    """A dot against sparse noise probes the disk's rim; the block makes the object large."""
    rng = np.random.default_rng(size)
    radius = math.ceil(oracle.tolerance(size))
    truths, preds = np.zeros((2, 2, *size), np.uint8)
    truths[:, 100, 127], truths[1, :, -150:] = 1, 1
    preds[:, : 102 + radius, : 130 + radius] = rng.random((2, 102 + radius, 130 + radius)) < 0.3
    pairs = np.array([[1, 1]])
    found = count(as_masks(truths), as_masks(preds), pairs, tolerance)
    np.testing.assert_array_equal(found, expected(truths, preds, pairs, tolerance))


@pytest.mark.parametrize("disk", [Disk.DAVIS, Disk.MOSE])
@pytest.mark.parametrize("c", [0.01, 0.6, 1, 3, 70])
def test_any_tolerance_counts_as_the_oracle_does(c, disk, monkeypatch):
    monkeypatch.setattr(oracle, "tolerance", lambda shape: c)
    truths, preds = np.zeros((2, 1, 6, 700), np.uint8)
    truths[0, :, 320:330], preds[0] = 1, np.random.default_rng(0).random((6, 700)) < 0.1
    pairs = np.array([[1, 1]])
    found = count(as_masks(truths), as_masks(preds), pairs, disk, tolerance=Tolerance(c, in_pixels=True))
    np.testing.assert_array_equal(found, expected(truths, preds, pairs, disk))


def test_the_disk_at_480p_has_197_offsets():
    assert len(oracle.disks(np.zeros((480, 854), bool), mose=False)[0]) == 197


def test_overlapping_layers_count_as_their_union():
    rng = np.random.default_rng(0)
    first, second, preds = ([random_ids(rng, 90, 140, 1) for _ in range(20)] for _ in range(3))
    pairs = np.array([[1, 1]])
    found = count(overlay([as_masks(first), as_masks(second)]), as_masks(preds), pairs, Disk.DAVIS)
    np.testing.assert_array_equal(found, expected(np.bitwise_or(first, second), preds, pairs, Disk.DAVIS))


def test_void_is_cut_out_of_runs():
    rng = np.random.default_rng(1)
    ids, void = ([random_ids(rng, 40, 70) for _ in range(60)] for _ in range(2))
    cleared = without(as_masks(ids), as_masks(void))
    for index in range(60):
        np.testing.assert_array_equal(cleared.pixels(index), np.where(void[index], 0, ids[index]))


def test_ids_of_sixteen_bits():
    ids = np.zeros((1, 30, 30), np.uint16)
    ids[0, 3:9, 4:9] = 65535
    [[found]] = count(as_masks(ids), as_masks(ids), np.array([[65535, 65535]]), Disk.DAVIS)
    assert found[COLUMNS.index("intersection")] == 30
