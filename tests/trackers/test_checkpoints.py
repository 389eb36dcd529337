"""What needs no tracker's library: steps from names, and refusals."""

import sys

import pytest
from support import datasets
from support.sweeps import command

from ray_eval.trackers.checkpoints import checkpoints_of, curve_and_step


@pytest.mark.parametrize(
    ("name", "curve", "step"),
    [
        ("1000", "", 1000),
        ("step-001000", "", 1000),
        ("global_step500", "", 500),
        ("checkpoint-500", "", 500),
        ("iter_2.5k", "", 2500),
        ("epoch3", "", 3),
        ("epoch=3-step=1200-val_loss=0.31", "", 1200),
        ("ema-1000", "ema", 1000),
        ("sam2.1_large_1000", "sam2.1_large", 1000),
        ("seed-1-step-200-ema", "seed-1-ema", 200),
        ("seed-1-200", "seed-1", 200),
        *((name, name, None) for name in ("best", "sam2", "sam2.1", "llava-7b", "seed-1", "2024-01-01", "lr-0.5")),
    ],
)
def test_the_step_comes_from_the_name(name, curve, step):
    assert curve_and_step(name) == (curve, step)


def test_no_two_models_share_a_point(sweep):
    run = sweep.score(f"step-10={sweep.a}", f"ckpt-10={sweep.b}", f"best={sweep.c}")
    assert [(one.curve, one.step) for one in checkpoints_of(run)] == [("out/best", 0), ("out", 10), ("out/ckpt-10", 10)]


def test_an_absent_or_unknown_tracker_is_refused_before_any_work(sweep, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    ended = command(*sweep.arguments(sweep.a, log="wandb"))
    assert ended.status == 2 and "the extra `wandb`" in ended.stderr
    job = f"out: {sweep.out}\nlog: comet\nruns: [{{benchmark: davis17, truth: t, pred: p}}]"
    ended = command("run", datasets.write(sweep.inputs / "job.yaml", job))
    assert ended.status == 2 and "line 2" in ended.stderr and "one of mlflow, wandb" in ended.stderr
    assert not sweep.out.exists()
