"""`--log` against the real libraries. Each test is skipped without its library."""

import os
import socket

import pytest
from support import trackers
from support.sweeps import command, files

import ray_eval
from ray_eval.trackers import TRACKERS, courier


@pytest.fixture(autouse=True)
def on_local_files(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("MLFLOW_", "WANDB_"))]:
        monkeypatch.delenv(name)
    for name, value in trackers.environment(tmp_path).items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("tracker", TRACKERS)
def test_each_checkpoint_is_logged_once_at_its_step(sweep, tmp_path, tracker):
    pytest.importorskip(tracker)
    later, earlier, best = f"step-200={sweep.a}", f"step-100={sweep.b}", f"best={sweep.c}"
    ended = command(*sweep.arguments(later, best, log=tracker))
    assert ended.status == 0 and "no step shows in the name of best," in ended.stderr
    run, before = sweep.score(later, earlier, log=tracker), files(sweep.out)
    assert command(*sweep.arguments(later, earlier, log=tracker)).stderr == "" and files(sweep.out) == before

    def point(step, model):
        return step, pytest.approx(run.scores[model]["all"]["J&F"], rel=1e-6), run.signatures[model]

    read = trackers.CURVES[tracker]
    assert read(tmp_path, sweep.out, "out") == [point(100, "step-100"), point(200, "step-200")]
    assert read(tmp_path, sweep.out, "out/best") == [point(0, "best")]


def test_what_a_broken_tracker_missed_is_sent_later(sweep, tmp_path):
    pytest.importorskip("mlflow")
    (blocking := tmp_path / "mlruns").touch()
    arguments = sweep.arguments(f"a+b-100={sweep.a}", log="mlflow")
    ended = command(*arguments)
    assert ended.status == 0 and "mlflow lacks scores of" in ended.stderr
    blocking.unlink()
    assert "logged a+b-100" in command(*arguments).stderr
    [(step, value, _)] = trackers.mlflow_curve(tmp_path, sweep.out, "out/a_2b_b")
    assert (step, value) == (100, ray_eval.load(sweep.out).scores["a+b-100"]["all"]["J&F"])


def test_a_tracker_that_hangs_costs_no_score(sweep, monkeypatch):
    pytest.importorskip("wandb")
    monkeypatch.setattr(courier, "PATIENCE_SECONDS", 2)
    monkeypatch.setenv("WANDB_MODE", "online")
    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        ended = command(*sweep.arguments(f"step-1={sweep.a}", log="wandb"))
    assert ended.status == 0 and "wandb lacks scores of" in ended.stderr
    assert list(ray_eval.load(sweep.out).scores) == ["step-1"] and not (sweep.out / "logged.json").exists()
