"""Run folders as releases wrote them, from the cases of support/cases.py. Never edit one: add the next format's."""

import json
import shutil
from pathlib import Path

import pytest
from support import cases, datasets
from support.sweeps import command

import ray_eval


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*/*")), ids=lambda path: "/".join(path.parts[-2:]))
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "run")


def test_it_opens_whole(folder):
    run, written = ray_eval.load(folder), json.loads((folder / "scores.json").read_text())["models"]
    assert run.scores == {name: model["scores"] for name, model in written.items()}
    assert (list(run.scores), list(run.failed)) == (["first", "second"], ["absent"])
    assert len(run.tracks) == 2 * run.coverage["first"]["tracks"]["of"]
    assert len(run.frames) == 2 * run.coverage["first"]["frames"]["of"]


def test_it_is_compared_and_reported_without_its_masks(folder):
    compared, reported = command("compare", folder), command("report", folder)
    assert (compared.status, reported.status) == (0, 0)
    assert "baseline" in compared.stdout and (folder / "report.html").exists()


def test_its_models_keep_their_scores_when_another_is_added(folder, tmp_path):
    old, truth, pred = ray_eval.load(folder), tmp_path / "truth", tmp_path / "third"
    cases.build(old.benchmark, truth, pred)
    subsets = datasets.write(tmp_path / "subsets.csv", f"video,subset\n{min(old.tracks['video'].to_pylist())},mine\n")
    ray_eval.score(old.benchmark, truth, pred, out=tmp_path / "today", engine="local")
    # The truth is the same, but at another path and of another age.
    then, now = (json.loads((run / "run.json").read_text()) for run in (folder, tmp_path / "today"))
    datasets.write(folder / "run.json", then | {key: now[key] for key in ("truth", "truth_files")})

    new = ray_eval.score(old.benchmark, truth, pred, out=folder, subsets=subsets, engine="local")
    assert list(new.scores) == ["first", "second", "third"]
    for model, released in (("first", "first"), ("second", "second"), ("third", "first")):
        for subset, scores in old.scores[released].items():
            assert new.scores[model][subset] == pytest.approx(scores, abs=1e-12)
    assert command("compare", folder).status == 0
