"""RLE against RLE, held to plain NumPy. test_fuzz.py adds damaged text, under bounds checks."""

import json

import numpy as np
import pytest
from support import datasets, plain_decoders
from support.drawing import as_masks, near, random_ids
from support.flat_runs import assert_flat_runs

from ray_eval.masks.flat_runs import FlatRuns
from ray_eval.masks.limits import MAX_SIDE
from ray_eval.masks.rle_track import PlainList


def flat(masks):
    return FlatRuns.of_text(json.dumps([*map(datasets.rle, masks)]).encode(), len(masks), masks.shape[1:])


@pytest.mark.parametrize("size", [(1, 1), (1, 70), (49, 1), (49, 65), (120, 90)])
def test_areas_boxes_overlaps_and_unions_are_those_of_the_pixels(size):
    rng = np.random.default_rng(size)
    drawn = [random_ids(rng, *size, 1) for _ in range(8)]
    empty, full, noise = np.zeros(size), np.ones(size), rng.random(size) < 0.5
    ours = np.array([*drawn, empty, full, full, noise, noise], bool)
    theirs = np.array([*(near(rng, ids, 3) for ids in drawn), full, noise, empty, ~noise, noise], bool)
    assert_flat_runs(flat(ours), ours)
    assert_flat_runs(flat(ours).union(flat(theirs)), ours | theirs)
    assert_flat_runs(FlatRuns.of_rows([as_masks(ours[:5]), as_masks(ours[5:])], size), ours)
    assert flat(ours).common_areas(flat(theirs)).tolist() == (ours & theirs).sum((1, 2)).tolist()


@pytest.mark.parametrize("height", [MAX_SIDE, MAX_SIDE - 1, 49])
@pytest.mark.parametrize("spelt", [list, plain_decoders.rle_string])
def test_the_last_column_of_the_largest_frame_is_exact(height, spelt):
    size, before = (height, MAX_SIDE), height * (MAX_SIDE - 1)
    masks = [{"size": size, "counts": spelt(counts)} for counts in ([before, 1, height - 1], [before - 1, 1, height])]
    track = FlatRuns.of_text(json.dumps(masks).encode(), 2, size)
    assert track.boxes.tolist() == [[MAX_SIDE - 1, 0, MAX_SIDE, 1], [MAX_SIDE - 2, height - 1, MAX_SIDE - 1, height]]


@pytest.mark.parametrize(
    "mask",
    [
        '{"size": [2, 2], "counts": [01, 3]}',
        '{"size": [2, 2], "counts": [1, 3,]}',
        '{"size": [2, 2], "counts": [1.0, 3]}',
        '{"size": [2, 2], "counts": "1\\3"}',
        '{"size": [2, 2], "counts": "1\n3"}',
        '{"size": [2, 2], "size": [2, 2]}',
        '{"counts": "13", "counts": "13"}',
        '{"size": [2, 2], "counts": "13", "area": 3}',
        '{"size": [0, 2], "counts": "0"}',
        '{"size": [16385, 2], "counts": "0"}',
        '{"size": [1, 1], "counts": "%s"}' % ("0" * 65_539),
        '{"size": [2, 2], "counts": "13"}, {"size": [1, 4], "counts": "13"}',
        "nul",
        "null,",
        "",
    ],
    ids=lambda mask: mask[:50],
)
def test_what_is_not_plain_is_left_to_the_parser(mask):
    assert PlainList.starting(b'[{"size": [2, 2], "counts": "13"}]').size == (2, 2)
    assert PlainList.starting(f"[{mask}]".encode()) is None
