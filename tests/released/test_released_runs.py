"""Run folders as releases wrote them, from the cases of support/cases.py. Never edit one: add the next format's."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import cases, datasets
from support.sweeps import command, files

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


def test_a_model_is_forgotten(folder):
    before = ray_eval.load(folder)
    tracks = [row for row in before.tracks.to_pylist() if row["model"] == "second"]
    assert command("forget", folder, "--model", "first", "--model", "absent").status == 0
    run = ray_eval.load(folder)
    assert (run.scores, run.failed) == ({"second": before.scores["second"]}, {})
    assert repr(run.tracks.to_pylist()) == repr(tracks) and not files(folder, "*/first*/*")
    assert len(run.frames) == run.coverage["second"]["frames"]["of"]


def with_its_truth(folder, tmp_path):
    """The same masks, of another age. Only their path is put right."""
    truth, pred = tmp_path / "truth", tmp_path / "third"
    cases.build(ray_eval.load(folder).benchmark, truth, pred)
    datasets.write(folder / "run.json", json.loads((folder / "run.json").read_text()) | {"truth": str(truth)})
    return truth, pred


def lasting_files(folder):
    """All but the record of the last attempt, and converted copies of its inputs."""
    return {path: one for path, one in files(folder).items() if not path.startswith(("work/status", "work/json-"))}


def test_it_is_not_set_beside_models_of_another_truth(folder, tmp_path):
    truth, pred = with_its_truth(folder, tmp_path)
    if masks := sorted(truth.rglob("00001.png")):
        datasets.write(masks[0], np.ones(Image.open(masks[0]).size[::-1], int))
    elif not (truth / "refer_test.json").exists():
        cases.build(ray_eval.load(folder).benchmark, truth, pred, seed=2)
    else:
        tasks = json.loads((truth / "refer_test.json").read_text())
        datasets.write(truth / "refer_test.json", [tasks[0] | {"Polygons": tasks[1]["Polygons"]}, *tasks[1:]])
    before = lasting_files(folder)
    with pytest.raises(ray_eval.InputError, match="Name those models too"):
        ray_eval.score(ray_eval.load(folder).benchmark, truth, pred, out=folder, engine="local")
    assert lasting_files(folder) == before


def test_its_models_keep_their_scores_when_another_is_added(folder, tmp_path):
    old, (truth, pred) = ray_eval.load(folder), with_its_truth(folder, tmp_path)
    frames = old.frames
    subsets = datasets.write(tmp_path / "subsets.csv", f"video,subset\n{min(old.tracks['video'].to_pylist())},mine\n")
    for split in truth.glob("ImageSets/*/val.txt"):
        split.write_text("\n".join(reversed(split.read_text().split())))

    new = ray_eval.score(old.benchmark, truth, pred, out=folder, subsets=subsets, engine="local")
    assert list(new.scores) == ["first", "second", "third"]
    for model, released in (("first", "first"), ("second", "second"), ("third", "first")):
        for subset, scores in old.scores[released].items():
            assert new.scores[model][subset] == pytest.approx(scores, abs=1e-12)
    assert old.intervals["first"].items() <= new.intervals["first"].items()
    assert new.frames.slice(0, len(frames)).equals(frames)
    assert command("compare", folder).status == 0
