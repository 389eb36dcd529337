"""gRefCOCO, on a case that can be checked by hand: a sentence for each row of its table, and a crowd."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from support import polygon_rules, refcoco
from support.refcoco import annotation, box, reference
from support.scoring import comparison_text, has

from ray_eval import Evaluator, InputError
from ray_eval.cli import commands

SIZE = 10, 20
ANNOTATIONS = [
    annotation(1, 7, box(0, 0, 6, 10), [*box(12, 0, 20, 10), 5]),  # the second polygon has an odd count
    annotation(2, 7, box(4, 0, 10, 10)),
    annotation(3, 7, iscrowd=1) | {"segmentation": {"size": SIZE, "counts": [0, 200]}},
]
REFERENCES = [reference(7, [-1], 1, 2), reference(7, [1, 2, 3], 3, 4), reference(7, [3], 5, split="testA")]


def columns(stop):
    return np.broadcast_to(np.arange(SIZE[1]) < stop, SIZE)


MASKS = {1: columns(3), 2: columns(2), 3: columns(12), 4: columns(8), 5: columns(0)}
FLAGS = {1: True, 2: False, 3: True, 4: False}
BY_HAND = {
    "mean_IoU": 1.8 / 4,
    "cum_IoU": 80 / (20 + 120 + 100),
    "N_acc": 0.5,
    "T_acc": 0.5,
    "Pr@0.8": 0.5,
    "Pr@0.9": 0,
}


@pytest.fixture
def results(truth, tmp_path):
    refcoco.write_truth(truth, "grefcoco", {7: SIZE}, ANNOTATIONS, REFERENCES)
    return refcoco.write_json(tmp_path / "results.json", MASKS, FLAGS)


def test_a_case_by_hand(results, score):
    result = score("grefcoco", pred=results)
    assert result.column("IoU") == {"7/1": 1, "7/2": 0, "7/3": 0, "7/4": 0.8} and not result.warnings
    has(result["all"], BY_HAND)
    [[name, official]] = json.loads(result.official("grefcoco_unc_val_results.json"))
    expected = {"gIoU": 45, "cIoU": 100 / 3, "T_acc": 0.5, "N_acc": 0.5, "Pr@0.7": 50, "Pr@0.8": 50, "Pr@0.9": 0}
    assert (name, official) == ("grefcoco", pytest.approx(expected))
    [ranking] = json.loads(comparison_text([result.run], "json"))["rankings"]
    has(ranking["models"][0]["lost_J"], {"ghost": 1 / 4, "missed": 1 / 4, "too_little": 0.2 / 4, "too_much": 0})


def test_without_a_flag_an_empty_mask_declines(results, score):
    refcoco.write_json(results, MASKS | {1: columns(0), 2: columns(0), 3: columns(0)}, {2: False})
    result = score("grefcoco", pred=results)
    assert result.column("declined") == {"7/1": True, "7/2": False, "7/3": True, "7/4": False}
    assert result.column("IoU") == {"7/1": 1, "7/2": 0, "7/3": 0, "7/4": 0.8}
    assert "without a `no_target` flag, which others have: 3 in" in result.warnings and "1, 3, 4" in result.warnings


def test_predictions_without_any_flag_get_a_warning(results, score, pred):
    for dump in (refcoco.write_json(results, MASKS), refcoco.write_pngs(pred, MASKS)):
        assert "the predictions have no `no_target` flags: 4 in" in score("grefcoco", pred=dump).warnings


def test_a_crowd_alone_is_a_target_without_pixels(results, score):
    result = score("grefcoco", pred=results, split="testA")
    has(result["all"], {"mean_IoU": 0, "N_acc": None, "T_acc": 0})
    assert "empty in every scored frame: 7/5" in result.warnings


def test_a_changed_flag_is_scored_anew(results, score, tmp_path):
    """The two files have the same masks, and the same length."""
    has(score("grefcoco", pred=results, out=tmp_path / "run")["all"], BY_HAND)
    refcoco.write_json(results, MASKS, FLAGS | {2: True, 3: False})
    has(score("grefcoco", pred=results, out=tmp_path / "run")["all"], {"N_acc": 1, "T_acc": 1})


def test_a_missing_prediction_is_wrong_in_both_accuracies(results, score):
    refcoco.write_json(results, {2: columns(0), 4: MASKS[4]})
    expected = {"mean_IoU": 1.8 / 4, "cum_IoU": 80 / (200 + 200 + 100), "N_acc": 0.5, "T_acc": 0.5}
    has(score("grefcoco", pred=results, missing="zero")["all"], expected)


def test_at_480_the_polygons_are_filled_anew(score, truth, pred):
    triangle = [1, 1, 17, 3, 6, 9]
    refcoco.write_truth(truth, "grefcoco", {7: SIZE}, [annotation(1, 7, triangle)], [reference(7, [1], 1)])
    refcoco.write_pngs(pred, {1: polygon_rules.coco(np.multiply(triangle, [24, 48] * 3), 480, 480)})
    result = score("grefcoco")
    assert result["all"]["mean_IoU"] == 1 and "|size:480x480|" in result.run.signatures["model"]


def test_an_evaluator_takes_the_flags():
    evaluator = Evaluator("grefcoco")
    for sentence, flag in FLAGS.items():
        evaluator.add("7", columns(10 if sentence > 2 else 0), MASKS[sentence], track=sentence, declined=np.bool_(flag))
    has(evaluator.scores()["all"], BY_HAND)
    with pytest.raises(InputError, match="as it was filled there"):
        evaluator.add("7", columns(10), np.ones((480, 480), bool), track=3)
    with pytest.raises(InputError, match="True or False"):
        evaluator.add("7", columns(10), MASKS[3], track=3, declined=0.7)
    with pytest.raises(InputError, match="does not take `declined`"):
        Evaluator("refcoco").add("7", columns(10), MASKS[3], track=3, declined=True)


def test_flags_are_never_lost_in_an_archive(results, truth, tmp_path):
    arguments = ["check", "grefcoco", "--truth", str(truth), "--pred", str(results)]
    assert CliRunner().invoke(commands, arguments).exit_code == 0
    assert "would lose" in str(CliRunner().invoke(commands, [*arguments, "--pack", str(tmp_path / "a.zip")]).exception)
    assert not (tmp_path / "a.zip").exists()


def test_a_flag_must_be_true_or_false(results, refused):
    refcoco.write_json(results, MASKS, {2: "false"})
    refused("grefcoco", pred=results, saying=["results.json, entry 2", "`no_target` cannot be 'false'"])


@pytest.mark.parametrize(("ann_id", "saying"), [([], "[-1] for no target"), ([-1, 1], "no annotation -1")])
def test_a_reference_must_say_what_its_target_is(ann_id, saying, results, refused, truth):
    refcoco.write_truth(truth, "grefcoco", {7: SIZE}, ANNOTATIONS, [REFERENCES[2], reference(7, ann_id, 1)])
    refused("grefcoco", pred=results, saying=["grefs(unc).json, entry 2", saying])


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        ({"iscrowd": "0"}, "`iscrowd` cannot be '0'"),
        ({"segmentation": [[[4, 0], [10, 0], [10, 10], [4, 10]]]}, "not a flat list"),
        ({"segmentation": [[4, 0], [10, 0], [10, 10], [4, 10]]}, "not a flat list"),
    ],
)
def test_a_mistyped_annotation_is_refused(change, saying, results, refused, truth):
    annotations = [ANNOTATIONS[0], ANNOTATIONS[1] | change, ANNOTATIONS[2]]
    refcoco.write_truth(truth, "grefcoco", {7: SIZE}, annotations, REFERENCES)
    refused("grefcoco", pred=results, saying=["instances.json, annotation 2", saying])


@pytest.mark.parametrize("entry", [REFERENCES[2] | {"split": None}, REFERENCES[2] | {"split": ["val"]}, {}, None])
def test_a_reference_must_name_its_split(entry, results, refused, truth):
    refcoco.write_truth(truth, "grefcoco", {7: SIZE}, ANNOTATIONS, [*REFERENCES[:2], entry])
    refused("grefcoco", pred=results, saying=["grefs(unc).json, entry 3", "`split`"])


def test_references_with_unusual_spacing_are_read(results, score, truth):
    (truth / "grefcoco/grefs(unc).json").write_text(json.dumps(REFERENCES, separators=(" , ", " : ")))
    has(score("grefcoco", pred=results)["all"], BY_HAND)
