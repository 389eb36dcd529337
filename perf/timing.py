"""Timing the command, and the work inside it."""

import subprocess
import sys
import time
from dataclasses import dataclass

from generated import fresh

import ray_eval
from ray_eval.execution import Engine

# A small process of its own, because a child's peak memory starts at its parent's.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-m", "ray_eval", *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


@dataclass
class Timed:
    seconds: float
    megabytes: float  # the peak of the largest process


def command(*args, out=None, runs=1):
    """The best of some runs of the whole command, start-up included."""
    results = []
    for _ in range(runs):
        words = [*map(str, args), *(["--out", str(fresh(out))] if out else [])]
        measured = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *words], text=True)
        results.append(Timed(*map(float, measured.split())))
    return min(results, key=lambda timed: timed.seconds)


def cpu_seconds(benchmark, truth, pred, out, runs=2, **options):
    """On one worker in this process, without start-up: the best of some runs."""
    times = []
    for _ in range(runs):
        fresh(out)
        start = time.process_time()
        ray_eval.score(benchmark, truth, pred, out=out, engine="local", workers=1, **options)
        times.append(time.process_time() - start)
    return min(times)


class TimedEngine(Engine):
    """Notes the seconds of each stage's longest task."""

    def __init__(self, compute):
        super().__init__(compute)
        self.longest = {}

    async def run(self, stage, function, *args, shared=()):
        return self._noted(stage, *await super().run(stage, _timed, function, *args, shared=shared))

    async def run_keeping(self, stage, function, *args, shared=()):
        timed, parts = await super().run_keeping(stage, _timed_keeping, function, *args, shared=shared)
        return self._noted(stage, *timed), parts

    def _noted(self, stage, seconds, result):
        self.longest[stage.name] = max(seconds, self.longest.get(stage.name, 0))
        return result


def _timed(function, *args):
    start = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - start, result


def _timed_keeping(function, *args):
    seconds, (summary, parts) = _timed(function, *args)
    return (seconds, summary), parts
