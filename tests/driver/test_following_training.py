"""A training run from its first checkpoint to the table, as docs/sweeps.md shows it: on Ray, with S3 and MLflow."""

import json
import signal

import pytest
from support import datasets, s3, trackers
from support.ray_cluster import RayCluster, wait_until
from support.sweeps import Process, command
from support.watching import read_if_there, statuses

from ray_eval import storage

JOB = """\
out: {bucket}/scores
ready: _SUCCESS
log: mlflow
runs:
  - name: davis
    benchmark: davis17
    truth: {bucket}/truth.zip
    pred: {bucket}/checkpoints/{{model}}/davis
    missing: zero
"""


def test_a_training_run_ends_with_the_right_curve_and_table(sweep, s3_bucket, tmp_path, monkeypatch):
    pytest.importorskip("mlflow")
    for name, value in trackers.environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    dumps = {"step-1000": sweep.a, "step-2000": sweep.b, "step-3000": sweep.c}
    expected = sweep.score(*(f"{model}={dump}" for model, dump in dumps.items()), missing="zero")
    s3.upload(datasets.zipped(sweep.truth, tmp_path / "truth.zip"), f"{s3_bucket}/truth.zip")
    out, job = f"{s3_bucket}/scores", datasets.write(tmp_path / "job.yaml", JOB.format(bucket=s3_bucket))

    def upload(model, part=""):
        s3.upload(dumps[model] / part, storage.join(s3_bucket, "checkpoints", model, "davis", part))

    def put(model, path, data=b""):
        storage.write(f"{s3_bucket}/checkpoints/{model}/davis/{path}", data)

    def until(condition):
        wait_until(lambda: watcher.poll() is not None or condition(), 120)
        assert watcher.poll() is None, watcher.ended()

    def logged():
        ledger = read_if_there(f"{out}/davis/logged.json")
        return [model for entry in json.loads(ledger or "{}").values() for model in entry["models"]]

    with RayCluster(head_cpus=1) as cluster:
        watcher = Process(["run", job, "--watch", 0.5, "--address", cluster.address], cluster.environment)
        try:
            until(lambda: storage.stat(f"{out}/summary.csv"))
            upload("step-1000", "long")  # half of it, which `missing: zero` would score
            until(lambda: statuses(out) == {"step-1000": "pending"})
            for model in dumps:
                upload(model)
            put("step-2000", "pigs/00002.png", b"cut off")
            for model in dumps:
                put(model, "_SUCCESS")
            until(lambda: statuses(out) == {"step-1000": "ok", "step-2000": "failed", "step-3000": "ok"})
            upload("step-2000", "pigs/00002.png")
            until(lambda: len(logged()) == 3)
            assert not cluster.busy_workers()
        finally:
            watcher.send_signal(signal.SIGTERM)
            ended = watcher.ended()
    assert ended.status == 143 and ended.stderr.count("error: davis, step-2000:") == 1

    again = command("run", job, "--engine", "local")
    assert again.status == 0 and "logged" not in again.stderr
    assert statuses(out) == dict.fromkeys(dumps, "ok")
    scores = {model: expected.scores[model]["all"]["J&F"] for model in dumps}
    assert trackers.mlflow_curve(tmp_path, out, "davis") == [
        (int(model.removeprefix("step-")), score, expected.signatures[model]) for model, score in scores.items()
    ]
    table = command("compare", out).stdout.splitlines()
    for model, score in scores.items():
        assert any(model in line and f"{100 * score:.1f}" in line for line in table), table
