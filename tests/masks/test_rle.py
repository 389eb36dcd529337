import numpy as np
import pytest
from support.drawing import random_ids
from support.plain_decoders import rle_lengths, rle_pixels, rle_string

from ray_eval.masks.limits import MAX_SIDE
from ray_eval.masks.rle import claimed_size, decode_records, record
from ray_eval.masks.runs import runs_of


def decode(*values):
    return decode_records([record(value) for value in values])


@pytest.mark.parametrize("as_counts", [list, rle_string])
@pytest.mark.parametrize("width", [1, 2, 63, 64, 65, 127, 128, 129, 400])
def test_masks_equal_a_plain_decoders(width, as_counts):
    rng = np.random.default_rng(width)
    masks = [random_ids(rng, height, width, 1) for height in rng.choice([1, 2, 31, 120], 30).tolist()]
    values = [{"size": list(mask.shape), "counts": as_counts(rle_lengths(mask))} for mask in masks]
    decoded = decode(*values)
    assert not decoded.faults
    assert decoded.masks.sizes.tolist() == [value["size"] for value in values]
    for index, (mask, value) in enumerate(zip(masks, values, strict=True)):
        np.testing.assert_array_equal(rle_pixels(value), mask)
        np.testing.assert_array_equal(decoded.masks[index], runs_of(mask))


def test_a_string_worked_by_hand():
    """40 is 8 + 32 with a mark that more follows, then 1. The fourth length is the second plus -1, which is `O`."""
    assert rle_string([40, 3, 1, 2, 2]) == "X131O1"
    pixels = decode({"size": [4, 12], "counts": "X131O1"}).masks.pixels(0)
    assert np.argwhere(pixels).tolist() == [[0, 10], [0, 11], [1, 10], [1, 11], [2, 10]]


@pytest.mark.parametrize("counts", [[128, 0], [128, 0, 0], [0, 0, 128], [0, 128, 0, 0], [3, 0, 0, 2, 0, 5, 118, 0]])
def test_runs_of_no_length(counts):
    value = {"size": [2, 64], "counts": counts}
    np.testing.assert_array_equal(decode(value).masks.pixels(0), rle_pixels(value))


def test_a_checkerboard_outgrows_the_buffer():
    board = (np.indices((701, 700)).sum(0) % 2).astype(np.uint8)
    np.testing.assert_array_equal(decode({"size": [701, 700], "counts": rle_lengths(board)}).masks.pixels(0), board)


def test_the_last_pixel_of_the_largest_frame():
    value = {"size": [MAX_SIDE, MAX_SIDE], "counts": rle_string([MAX_SIDE**2 - 1, 1])}
    assert decode(value).masks[0].tolist() == [[MAX_SIDE - 1, MAX_SIDE - 1, MAX_SIDE, 1]]
    assert claimed_size(record(value)) == (MAX_SIDE, MAX_SIDE)


def test_null_is_an_empty_mask():
    decoded = decode_records([record(None), record(None, (3, 4))])
    assert (decoded.faults, len(decoded.masks.runs), decoded.masks.sizes.tolist()) == ({}, 0, [[0, 0], [3, 4]])


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("31", "not an object"),
        ({"size": [3, 5]}, "`counts` is missing"),
        ({"counts": [15]}, "`size` is missing"),
        *(
            ({"size": size, "counts": [1]}, "not [height, width]")
            for size in ([1], [0, 1], [1.5, 1], [True, True], "11")
        ),
        ({"size": [1, MAX_SIDE + 1], "counts": [MAX_SIDE + 1]}, "above the limit"),
        *(({"size": [3, 5], "counts": bad}, "whole numbers") for bad in (15, None, [7.5, 7.5], [14, True], [2**64])),
        *(({"size": [3, 5], "counts": bad}, "not a valid") for bad in ("? ", "_", "é", "\ud800", "o" * 20 + "0")),
        ({"size": [3, 5], "counts": [7, 7]}, "add up to 14, not to 5 x 3 = 15"),
        ({"size": [3, 5], "counts": "88"}, "add up to 16"),
        ({"size": [3, 5], "counts": ""}, "add up to 0"),
        ({"size": [3, 5], "counts": [2**61] * 8 + [15]}, f"add up to {2**64 + 15}"),
        ({"size": [3, 5], "counts": [10, -1, 6]}, "negative length"),
    ],
    ids=ascii,
)
def test_a_fault_gets_its_cause_and_spares_the_batch(value, cause):
    sound = {"size": [1, 3], "counts": [1, 2]}
    decoded = decode(sound, value, sound)
    assert list(decoded.faults) == [1]
    assert cause in decoded.faults[1].detail
    assert [decoded.masks[index].tolist() for index in range(3)] == [[[0, 1, 3, 1]], [], [[0, 1, 3, 1]]]
