"""RefCOCO and its two siblings, on cases that can be checked by hand. gRefCOCO shares their reader and their sizes."""

import json
import pickle

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from support import cases, datasets, refcoco
from support.refcoco import annotation, box, reference
from support.scoring import comparison_text, has

import ray_eval
from ray_eval.cli import commands
from ray_eval.report.score_table import score_table

SIZES = {7: (10, 20), 8: (20, 20)}
# The first object's two polygons share the columns 4 and 5, which are then no part of it.
ANNOTATIONS = [annotation(1, 7, box(0, 0, 6, 10), box(4, 0, 10, 10)), annotation(2, 8, box(0, 0, 10, 20))]
REFERENCES = [reference(7, 1, 10, 11), reference(8, 2, 12), reference(8, 2, 13, split="testA")]


def columns(size, stop):
    return np.broadcast_to(np.arange(size[1]) < stop, size)


MASKS = {10: columns(SIZES[7], 10), 11: columns(SIZES[7], 4), 12: columns(SIZES[8], 20)}
SQUARES = {10: columns((480, 480), 240), 11: columns((480, 480), 96), 12: columns((480, 480), 480)}


@pytest.fixture
def written(truth, pred):
    refcoco.write_pngs(pred, MASKS)
    return refcoco.write_truth(truth, "refcoco", SIZES, ANNOTATIONS, REFERENCES)


def check(truth, pred):
    return CliRunner().invoke(commands, ["check", "refcoco", "--truth", str(truth), "--pred", str(pred)])


def test_a_case_by_hand(written, score):
    result = score("refcoco")
    assert result.column("IoU") == {"7/10": 80 / 100, "7/11": 40 / 80, "8/12": 200 / 400}
    assert result.column("text")["7/11"] == "thing 11"
    has(result["all"], {"count": 3, "mean_IoU": 0.6, "cum_IoU": 320 / 580, "Pr@0.5": 1, "Pr@0.8": 1 / 3, "Pr@0.9": 0})
    assert "|size:image|" in result.run.signatures["model"] and "each image's own size" in score_table(result.run)
    assert not result.warnings


def test_at_480_every_image_weighs_the_same(written, score, pred):
    refcoco.write_pngs(pred, SQUARES)
    result = score("refcoco")
    has(result["all"], {"mean_IoU": 0.6, "cum_IoU": (8 + 4 + 10) / (10 + 8 + 20)})
    assert "|size:480x480|" in result.run.signatures["model"] and "at 480 x 480" in score_table(result.run)
    assert "refcoco val: scored at 480 x 480" in comparison_text([result.run])


@pytest.mark.parametrize("benchmark", refcoco.NAMES)
def test_a_random_case_follows_the_formulas_as_png_and_as_json(benchmark, score, truth, pred, tmp_path):
    tracks = cases.build(benchmark, truth, pred)
    result = score(benchmark)
    assert result["all"] == pytest.approx(refcoco.scores(benchmark, tracks.values()), abs=1e-12)
    masks = {int(name.partition("/")[2]): guess[0] for name, (_, guess) in reversed(tracks.items())}
    results = refcoco.write_json(tmp_path / "dump/run/results.json", masks | {99: masks[1]})
    archive = datasets.zipped(tmp_path / "dump", tmp_path / "dump.zip")
    assert score(benchmark, truth / benchmark, results).scores == score(benchmark, pred=archive).scores == result.scores


def test_the_truth_is_resized_as_by_pillow(score, truth, pred):
    tracks = cases.build("refcoco", truth, pred)
    squares = {
        name: [np.array(Image.fromarray(side[0]).resize((480, 480), Image.Resampling.NEAREST)) for side in masks]
        for name, masks in tracks.items()
    }
    refcoco.write_pngs(pred, {name.partition("/")[2]: guess for name, (_, guess) in squares.items()})
    evaluator = ray_eval.Evaluator("refcoco")
    for name, (true, _) in tracks.items():
        evaluator.add(name[0], true[0], squares[name][1], track=name[2:])
    for found in (score("refcoco").scores, evaluator.scores()):
        assert found["all"] == pytest.approx(refcoco.scores("refcoco", squares.values()), abs=1e-12)


def test_a_mix_of_the_two_protocols_is_refused_everywhere(written, refused, truth, pred):
    assert check(truth, pred).exit_code == 0
    refcoco.write_pngs(pred, {12: SQUARES[12]})
    refused("refcoco", saying=[str(pred), "image's size, such as 10", "480 x 480, such as 12"])
    assert "two protocols" in str(check(truth, pred).exception)
    evaluator = ray_eval.Evaluator("refcoco")
    evaluator.add("7", MASKS[10], MASKS[10], track=10)
    evaluator.add("8", MASKS[12], SQUARES[12], track=12)
    with pytest.raises(ray_eval.InputError, match="two protocols"):
        evaluator.scores()


def test_an_image_of_480_and_a_missing_prediction_fit_either_protocol(score, truth, pred):
    refcoco.write_truth(truth, "refcoco", SIZES | {8: (480, 480)}, ANNOTATIONS, REFERENCES)
    for masks, size in ((MASKS, "image"), (SQUARES, "480x480")):
        refcoco.write_pngs(pred, {10: masks[10], 12: SQUARES[12]})
        assert f"|size:{size}|" in score("refcoco", missing="zero").run.signatures["model"]


def test_models_of_two_protocols_are_scored_together_but_never_ranked(written, truth, pred, tmp_path):
    models = {"lisa": pred, "lavt": refcoco.write_pngs(tmp_path / "lavt", SQUARES)}
    models["mixed"] = refcoco.write_pngs(tmp_path / "mixed", MASKS | {12: SQUARES[12]})
    for _ in ("scored", "resumed"):
        run = ray_eval.score("refcoco", truth, models, out=tmp_path / "run", engine="local")
        assert sorted(run.scores) == ["lavt", "lisa"] and "two protocols" in run.failed["mixed"]
    assert "lavt: scored at 480 x 480" in score_table(run) and "lisa: scored at each image's" in score_table(run)
    with pytest.raises(ray_eval.InputError, match=r"cannot be compared: they follow two protocols, .*size:480x480"):
        comparison_text([run])


def test_any_other_size_needs_resize(written, score, refused, pred):
    refcoco.write_pngs(pred, {10: columns((20, 40), 20)})
    refused("refcoco", saying=["10.png", "40 x 20, but the truth is 20 x 10", "--resize"])
    assert score("refcoco", resize=True).column("IoU")["7/10"] == 0.8


def test_splits(score, refused, truth, pred):
    refcoco.write_pngs(pred, dict.fromkeys(range(12, 16), MASKS[12]))
    refcoco.write_truth(truth, "refcoco", SIZES, ANNOTATIONS, [*REFERENCES, reference(8, 2, 14, split="testB")])
    assert list(score("refcoco", split="test").tracks) == ["8/13", "8/14"]
    refused("refcoco", split="train", saying=["one of: test, testA, testB, val"])
    umd = refcoco.write_truth(truth, "refcocog", SIZES, ANNOTATIONS, REFERENCES)
    refused("refcocog", split="val_google", saying=["refs(google).p"])
    datasets.write(umd.with_name("refs(google).p"), pickle.dumps([reference(8, 2, 15)]))
    assert list(score("refcocog", split="val_google").tracks) == ["8/15"]


def test_the_folder_of_a_sibling_is_refused(written, refused, truth):
    for folder in (truth, truth / "refcoco"):
        refused("refcoco+", folder, saying=["is the folder of refcoco, not of refcoco+"])


def test_a_pickle_that_holds_itself_is_read_by_its_fields(written, score, refused):
    entries = [dict(entry) for entry in REFERENCES]
    entries[0]["others"] = entries
    written.write_bytes(pickle.dumps(entries))
    assert score("refcoco")["all"]["count"] == 3
    entries[0]["ann_id"] = entries
    written.write_bytes(pickle.dumps(entries))
    assert len(refused("refcoco", saying=["refs(unc).p, entry 1", "`ann_id` cannot be"])) < 2000


@pytest.mark.parametrize(
    ("annotations", "references", "saying"),
    [
        (ANNOTATIONS, {"a": 1}, ["refs(unc).p holds no list"]),
        (ANNOTATIONS, [*REFERENCES, {}], ["refs(unc).p, entry 4", "`split` is missing"]),
        (ANNOTATIONS, [*REFERENCES, reference(8, 2, 10)], ["refs(unc).p, entry 4", "sent_id 10", "twice"]),
        (ANNOTATIONS, [reference(8, 2, 12, 12)], ["refs(unc).p, entry 1", "sent_id 12", "twice"]),
        (ANNOTATIONS, [reference(9, 2, 12)], ["refs(unc).p, entry 1", "image 9 is not in instances.json"]),
        (ANNOTATIONS, [reference(7, 2, 12)], ["refs(unc).p, entry 1", "no annotation 2 on image 7"]),
        ([*ANNOTATIONS, annotation(2, 8)], REFERENCES, ["instances.json, annotation 2", "two different"]),
        ([annotation(1, 7, [0, 0, 1e30, 0, 5, 5])], REFERENCES, ["instances.json, annotation 1", "not a number from"]),
        ([annotation(1, 7, [[0, 0], [3, 0], [3, 3]])], REFERENCES, ["instances.json, annotation 1", "flat list"]),
        ([annotation(1, 7) | {"segmentation": {"counts": []}}], REFERENCES, ["annotation 1", "`segmentation` cannot"]),
    ],
)
def test_a_broken_index_is_refused(annotations, references, saying, written, refused, truth):
    refcoco.write_truth(truth, "refcoco", SIZES, annotations, references)
    refused("refcoco", saying=saying)


@pytest.mark.parametrize(
    ("last", "saying"),
    [
        ({"sent_id": 10}, ["results.json, entry 3", "sent_id 10 is listed twice"]),
        ({"sent_id": 12.5}, ["results.json, entry 3", "`sent_id` cannot be 12.5"]),
        ({"sent_id": 99}, ["missing predicted frames", "12"]),
        ({"segmentation": None}, ["results.json, entry 3", "null"]),
        ({"segmentation": {"size": [20, 20], "counts": [1, 2]}}, ["results.json", "12: its runs add up to 3"]),
    ],
)
def test_broken_json_predictions_are_refused(last, saying, written, refused, tmp_path):
    entries = json.loads(refcoco.write_json(tmp_path / "results.json", MASKS).read_text())
    refused("refcoco", pred=datasets.write(tmp_path / "results.json", [*entries[:2], entries[2] | last]), saying=saying)


def test_an_object_without_polygons_gets_a_warning(written, score, truth):
    refcoco.write_truth(truth, "refcoco", SIZES, [ANNOTATIONS[0], annotation(2, 8)], REFERENCES)
    assert "the truth of 1 track is empty in every scored frame: 8/12" in score("refcoco").warnings
