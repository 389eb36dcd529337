"""The command line's local engine, which forks its workers, with faults."""

import os
import signal
import sys
from pathlib import Path

import psutil
import pytest
from support.ray_cluster import running, wait_until
from support.sweeps import Process, contents, shard_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

PRELUDE = """
import faulty_measure
from ray_eval.driver import groups
from ray_eval.execution import engine

engine.usable_cores, groups.measure = lambda: 2, faulty_measure.measure
"""


@pytest.fixture
def start(sweep, tmp_path):
    drivers = []

    def start_driver(fault, **variables):
        variables |= {"FAULT": fault, "NOTES": str(tmp_path), "PYTHONPATH": str(Path(__file__).parent)}
        drivers.append(Process(sweep.arguments(sweep.a, sweep.b), os.environ | variables, PRELUDE))
        return drivers[-1]

    yield start_driver
    for driver in drivers:
        driver.kill()


@pytest.fixture
def with_threads(sweep, tmp_path):
    return contents(sweep.score(sweep.a, sweep.b, out=tmp_path / "threads").uri)


def workers(notes):
    return {int(path.name.removeprefix("worker-")) for path in notes.glob("worker-*")}


def resumes(sweep, expected):
    kept = shard_files(sweep.out)
    assert kept and not (sweep.out / "scores.json").exists()
    return contents(sweep.score(sweep.a, sweep.b).uri) == expected and kept.items() < shard_files(sweep.out).items()


def test_a_killed_worker_is_replaced_and_the_results_are_those_of_threads(start, sweep, with_threads, tmp_path):
    driver = start("die once")
    ended = driver.ended()
    assert ended.status == 0, ended.stderr
    assert contents(sweep.out) == with_threads
    assert (tmp_path / "attempts").read_text() == ".."
    assert len(workers(tmp_path)) >= 2 and driver.pid not in workers(tmp_path)


def test_a_task_that_keeps_dying_ends_the_run(start, sweep, with_threads, tmp_path):
    ended = start("die").ended()
    assert ended.status == 1 and "died 3 times" in ended.stderr and "resume" in ended.stderr
    assert (tmp_path / "attempts").read_text() == "..."
    assert not any(map(psutil.pid_exists, workers(tmp_path)))
    assert resumes(sweep, with_threads)


def test_a_stall_ends_the_run(start, sweep, with_threads, tmp_path):
    ended = start("hang", RAY_EVAL_STALL_SECONDS="4").ended()
    assert ended.status == 1 and "stalled" in ended.stderr
    assert not any(map(psutil.pid_exists, workers(tmp_path)))
    assert resumes(sweep, with_threads)


@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGINT, 1), (signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_an_interrupted_driver_leaves_no_process(start, sweep, with_threads, tmp_path, ending, status):
    driver = start("hang")
    wait_until((tmp_path / "attempts").exists, 240)
    forks = psutil.Process(driver.pid).children()
    assert len(forks) == 2
    for process in [*forks, driver] if ending == signal.SIGINT else [driver]:  # a terminal signals them all
        process.send_signal(ending)
    assert driver.ended().status == status
    wait_until(lambda: not running(forks))
    assert resumes(sweep, with_threads)
