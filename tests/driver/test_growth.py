"""Files, requests and tasks grow with the work, and no faster."""

import shutil
from collections import Counter
from urllib.parse import unquote

import pytest
from support import datasets, s3
from support.flaky_proxy import FlakyProxy
from support.sweeps import Sweep, command, draw, files

from ray_eval import storage
from ray_eval.driver import shards
from ray_eval.execution import Engine
from ray_eval.protocol.predictions.outlines import VideoOutline


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """Of several shards and pieces, and with reading ahead cut down to match."""
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    for name, masks in {"SMALLEST_SHARD": 20, "LARGEST_SHARD": 20, "SMALLEST_PIECE": 10}.items():
        monkeypatch.setattr(shards, name, masks)
    monkeypatch.setattr("ray_eval.storage.read_ahead.BATCH_FILES", 16)
    monkeypatch.setattr("ray_eval.storage.read_ahead.BATCH_BYTES_PER_SOURCE", 4000)
    return Sweep(tmp_path, draw(dict.fromkeys("abcd", 12), (8, 16)))


@pytest.fixture
def proxy(bucket, s3_endpoint, monkeypatch):
    s3.client()  # which goes on reaching the server directly
    with FlakyProxy(s3_endpoint) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


def add_models(sweep, bucket, numbers):
    archive = datasets.zipped(sweep.a, f"{sweep.a}.zip")
    for number in numbers:
        s3.upload(archive, f"{bucket}/models/m{number}.zip")


def requests_of(proxy, *arguments):
    proxy.requests.clear()
    ended = command(*arguments)
    assert ended.status == 0, ended.stderr
    return [(request.method, unquote(request.path)) for request in proxy.requests if "lock" not in request.path]


def test_requests_follow_the_number_of_models(sweep, bucket, proxy):
    def score(out):
        return requests_of(proxy, *sweep.arguments(f"{bucket}/models/{{model}}.zip", out=f"{bucket}/{out}"))

    add_models(sweep, bucket, range(2))
    few = score("few")
    add_models(sweep, bucket, range(2, 20))
    many = score("many")
    for counted in lambda method, path: method == "GET", lambda method, path: ".zip" in path, lambda *_: True:
        assert sum(counted(*request) for request in many) <= 10 * sum(counted(*request) for request in few)

    again = score("many")
    assert Counter(method for method, path in again if ".zip" in path) == {"HEAD": 20}
    assert {method for method, _ in again} == {"GET", "HEAD"} and len(again) < len(many) / 10

    add_models(sweep, bucket, [99])
    one_more = score("many")
    changed = {path.partition("/many/")[2] for method, path in one_more if method in ("PUT", "DELETE")}
    assert {path for path in changed if "m99" not in path} == {
        "report.html",
        "run.json",
        "scores.json",
        "tracks.parquet",
        "work/status.json",
    }
    assert not [path for method, path in one_more if method == "GET" and "/frames/m" in path]
    assert {path for method, path in one_more if method == "GET" and ".zip" in path} == {f"{bucket[4:]}/models/m99.zip"}


def job_of_three_runs(sweep, truth, tmp_path):
    videos = datasets.write(tmp_path / "videos.txt", "a\nc\n")
    run = f"benchmark: davis17, truth: '{truth}', pred: {sweep.a}"
    runs = f"{{name: some, videos: {videos}, {run}}}, {{name: all, {run}}}, {{name: lenient, missing: zero, {run}}}"
    return datasets.write(tmp_path / "job.yaml", f"out: {sweep.out}\nruns: [{runs}]")


def test_a_truth_that_several_runs_use_is_listed_once(sweep, bucket, proxy, tmp_path):
    job = job_of_three_runs(sweep, s3.upload(sweep.truth, f"{bucket}/truth"), tmp_path)
    listed = Counter(path for _, path in requests_of(proxy, "run", job) if "prefix=" in path and "480p/" in path)
    by_video = [sum(count for path, count in listed.items() if f"480p/{video}/" in path) for video in "abcd"]
    assert by_video == [1, 1, 1, 1]


def test_a_truth_that_several_runs_use_is_converted_once(sweep, bucket, proxy, tmp_path):
    archive = shutil.make_archive(sweep.truth, "gztar", sweep.truth)
    job = job_of_three_runs(sweep, s3.upload(archive, f"{bucket}/truth.tar.gz"), tmp_path)
    requests_of(proxy, "run", job)
    whole_reads = [one for one in proxy.requests if one.method == "GET" and ".gz" in one.path.partition("?")[0]]
    assert len([one for one in whole_reads if "Range" not in one.headers]) == len(files(sweep.out, "**/*.pack")) == 1


def test_a_jobs_runs_overlap(sweep, tmp_path, monkeypatch):
    locks, hold = [], storage.Fence.write

    def noting(*arguments):
        locks.append(len(files(sweep.out, "*/work/lock")))
        return hold(*arguments)

    monkeypatch.setattr(storage.Fence, "write", noting)
    assert command("run", job_of_three_runs(sweep, sweep.truth, tmp_path)).status == 0
    assert max(locks) == 3


def cut(videos, masks):
    return shards.cut_shards([(None, [VideoOutline(str(video), masks, "", "") for video in range(videos)])])


def test_a_sweep_of_four_million_masks_leaves_under_a_thousand_files(tmp_path, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    small = Sweep(tmp_path)
    small.score(small.a, small.b)
    beside_shards = [path for path in files(small.out) if not path.startswith("frames/")]
    assert 100 * (len(cut(400, 100)) + len(beside_shards) / 2) < 1000


def test_one_model_of_a_mid_sized_benchmark_is_spread_over_hundreds_of_workers(tmp_path, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    stages, run_keeping = Counter(), Engine.run_keeping
    monkeypatch.setattr(Engine, "width", 150)
    monkeypatch.setattr(Engine, "run_keeping", lambda *a, **k: stages.update([a[1].name]) or run_keeping(*a, **k))
    sweep = Sweep(tmp_path, draw({"0": 102}, (4, 8)))
    for video in range(1, 400):
        for folder in sweep.truth / "Annotations/480p", sweep.a:
            (folder / str(video)).symlink_to(folder / "0")
    datasets.write(sweep.truth / "ImageSets/2017/val.txt", "\n".join(map(str, range(400))))
    sweep.score(sweep.a)
    assert stages["measure"] >= 200 and len(files(sweep.out, "frames/*/*")) == 4
