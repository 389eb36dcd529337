"""Whole runs with Google's and Azure's stores, alone and beside S3 and the disk."""

from unittest import mock

import pytest
from botocore.session import Session
from support import clouds, datasets, s3
from support.flaky_proxy import FlakyProxy, refuse_strangers
from support.sweeps import Sweep, command, contents, draw

from ray_eval import storage
from ray_eval.driver import tasks


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    return Sweep(tmp_path, draw({"bear": 3, "0001": 4}))


@pytest.mark.parametrize("cloud", ["gs", "az"])
def test_every_command_takes_the_address(sweep, request, cloud, tmp_path):
    bucket = request.getfixturevalue(clouds.FIXTURES[cloud])
    truth = clouds.copy(sweep.truth, f"{bucket}/truth")
    for model in sweep.a, sweep.b:
        packed = f"{bucket}/models/{model.name}/davis.zip"
        assert command("check", "davis17", "--truth", truth, "--pred", model, "--pack", packed).status == 0
    run = f"name: davis, benchmark: davis17, truth: '{truth}', pred: '{bucket}/models/{{model}}/davis.zip'"
    storage.write(f"{bucket}/job.yaml", f"out: {bucket}/out\nruns: [{{{run}}}]".encode())
    assert command("run", f"{bucket}/job.yaml").status == 0
    assert contents(f"{bucket}/out/davis") == contents(sweep.score(sweep.a, sweep.b).uri)
    written = storage.walk(f"{bucket}/out")
    assert command("run", f"{bucket}/job.yaml").status == 0
    assert storage.walk(f"{bucket}/out") == written and not any("lock" in path for path in written)
    assert command("compare", f"{bucket}/out").status == 0
    assert command("report", f"{bucket}/out/davis").status == 0
    assert storage.stat(f"{bucket}/out/davis/report.html").size > 100_000


@pytest.mark.parametrize(("cloud", "engine"), [("gs", "local"), pytest.param("az", "ray", marks=pytest.mark.faults)])
def test_one_run_may_mix_stores(sweep, request, bucket, google_bucket, cloud, engine):
    third = request.getfixturevalue(clouds.FIXTURES[cloud])
    truth = clouds.copy(sweep.truth, f"{google_bucket}/truth")
    preds = s3.upload(datasets.zipped(sweep.a, f"{sweep.a}.zip"), f"{bucket}/a.zip"), clouds.copy(sweep.b, f"{third}/b")
    ended = command(*sweep.arguments(*preds, sweep.c, truth=truth, out=f"{third}/out", engine=engine))
    assert ended.status == 0, ended.stderr
    assert contents(f"{third}/out") == contents(sweep.score(sweep.a, sweep.b, sweep.c).uri)


@pytest.fixture(params=[0, 2], ids=["started again", "for comparison, not started again"])
def status(request, monkeypatch):
    """The exit status of a run whose first task misses its credentials."""
    if request.param:
        monkeypatch.setattr(tasks, "CREDENTIALS_PAUSES_SECONDS", [])
    return request.param


def test_a_task_that_is_refused_a_token(sweep, google, google_bucket, monkeypatch, status):
    pred = clouds.copy(sweep.a, f"{google_bucket}/a")
    clouds.forget_credentials(monkeypatch, "gs")
    answers = iter([False] * 4)  # The task looks for a file and for a folder, and asks by name and by address.
    google.gives_token = lambda: next(answers, True)
    assert command(*sweep.arguments(pred, workers=1)).status == status


def test_a_task_that_finds_no_aws_keys(sweep, bucket, s3_endpoint, monkeypatch, status):
    pred = s3.upload(datasets.zipped(sweep.a, f"{sweep.a}.zip"), f"{bucket}/a.zip")
    # botocore gives None when the metadata service turns it away.
    look_ups, real = iter([lambda session: None]), Session.get_credentials
    monkeypatch.setattr(Session, "get_credentials", lambda session: next(look_ups, real)(session))
    with FlakyProxy(s3_endpoint, refuse_strangers) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        assert command(*sweep.arguments(pred, workers=1)).status == status


def test_without_credentials_anywhere_no_task_is_started_again(sweep, google_bucket, monkeypatch):
    pred = clouds.copy(sweep.a, f"{google_bucket}/a")
    clouds.forget_credentials(monkeypatch, "gs")
    monkeypatch.setattr(tasks, "asyncio", mock.Mock(sleep=(pause := mock.AsyncMock())))
    ended = command(*sweep.arguments(pred, workers=1))
    assert ended.status == 2 and ended.stderr.count("no Google Cloud credentials") == 1
    assert pause.await_count == 1
