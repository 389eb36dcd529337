"""`--missing`. tests/benchmarks tries each policy on every benchmark; these are the corners."""

import json

import pytest
from support import datasets
from support.scoring import has, strips

from ray_eval.stages.measure.predicted_masks import PredictionReader

MASKS = strips("1.", "1.", "..", "1.", "1.")


@pytest.fixture(autouse=True)
def three_videos(truth):
    datasets.davis17(truth, dict.fromkeys(["bear", "kite", "pigs"], MASKS))


def test_all_that_is_missing_is_named_at_once_before_a_pixel_is_read(refused, pred, monkeypatch):
    datasets.dump(pred, {"bear": [*MASKS[:2], None, *MASKS[3:]], "kite": MASKS[:2]})
    monkeypatch.setattr(PredictionReader, "read", lambda *_: pytest.fail("a prediction was decoded"))
    saying = ["frames: 6 in", "bear/00002.png", "kite/00002.png, 00003.png", "pigs/00001.png", "--missing zero"]
    refused("davis17", saying=saying)


def test_all_faults_in_pixels_are_named_at_once(refused, pred):
    datasets.dump(pred, {"bear": MASKS * 2, "kite": MASKS[:, :, :5], "pigs": [b""] * 5})
    refused("davis17", saying=["no object: 2 in", "wrong size: 3 in", "unreadable PNG: 3 in"])


def test_a_long_list_is_counted_and_cut_short(refused, truth, pred):
    datasets.davis17(truth, {f"video{n}": [datasets.png(MASKS[0])] * 37 for n in range(30)})
    datasets.dump(pred, {"video0": MASKS[:1]})
    assert len(refused("davis17", saying=["frames: 1050 in", "..."]).splitlines()) < 20


def test_leaving_out_a_frame_whose_truth_is_empty_does_not_pay(score, pred):
    datasets.dump(pred, {"bear": [*MASKS[:2], None, *MASKS[3:]], "kite": MASKS, "pigs": MASKS})
    result = score("davis17", missing="zero")
    has(result.tracks["bear/1"], {"J": 2 / 3, "F": 2 / 3, "cum_IoU": 40 / 80})
    assert not result.run.coverage["model"]["partial"]


def test_leaving_out_the_frames_before_a_late_object_does_not_pay(score, truth, pred):
    datasets.dump(truth / "own", {"bear": strips("..", "..", "..", "1.", "1.")})
    datasets.dump(pred, {"bear": [None, None, None, *MASKS[3:]]})
    assert score("vos", truth / "own", missing="zero").column("J") == {"bear/1": 1 / 3}


def test_skipping_every_video_is_refused(refused, pred):
    datasets.dump(pred, dict.fromkeys(["bear", "kite", "pigs"], MASKS[:3]))
    refused("davis17", missing="skip", saying=["nothing is left", "missing predictions"])


def test_a_partial_result_is_marked_wherever_it_is_shown(command, truth, pred, tmp_path):
    datasets.dump(pred / "part", {"bear": MASKS, "kite": MASKS[:3], "pigs": MASKS})
    datasets.dump(pred / "whole", dict.fromkeys(["bear", "kite", "pigs"], MASKS))
    out = tmp_path / "out"
    options = ["--truth", truth, "--pred", pred / "{model}", "--out", out, "--engine", "local", "--missing", "skip"]
    printed = command("score", "davis17", *options)
    assert "part (partial)" in printed.output and "whole (partial)" not in printed.output
    assert "2 of 3 videos" in printed.output and "kite/00003.png" in printed.warnings
    models = json.loads((out / "scores.json").read_text())["models"]
    assert [model["coverage"]["partial"] for model in models.values()] == [True, False]
    assert ["partial" in model["signature"] for model in models.values()] == [True, False]
    assert all("missing:skip" in model["signature"] for model in models.values())
    compared = command("compare", out)
    assert "partial" in compared.output + compared.warnings + compared.refusal
