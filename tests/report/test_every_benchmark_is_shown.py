"""`compare` and the report, on a random case of every benchmark."""

import json

import pytest
from support import cases

import ray_eval
from ray_eval.benchmarks.registry import BENCHMARKS
from ray_eval.report.page import pictures, write_report


@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_compare_recomputes_the_stored_scores_and_every_picture_is_found(benchmark, cli, tmp_path, caplog, monkeypatch):
    cases.build(benchmark, tmp_path / "truth", tmp_path / "pred")
    models = dict.fromkeys("ab", tmp_path / "pred")
    run = ray_eval.score(benchmark, tmp_path / "truth", models, out=tmp_path / "run", engine="local")
    rankings = json.loads(cli("compare", run.uri, "--format", "json"))["rankings"]
    for ranking in rankings:
        first, second = ranking["models"]
        assert first["value"] == run.scores["a"][ranking["subset"]][ranking["score"]]
        assert second["against_baseline"]["difference"] == 0
        if ranking["score"] == "J&F":
            assert sum(first["lost_J"].values()) == pytest.approx(1 - run.scores["a"]["all"]["J"])
    drawn, draw = [], pictures.draw
    monkeypatch.setattr(pictures, "draw", lambda scene: drawn.append(scene) or draw(scene))
    write_report([run])
    assert rankings and drawn and "left out" not in caplog.text
