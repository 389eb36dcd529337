"""The command line's local engine, which forks its workers, with faults."""

import os
import signal
import sys

import psutil
import pytest
from support.ray_cluster import running, wait_until
from support.sweeps import Process, contents, shard_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

# Each task notes its process. The fault strikes the one that holds the first frame of `pigs`, once some work is done.
PRELUDE = """
import os, signal, time
from pathlib import Path
from ray_eval.pipeline import driver
from ray_eval.pipeline.engines import engine

engine.usable_cores, count_shard, notes = lambda: 2, driver.count_shard, Path({notes!r})

def faulty(task, device):
    (notes / f"worker-{{os.getpid()}}").touch()
    if any(work.clip.video == "pigs" and "00001" in work.clip.frames for work in task.works):
        while not any(Path(task.out).glob("frames/*/*.parquet")):
            time.sleep(0.01)
        with (notes / "attempts").open("a") as attempts:
            attempt = attempts.tell()
            attempts.write(".")
        {fault}
    return count_shard(task, device)

driver.count_shard = faulty
"""
DIE, HANG = "os.kill(os.getpid(), signal.SIGKILL)", "time.sleep(600)"


@pytest.fixture
def start(sweep, tmp_path):
    drivers = []

    def start_driver(fault, **variables):
        prelude = PRELUDE.format(notes=str(tmp_path), fault=fault)
        drivers.append(Process(sweep.arguments(sweep.a, sweep.b), os.environ | variables, prelude))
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
    driver = start(f"if attempt == 0: {DIE}")
    ended = driver.ended()
    assert ended.status == 0, ended.stderr
    assert contents(sweep.out) == with_threads
    assert (tmp_path / "attempts").read_text() == ".."
    assert len(workers(tmp_path)) >= 2 and driver.pid not in workers(tmp_path)


def test_a_task_that_keeps_dying_ends_the_run(start, sweep, with_threads, tmp_path):
    ended = start(DIE).ended()
    assert ended.status == 1 and "died 3 times" in ended.stderr and "resume" in ended.stderr
    assert (tmp_path / "attempts").read_text() == "..."
    assert not any(map(psutil.pid_exists, workers(tmp_path)))
    assert resumes(sweep, with_threads)


def test_a_stall_ends_the_run(start, sweep, with_threads, tmp_path):
    ended = start(HANG, RAY_EVAL_STALL_SECONDS="4").ended()
    assert ended.status == 1 and "stalled" in ended.stderr
    assert not any(map(psutil.pid_exists, workers(tmp_path)))
    assert resumes(sweep, with_threads)


@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGINT, 1), (signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_an_interrupted_driver_leaves_no_process(start, sweep, with_threads, tmp_path, ending, status):
    driver = start(HANG)
    wait_until((tmp_path / "attempts").exists, 240)
    forks = psutil.Process(driver.pid).children()
    assert len(forks) == 2
    for process in [*forks, driver] if ending == signal.SIGINT else [driver]:  # a terminal signals them all
        process.send_signal(ending)
    assert driver.ended().status == status
    wait_until(lambda: not running(forks))
    assert resumes(sweep, with_threads)
