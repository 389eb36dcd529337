import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import ray_eval
from ray_eval.scores.causes import frame_causes
from ray_eval.scores.frames import region_j


def lost(cli, run, *options):
    [ranking] = json.loads(cli("compare", run.uri, "--format", "json", *options))["rankings"]
    return {model["model"]: {k: v for k, v in model["lost_J"].items() if v} for model in ranking["models"]}


def test_each_kind_of_frame_has_its_cause():
    truth, pred, common = np.array([(9, 0, 0), (0, 9, 0), (9, 9, 0), (60, 80, 50), (9, 0, 0), (9, 9, 9), (0, 0, 0)]).T
    frames = {"truth_area": truth, "pred_area": pred, "intersection": common, "union": truth + pred - common}
    frames["missing"] = np.arange(7) == 4
    causes = frame_causes(frames, region_j(frames))
    found = {(name, at): value for name, column in causes.items() for at, value in enumerate(column) if value}
    whole = {("missed", 0): 1, ("ghost", 1): 1, ("wrong_thing", 2): 1, ("no_file", 4): 1}
    assert found == pytest.approx(whole | {("too_much", 3): 30 / 90, ("too_little", 3): 10 / 90})


def test_drawn_faults_are_named(cli, sweep):
    found = lost(cli, sweep)
    assert found["exact"] == {}
    assert found["stays"] == pytest.approx({"ghost": 2 / 6 / 8})
    assert found["thin"] == pytest.approx({"too_little": (4 / 6 + sum(range(2, 9))) / 20 / 8})
    assert found["strays"] == pytest.approx({"wrong_thing": 1 / 8, "too_much": (6 + 4 / 6) * 4 / 24 / 8})


def test_a_missing_file_is_not_blamed_on_the_model(cli, own_bench, tmp_path):
    (own_bench.root / "exact/v2/00002.png").unlink()
    run = own_bench.score(tmp_path / "run", ["exact"], missing="zero")
    assert lost(cli, run)["exact"] == pytest.approx({"no_file": 1 / 6 / 8})


def test_causes_add_up_to_the_lost_j(cli, any_benchmark):
    for ranking in json.loads(cli("compare", any_benchmark.uri, "--format", "json"))["rankings"]:
        for model in ranking["models"]:
            scores = any_benchmark.scores[model["model"]][ranking["subset"]]
            assert model["value"] == scores[ranking["score"]]
            if ranking["subset"] == "null":
                assert model["lost_J"] is None
            else:
                assert min(model["lost_J"].values()) >= 0
                j = scores.get("J", scores.get("mean_IoU"))
                assert sum(model["lost_J"].values()) == pytest.approx(1 - j, abs=1e-12)


def test_rounds_that_ran_out_of_time_or_have_no_times(cli, shared_run, tmp_path):
    manifest = json.loads(Path(shared_run("conformance/davis17-interactive/val").uri, "run.json").read_text())
    dumps = {name: shutil.copytree(manifest["models"]["model"]["uri"], tmp_path / name) for name in ("slow", "untimed")}
    header, first, *rest = (dumps["slow"] / "timings.csv").read_text().splitlines()
    slow = dict(zip(header.split(","), first.split(","), strict=True)) | {"seconds": "99999"}
    (dumps["slow"] / "timings.csv").write_text("\n".join([header, ",".join(slow.values()), *rest]))
    (dumps["untimed"] / "timings.csv").unlink()
    run = ray_eval.score("davis17-interactive", manifest["truth"], dumps, out=tmp_path / "run", engine="local")

    found = lost(cli, run)
    assert found["slow"]["out_of_time"] > 0
    assert sum(found["slow"].values()) == pytest.approx(1 - run.scores["slow"]["all"]["J"], abs=1e-12)
    assert "AUC on" in cli("compare", run.uri).splitlines()[0]
    assert cli("compare", run.uri, "--score", "AUC").splitlines()[4].split()[:5] == [
        "-",
        "untimed",
        "(no",
        "timings)",
        "-",
    ]
    assert sum(lost(cli, run, "--subset", "round_1")["slow"].values()) > sum(found["slow"].values())
    assert "written to" in cli("report", run.uri)
