"""A small sweep of many shards, the command that scores it, and ways to look at the folder that it writes."""

import io
import json
import logging
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from support import datasets
from support.drawing import near, random_ids

import ray_eval
from ray_eval import cli, execution, storage
from ray_eval.driver import shards
from ray_eval.execution import Engine

# Every video is a shard of its own, and a long one is measured in several pieces.
SMALL = {"SMALLEST_SHARD": 1, "LARGEST_SHARD": 1, "SMALLEST_PIECE": 4, "LARGEST_PIECE": 4}
SHORT_LEASE = """
from ray_eval.storage.locks import lease as s3_lease
s3_lease.RENEW_SECONDS, s3_lease.LAPSE_SECONDS, s3_lease.TENURE_SECONDS = 0.5, 3, 3
"""
LENGTHS = {"bear": 5, "long": 22, "0001": 4, "pigs": 6}


def draw(lengths=LENGTHS, shape=(24, 40)):
    """Videos of two objects, which both show in the first frame."""
    rng = np.random.default_rng(0)
    videos = {name: np.array([random_ids(rng, *shape, 2) for _ in range(count)]) for name, count in lengths.items()}
    for masks in videos.values():
        masks[0, 0, :2] = 1, 2
    return videos


def predict(videos, seed):
    rng = np.random.default_rng(seed)
    return {name: [near(rng, mask, 2) for mask in masks] for name, masks in videos.items()}


class Sweep:
    """A DAVIS truth and the models a, b and c under `root`/inputs, with `out` beside it."""

    def __init__(self, root, videos=None):
        self.videos, self.inputs, self.out = videos or draw(), root / "inputs", root / "out"
        self.truth = datasets.davis17(self.inputs / "truth", self.videos)
        self.a, self.b, self.c = (
            datasets.dump(self.inputs / "models" / name, predict(self.videos, seed)) for seed, name in enumerate("abc")
        )

    def score(self, *preds, **options):
        return ray_eval.score("davis17", self.truth, preds, **{"out": self.out, "engine": "local"} | options)

    def arguments(self, *preds, **options):
        return score_arguments(preds, **{"truth": self.truth, "out": self.out} | options)


def score_arguments(preds, benchmark="davis17", **options):
    words = ["score", benchmark, *(f"--pred={pred}" for pred in preds)]
    return words + [f"--{key}" if value is True else f"--{key}={value}" for key, value in options.items()]


def cut_small(monkeypatch):
    for name, masks in SMALL.items():
        monkeypatch.setattr(shards, name, masks)


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    cut_small(monkeypatch)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    return Sweep(tmp_path)


@dataclass(frozen=True)
class Ended:
    status: int
    stdout: str
    stderr: str


def command(*arguments):
    """Run `ray-eval` in this process."""
    stdout, stderr, log = io.StringIO(), io.StringIO(), logging.getLogger("ray_eval")
    with (
        mock.patch.object(sys, "argv", ["ray-eval", *map(str, arguments)]),
        mock.patch.multiple(log, handlers=[], propagate=True, level=log.level),
        mock.patch.object(cli, "gc"),
        mock.patch.object(execution, "Engine", lambda compute, **_: Engine(compute)),  # this process is pytest's
        mock.patch.dict(os.environ),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        pytest.raises(SystemExit) as ending,
    ):
        cli.main()
    return Ended(ending.value.code, stdout.getvalue(), stderr.getvalue())


_LAUNCH = """
import signal
from ray_eval import cli
from ray_eval.driver import shards
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell turns it off for a job in the background
vars(shards).update({sizes})
{prelude}
cli.main()
"""


class Process(subprocess.Popen):
    """`ray-eval` in a process of its own, with small shards."""

    def __init__(self, arguments, environment, prelude="", sizes=SMALL):
        program = [sys.executable, "-c", _LAUNCH.format(sizes=sizes, prelude=prelude), *map(str, arguments)]
        super().__init__(program, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def ended(self):
        try:
            stdout, stderr = self.communicate(timeout=240)
        finally:
            self.kill()
        assert "Traceback" not in stderr, stderr
        return Ended(self.returncode, stdout, stderr)


def files(folder, pattern="**/*"):
    """Each file's identity, which any rewriting changes, by its path in the folder."""
    found = {path: path.stat() for path in Path(folder).glob(pattern) if path.is_file()}
    return {path.relative_to(folder).as_posix(): (one.st_ino, one.st_ctime_ns) for path, one in found.items()}


def objects(folder):
    """Each file's bytes by its path in the folder, which may lie in any store."""
    return {path: storage.read(f"{folder}/{path}") for path in storage.walk(folder)}


def shard_files(out, model="*"):
    return files(out, f"frames/{model}-*/*.parquet")


def scores_json(out):
    return json.loads(Path(out, "scores.json").read_text())


def contents(uri):
    """All that a finished run says, in a form to compare exactly."""
    run = ray_eval.load(uri)
    frames = run.frames.sort_by([(key, "ascending") for key in ("model", "video", "track", "frame")])
    return run.scores, run.intervals, run.signatures, repr(run.tracks.to_pylist()), repr(frames.to_pylist())
