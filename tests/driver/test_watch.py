"""`ray-eval run --watch`."""

import os
import shutil
from unittest import mock

import pytest
from support import datasets, s3
from support.flaky_proxy import THROTTLE, FlakyProxy
from support.sweeps import command, files
from support.watching import statuses, watched

import ray_eval
from ray_eval import storage
from ray_eval.execution import Engine


def job_file(sweep, pred, *lines, out=None):
    run = ["benchmark: davis17", "name: val", f"truth: {sweep.truth}", f"pred: {pred}", *lines]
    return datasets.write(sweep.inputs / "job.yaml", f"out: {out or sweep.out}\nruns:\n  - " + "\n    ".join(run))


def test_checkpoints_are_scored_as_they_land(sweep):
    landed = sweep.inputs / "landed"
    job = job_file(sweep, f"{landed}/{{model}}", "ready: _SUCCESS", "replace: true")

    def training():
        assert statuses(sweep.out) == {} and "is busy" in command("run", job).stderr
        shutil.copytree(sweep.a, landed / "a")
        yield
        assert statuses(sweep.out) == {"a": "pending"}
        (landed / "a/_SUCCESS").touch()
        shutil.copytree(sweep.b, landed / "b")
        (landed / "b/pigs/00002.png").write_bytes(b"not a picture")
        (landed / "b/_SUCCESS").touch()
        yield
        assert statuses(sweep.out) == {"a": "ok", "b": "failed"}
        before = files(sweep.out)
        with mock.patch.object(Engine, "__init__", autospec=True, side_effect=Engine.__init__) as engines:
            yield
        assert files(sweep.out) == before and not engines.called
        shutil.rmtree(landed / "a/pigs")  # training clears old checkpoints away
        yield
        assert statuses(sweep.out) == {"a": "ok", "b": "failed"}
        shutil.rmtree(landed / "a")
        shutil.copy(sweep.b / "pigs/00002.png", landed / "b/pigs")
        yield
        assert statuses(sweep.out) == {"a": "ok", "b": "ok"}

    ended = watched(job, training())
    assert ended.status == 1 and ended.stderr.count("error: val, b:") == ended.stderr.count("val: nothing matches") == 1
    assert ray_eval.load(sweep.out / "val").scores == sweep.score(sweep.a, sweep.b, out=sweep.inputs / "plain").scores


def test_a_store_that_is_down_or_a_lost_lease_does_not_end_it(sweep, s3_bucket, monkeypatch):
    monkeypatch.setattr("ray_eval.storage.stores.remote.retry.ATTEMPTS", 1)
    monkeypatch.setattr("ray_eval.storage.stores.remote.listing._RETRIES_PER_PAGE", 0)
    monkeypatch.setattr("ray_eval.storage.locks.lease_fence._vouched_until", mock.MagicMock(get=lambda *_: 0))
    out = f"{s3_bucket}/out"

    def training():
        assert statuses(out) == {"a": "pending"}
        proxy.rule = lambda request: THROTTLE if "list-type" in request.path else None
        yield
        proxy.rule = lambda request: None
        storage.remove([f"{out}/.lock"])
        yield
        s3.upload(datasets.zipped(sweep.a, sweep.inputs / "a.zip"), f"{s3_bucket}/a.zip")
        yield
        assert statuses(out) == {"a": "ok"} and storage.stat(f"{out}/.lock")

    with FlakyProxy(os.environ["AWS_ENDPOINT_URL"]) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        ended = watched(job_file(sweep, f"{s3_bucket}/a.zip", out=out), training())
    assert ended.status == 1 and "did not serve" in ended.stderr and "was lost" in ended.stderr


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "inf"])
def test_a_senseless_interval_is_refused(seconds):
    ended = command("run", "job.yaml", f"--watch={seconds}")
    assert ended.status == 2 and "--watch takes the seconds" in ended.stderr


def test_a_mistyped_truth_ends_it_before_any_model_has_come(sweep):
    job = job_file(sweep, f"{sweep.inputs}/later/{{model}}")
    assert command("run", job, "--watch", "--dry-run").status == 0
    shutil.rmtree(sweep.truth)
    ended = watched(job, iter(()))
    assert ended.status == 2 and f"{sweep.truth} does not exist" in ended.stderr
