"""Whole runs against an S3 server. Those on Ray are in test_faults.py."""

import shutil
import time

import numpy as np
import pytest
from support import datasets, s3
from support.flaky_proxy import DENY, FlakyProxy, refuse_strangers
from support.sweeps import Sweep, command, contents, draw, files, objects, scores_json

from ray_eval import load, storage
from ray_eval.driver.groups import ModelGroup
from ray_eval.storage.archives import tar


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """Of one shard, as each request to moto takes milliseconds."""
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    return Sweep(tmp_path, draw({"bear": 3, "0001": 4}))


@pytest.fixture
def proxy(bucket, s3_endpoint, monkeypatch):
    with FlakyProxy(s3_endpoint, refuse_strangers) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


def upload(folder, bucket, form="loose"):
    """Returns the URI, whose stem is the folder's name."""
    if form == "loose":
        return s3.upload(folder, f"{bucket}/{folder.name}")
    archive = shutil.make_archive(folder, form, folder.parent, folder.name)
    return s3.upload(archive, f"{bucket}/{archive.rpartition('/')[2]}")


def changes(proxy):
    return [request for request in proxy.requests if request.method not in ("GET", "HEAD")]


@pytest.mark.parametrize("form", ["loose", "zip", "gztar"])
def test_every_form_scores_as_on_disk_and_resumes_and_keeps_secrets(sweep, bucket, proxy, form):
    truth, a, b = (upload(folder, bucket, form) for folder in (sweep.truth, sweep.a, sweep.b))
    inputs, out = set(storage.walk(bucket)), f"{bucket}/out"
    ended = command(*sweep.arguments(a, b, truth=truth, out=out))
    assert ended.status == 0, ended.stderr
    assert contents(out) == contents(sweep.score(sweep.a, sweep.b).uri)
    written = objects(out)
    assert set(storage.walk(bucket)) == inputs | {f"out/{path}" for path in written} and "work/lock" not in written
    said = b"".join(written.values()) + (ended.stdout + ended.stderr).encode()
    assert s3.SECRET.encode() not in said and s3.KEY.encode() not in said
    assert [request for request in changes(proxy) if "/lock" not in request.path][-1].path.endswith("/scores.json")
    proxy.requests.clear()
    assert command(*sweep.arguments(a, b, truth=truth, out=out)).status == 0
    assert {request.path.partition("/out/")[2] for request in changes(proxy)} == {"work/lock"}
    assert objects(out) == written


def test_a_job_with_everything_on_s3(sweep, bucket, tmp_path):
    for model in sweep.a, sweep.b:
        s3.upload(datasets.zipped(model, tmp_path / "davis.zip"), f"{bucket}/models/{model.name}/davis.zip")
    storage.write(f"{bucket}/models/broken/davis.zip", b"PK\3\4 cut off")
    storage.write(f"{bucket}/videos.txt", b"0001\n")
    storage.write(f"{bucket}/subsets.csv", b"video,subset\n0001,mine\n")
    job = f"""
        out: {bucket}/out
        runs:
          - name: davis
            benchmark: davis17
            truth: {upload(sweep.truth, bucket)}
            pred: {bucket}/models/{{model}}/davis.zip
            videos: {bucket}/videos.txt
            subsets: {bucket}/subsets.csv
    """
    storage.write(f"{bucket}/job.yaml", job.encode())
    assert command("run", f"{bucket}/job.yaml", "--dry-run").status == 0
    assert not storage.walk(f"{bucket}/out")
    assert command("run", f"{bucket}/job.yaml").status == 3
    local = sweep.score(sweep.a, sweep.b, videos=f"{bucket}/videos.txt", subsets=f"{bucket}/subsets.csv")
    assert contents(f"{bucket}/out/davis") == contents(local.uri)
    summary = storage.read(f"{bucket}/out/summary.csv").decode()
    assert f"davis,b,mine,J,{local.scores['b']['mine']['J']},ok," in summary and "davis,broken,,,,failed," in summary


@pytest.mark.parametrize(
    ("fault", "message"),
    [("no keys", "no AWS credentials"), ("denied", "was denied"), ("no bucket", "does not exist")],
)
def test_a_store_that_is_shut_says_so_once_and_costs_no_scores(sweep, bucket, proxy, monkeypatch, fault, message):
    preds = [upload(model, bucket) for model in (sweep.a, sweep.b)]
    sweep.score(*preds, f"unnamed={sweep.c}")
    shutil.rmtree(sweep.out / "work")  # so that the unnamed model has work to do
    before = files(sweep.out)
    if fault == "no keys":
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        preds.append(sweep.c)
    elif fault == "denied":
        proxy.rule = lambda request: DENY
    else:
        preds = [pred.replace("test-", "typo-") for pred in preds]
    proxy.requests.clear()
    ended = command(*sweep.arguments(*preds))
    assert ended.status == 2 and ended.stderr.count(message) == 1 and s3.SECRET not in ended.stderr
    assert files(sweep.out) == before and len(proxy.requests) <= 10


def test_a_bucket_that_can_be_listed_but_not_read_says_so_once(sweep, bucket, proxy):
    preds = [upload(model, bucket) for model in (sweep.a, sweep.b)]
    proxy.rule = lambda request: DENY if request.path.endswith(".png") else None
    ended = command(*sweep.arguments(*preds))
    assert ended.status == 2 and ended.stderr.count("was denied") == 1


def test_missing_credentials_end_a_job_before_it_changes_anything(sweep, bucket, proxy, tmp_path, monkeypatch):
    run = f"benchmark: davis17, truth: {sweep.truth}, pred: '{upload(sweep.a, bucket)}'"
    job = datasets.write(tmp_path / "job.yaml", f"out: {sweep.out}\nruns: [{{{run}}}, {{{run}, name: two}}]")
    assert command("run", job).status == 0
    before = files(sweep.out)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    ended = command("run", job)
    assert ended.status == 2 and ended.stderr.count("no AWS credentials") == 1
    assert files(sweep.out) == before


def test_missing_credentials_leave_no_converted_truth_in_a_new_folder(sweep, bucket, monkeypatch):
    truth, pred = shutil.make_archive(sweep.truth, "gztar", sweep.truth), upload(sweep.a, bucket, "zip")
    open_tar = tar.open_tar
    monkeypatch.setattr(tar, "open_tar", lambda *arguments: time.sleep(1) or open_tar(*arguments))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "no AWS credentials" in command(*sweep.arguments(pred, truth=truth)).stderr
    assert not files(sweep.out)


def test_one_denied_dump_fails_alone(sweep, bucket, proxy):
    preds = [upload(model, bucket, "zip") for model in (sweep.a, sweep.b)]
    proxy.rule = lambda request: DENY if "b.zip" in request.path else None
    assert command(*sweep.arguments(*preds)).status == 3
    run = load(sweep.out)
    assert list(run.scores) == ["a"] and "was denied" in run.failed["b"]


@pytest.mark.parametrize("form", ["loose", "zip"])
def test_an_object_that_changes_during_a_run_is_noticed(sweep, bucket, s3_endpoint, proxy, monkeypatch, form):
    preds = [upload(model, bucket, form) for model in (sweep.a, sweep.b)]
    datasets.write(sweep.b / "0001/00002.png", np.full((24, 40), 2))
    count = ModelGroup.count

    with monkeypatch.context() as patch:
        patch.setattr(ModelGroup, "count", lambda *arguments: upload(sweep.b, bucket, form) and count(*arguments))
        ended = command(*sweep.arguments(*preds))
    assert ended.status == 3 and "changed" in scores_json(sweep.out)["failed"]["b"]
    assert contents(sweep.score(*preds).uri) == contents(sweep.score(sweep.a, sweep.b, out=f"{sweep.out}2").uri)


def test_a_busy_or_foreign_prefix_is_refused(sweep, bucket):
    with storage.hold(f"{bucket}/out"):
        assert "is busy" in command(*sweep.arguments(sweep.a, out=f"{bucket}/out")).stderr
    storage.write(f"{bucket}/out/notes.txt", b"mine")
    assert "is not a run" in command(*sweep.arguments(sweep.a, out=f"{bucket}/out", replace=True)).stderr
    assert objects(bucket) == {"out/notes.txt": b"mine"}
