"""Engine, workers and the way the work is cut change no score, track or frame row."""

import pytest
from support import datasets
from support.sweeps import contents, draw, files, predict

import ray_eval
from ray_eval.driver import shards

BENCHMARKS = ("davis17", "mosev2", "davis17-unsupervised")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """One video is longer than a batch, and is cut by frame range where its benchmark allows."""
    root = tmp_path_factory.mktemp("agree")
    videos = draw({"bear": 5, "long": 130, "0001": 3, "pigs": 12})
    for benchmark in BENCHMARKS:
        getattr(datasets, benchmark.replace("-", "_"))(root / benchmark, videos)
    for seed in range(3):
        datasets.dump(root / f"models/step-{seed}", predict(videos, seed))
    return root


def sizes(shard, piece, together):
    cuts = {"SMALLEST_SHARD": shard, "LARGEST_SHARD": shard, "SMALLEST_PIECE": piece, "LARGEST_PIECE": piece}
    return cuts | {"MOST_MODELS_TOGETHER": together}


def score(data, benchmark, out, workers, cuts):
    with pytest.MonkeyPatch.context() as patch:
        for name, size in cuts.items():
            patch.setattr(shards, name, size)
        patch.setattr("ray_eval.execution.engine.usable_cores", lambda: workers)
        return ray_eval.score(benchmark, data / benchmark, data / "models/{model}", out=out, engine="local").uri


def results(out):
    official = {path: (out / path).read_bytes() for path in files(out, "official/**/*")}
    return contents(out), (out / "scores.json").read_text(), official


@pytest.fixture(scope="module")
def in_one_shard(data):
    for benchmark in BENCHMARKS:
        score(data, benchmark, data / "whole" / benchmark, 1, sizes(10_000, 10_000, 3))
        assert len(files(data / "whole" / benchmark, "frames/*/*")) == 3
    return {benchmark: results(data / "whole" / benchmark) for benchmark in BENCHMARKS}


@pytest.mark.parametrize("benchmark", BENCHMARKS)
@pytest.mark.parametrize(("workers", "cuts"), [(1, sizes(1, 1, 1)), (2, sizes(60, 7, 2)), (16, sizes(10, 100, 3))])
def test_threads_and_shards(data, in_one_shard, tmp_path, benchmark, workers, cuts):
    score(data, benchmark, tmp_path, workers, cuts)
    assert len(files(tmp_path, "frames/*/*")) > 3
    assert results(tmp_path) == in_one_shard[benchmark]
