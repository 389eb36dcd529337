"""Timing the command, and the work inside it."""

import subprocess
import sys
import time
from dataclasses import dataclass

from generated import fresh

import ray_eval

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
