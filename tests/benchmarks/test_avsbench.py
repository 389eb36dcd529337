import numpy as np
import pytest
from support import avsbench, cases, oracle
from support.scoring import has, strips

NAME = "-x7_12_3"
TRUE = strips("11..", "11..", ".11.", "....", "..11") > 0
GUESS = strips("11..", "1...", ".11.", "1...", "..11") > 0


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("setting", ["s4", "ms3"])
def test_files_may_be_numbered_from_0_or_from_1(setting, first, score, truth, pred):
    """The empty frame scores its share of background in J, 3/4, and is left out of F. Half a mask has F = 13/16."""
    avsbench.write_truth(truth, {NAME: TRUE}, setting=setting)
    avsbench.dump(pred, {NAME: GUESS}, first, setting)
    result = score(f"avsbench-{setting}")
    has(result["all"], {"J_official": (3.5 + 0.75) / 5, "F_official": (3 + 13 / 16) / 4, "J": 3.5 / 5})
    assert list(result.tracks) == [f"{NAME}/1"] and not result.warnings


def test_rows_are_pooled_in_fours_in_the_order_of_the_index(score, truth, pred):
    tracks = cases.build("avsbench-s4", truth, pred, ["kite", "bear", "pigs"], seed=2)
    frames = [frame for masks in tracks.values() for frame in zip(*masks, strict=True)]
    # The oracle takes rows of ten frames, so each frame is given twice, which changes no mean.
    rows = [[side.repeat(2, 0) for side in masks] for masks in tracks.values()]
    expected, result = oracle.ref_avs_scores(rows), score("avsbench-s4")
    assert list(result.tracks) == list(tracks) and not all(true.any() for true, _ in frames)
    has(result["all"], {name: expected[name] for name in ("J_official", "F_official")})
    has(result["all"], {"F_single": np.mean([oracle.ref_avs_scores([row])["F_official"] for row in rows])})


@pytest.mark.parametrize(
    ("masks", "missing", "saying"),
    [
        ([*GUESS, GUESS[0]], "error", "numbered from 0 or from 1"),
        ([None, *GUESS[1:]], "zero", "numbered from 0 or from 1"),
        ([*GUESS[:2], None, *GUESS[3:]], "error", f"{NAME}_2.png"),
    ],
)
def test_a_numbering_in_doubt_is_never_guessed(masks, missing, saying, refused, truth, pred):
    avsbench.write_truth(truth, {NAME: TRUE})
    avsbench.dump(pred, {NAME: masks}, 0)
    refused("avsbench-ms3", missing=missing, saying=[NAME, saying])


def test_a_missing_frame_is_the_one_that_its_number_stands_for(score, truth, pred):
    avsbench.write_truth(truth, {NAME: TRUE})
    avsbench.dump(pred, {NAME: [*TRUE[:4], None]}, 0)
    frames = score("avsbench-ms3", missing="zero").run.frames.to_pydict()
    assert dict(zip(frames["frame"], frames["J_official"], strict=True)) == {f"{NAME}_{t}": t < 5 for t in range(1, 6)}


def test_first_frames_alone_cannot_be_scored(refused, truth, pred):
    avsbench.write_truth(truth, {NAME: TRUE[:1]}, setting="s4", split="train")
    avsbench.dump(pred, {NAME: GUESS}, 0, "s4")
    assert "--split train" not in refused("avsbench-s4", split="train", saying=["first frames only"])


def test_a_row_without_its_category_is_refused(refused, truth, pred):
    index = avsbench.write_truth(truth, {NAME: TRUE}, setting="s4")
    index.write_text(index.read_text().replace(avsbench.CATEGORY, ""))
    refused("avsbench-s4", saying=["s4_meta_data.csv, line 2", "category is empty"])


def test_a_misspelt_split_does_not_drop_its_row(refused, truth, pred):
    cases.build("avsbench-s4", truth, pred)
    [index] = truth.rglob("*.csv")
    index.write_text(index.read_text().replace("test", "test.", 1))
    refused("avsbench-s4", saying=[f"{index}, line", "'test.'"])
