"""OVIS. What it shares with YouTube-VIS is tested there."""

import zipfile

import numpy as np
import pytest
from support import cases, datasets, ovis
from support.ovis import NONE, SEVERE, SLIGHT
from support.scoring import has
from support.ytvis import Annotation, Case, Guess

from ray_eval import Evaluator
from ray_eval.errors import InputError


def bar(start, stop):
    """Five frames of 2 x 100 pixels, in which these columns are set."""
    masks = np.zeros((5, 2, 100), bool)
    masks[..., start:stop] = True
    return masks


FIRST, SECOND, ELSEWHERE = bar(0, 20), bar(40, 60), bar(80, 100)
ONE_HIT = Case([Annotation(31, FIRST)], [Guess(0.9, FIRST)])


def test_a_clear_and_a_hidden_track_score_as_by_hand(score, truth, pred):
    case = Case([Annotation(1, FIRST), Annotation(2, SECOND)], [Guess(0.9, FIRST), Guess(0.8, ELSEWHERE)])
    case.guesses.append(Guess(0.7, SECOND))
    ovis.write(case, {1: [NONE] * 5, 2: [SEVERE] * 5}, truth, pred)
    result = score("ovis")
    has(result["all"], {"AP": (51 + 50 * 2 / 3) / 101})
    has(result["occlusion_slight"], {"AP": 1, "AR1": 1})
    has(result["occlusion_moderate"], {"AP": None})
    # The clear track's prediction is dropped, and the stray one is false.
    has(result["occlusion_heavy"], {"AP": 0.5, "AR1": 0, "AR10": 1})


@pytest.mark.parametrize(
    ("entries", "subsets"),
    [
        ([NONE, NONE, NONE, SLIGHT, SLIGHT], ["slight"]),
        ([NONE, NONE, NONE, NONE, SEVERE], ["slight", "moderate"]),
        ([NONE, NONE, NONE, SLIGHT, SEVERE], ["moderate"]),
        ([SEVERE, None, NONE, SLIGHT, None], ["moderate", "heavy"]),
        ([None, None, None, NONE, SEVERE], ["heavy"]),
    ],
)
def test_occlusion_is_the_mean_of_the_upper_half_and_both_ends_count(entries, subsets, score, truth, pred):
    ovis.write(ONE_HIT, {31: entries}, truth, pred)
    assert score("ovis").column("subsets")["bear/31"] == ["small", *(f"occlusion_{x}" for x in subsets), "category/cat"]


@pytest.mark.parametrize("seed", range(2))
def test_scores_follow_the_rules(seed, score, truth, pred):
    names = ["bear", "kite", "pigs"]
    tracks, result = cases.build("ovis", truth, pred, names, seed), score("ovis")
    expected = ovis.scores(*ovis.draw(names, seed))
    assert result.scores == {subset: pytest.approx(row, abs=1e-12) for subset, row in expected.items()}
    assert len({result[subset]["AP"] for subset in ovis.RANGES}) == 3
    assert result.tracks.keys() == tracks.keys() and not result.warnings


@pytest.mark.parametrize("entries", [None, [], [None] * 5, [NONE] * 4 + ["heavy"], [[NONE]] * 5, NONE], ids=ascii)
def test_a_track_without_usable_occlusion_is_refused(entries, refused, truth, pred):
    ovis.write(ONE_HIT, {31: entries}, truth, pred)
    refused("ovis", saying=["annotations_valid.json, annotation 31", "`occlusion`"])


def test_the_truth_of_ytvis_is_refused(refused, truth, pred):
    ONE_HIT.write(truth, pred)
    refused("ovis", truth / "valid.json", saying=["annotation 31", "`occlusion` is missing"])


def test_a_split_without_annotations_can_be_packed_but_not_scored(cli, refused, truth, pred, tmp_path):
    ovis.write(ONE_HIT, {31: [NONE] * 5}, truth, pred)
    datasets.write(truth / "annotations_valid.json", ONE_HIT.truth_json() | {"annotations": None})
    refused("ovis", saying=["annotations_valid.json", "--pack"])
    cli("check", "ovis", "--truth", truth, "--pred", pred, "--pack", tmp_path / "upload.zip")
    with zipfile.ZipFile(tmp_path / "upload.zip") as archive:
        assert archive.namelist() == ["results.json"]
        assert archive.read("results.json") == (pred / "results.json").read_bytes()


def test_the_evaluator_does_not_take_this_benchmark():
    with pytest.raises(InputError, match="ovis scores tracks with confidences"):
        Evaluator("ovis")


def test_occlusion_must_have_an_entry_for_each_frame(refused, truth, pred):
    ovis.write(ONE_HIT, {31: [SEVERE]}, truth, pred)
    refused("ovis", saying=["annotations_valid.json, annotation 31", "`occlusion` has 1 entries for 5 frames"])
