"""`--tolerance`: another distance at which boundaries match, and the marks that it leaves."""

from pathlib import Path

import numpy as np
import pytest
from support import cases, datasets, oracle
from support.scoring import has
from support.sweeps import command

from ray_eval import Evaluator


@pytest.mark.parametrize("benchmark", ["davis17", "mosev2", "davis17-unsupervised"])
@pytest.mark.parametrize(("tolerance", "pixels"), [("3px", 3), (" 5 PX", 5), (0.004, 0.004 * np.hypot(*cases.SHAPE))])
def test_scores_follow_the_formulas(benchmark, tolerance, pixels, score, truth, pred, monkeypatch):
    monkeypatch.setattr(oracle, "tolerance", lambda shape: pixels)
    tracks = cases.build(benchmark, truth, pred)
    has(score(benchmark, tolerance=tolerance)["all"], oracle.subset_scores(tracks.values(), "mose" in benchmark))


@pytest.mark.parametrize(("tolerance", "f"), [("2px", 0), ("3px", 1), ("0.021", 0), ("0.022", 1)])
def test_an_edge_matches_from_its_distance_on(tolerance, f):
    """The diagonal is 93.8 pixels, and the two edges are 3 apart."""
    truth, pred = (np.arange(72) < np.full((1, 60, 1), edge) for edge in (30, 33))
    evaluator = Evaluator("mevis", tolerance=tolerance)
    evaluator.add("bear", truth, pred, track="0")
    assert evaluator.scores()["all"]["F"] == f


def test_it_is_marked_wherever_the_score_is_shown(truth, pred, tmp_path, monkeypatch):
    cases.build("davis17", truth, pred)
    monkeypatch.chdir(tmp_path)
    mark, out = "tolerance 3px: not the official protocol", Path("runs/davis17-val-tolerance-3px")
    scored = command("score", "davis17", "--truth", truth, "--pred", pred, "--tolerance", "3px").stdout
    assert mark in scored and "|tolerance:3px|protocol:unofficial|" in scored
    assert not (out / "official").exists()
    assert mark in command("compare", out).stdout
    assert command("report", out).status == 0 and mark in (out / "report.html").read_text()
    run = f"{{benchmark: davis17, truth: {truth}, pred: {pred}, tolerance: 3px}}"
    assert mark in command("run", datasets.write(tmp_path / "job.yaml", f"out: job\nruns: [{run}]")).stdout
    assert mark in command("compare", "job").stdout


def test_the_official_value_changes_nothing_and_another_is_kept_apart(score, refused, truth, pred):
    cases.build("davis17", truth, pred)
    plain, other = score("davis17").run, score("davis17", tolerance="0.004").run
    assert score("davis17", tolerance="0.0080").run.signatures == plain.signatures
    assert "tolerance is unset for one and 0.004" in command("compare", plain.uri, other.uri).stderr


@pytest.mark.parametrize("tolerance", ["3", "0", "0px", "-0.004", "2.5px", "0,004", "0.4%", "nan", "999px", "px", ""])
def test_a_doubtful_value_is_refused(tolerance, refused):
    refused("davis17", tolerance=tolerance, saying=["--tolerance", "0.004", "3px"])


@pytest.mark.parametrize("benchmark", ["phrasecut", "ref-avs", "ytvis"])
def test_it_is_refused_where_no_boundary_is_scored(benchmark, refused):
    refused(benchmark, tolerance="3px", saying=[f"{benchmark} does not take --tolerance"])
