"""`ray-eval status`, the lines of progress, and the estimate of `--dry-run`."""

import fcntl
import json
import os
import re
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import datasets, s3
from support.flaky_proxy import DENY, FlakyProxy
from support.sweeps import LENGTHS, Process, Sweep, command, draw, files

import ray_eval
from ray_eval import storage
from ray_eval.api.jobs.job_file import read_job
from ray_eval.api.jobs.sweep import HeldJob, hold_job, requests_of, run_job
from ray_eval.api.status import truth_sizes
from ray_eval.cli import console
from ray_eval.driver import groups, status_writer
from ray_eval.driver.models import ModelScorer
from ray_eval.execution import Compute, Engine
from ray_eval.report import progress_text
from ray_eval.stages.measure.task import measure
from ray_eval.storage.locks import lease

MASKS = sum(frames - 2 for frames in LENGTHS.values())  # of one model: DAVIS scores no first or last frame
RELEASED = sorted(Path(__file__).parents[1].glob("released/format-*/*/scores.json"))
GATE = threading.Event()


def status(folder):
    ended = command("status", folder, "--format=json")
    assert (ended.status, ended.stderr) == (0, "")
    return json.loads(ended.stdout)


def until(condition):
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.02)
    pytest.fail("it never came to that")


def job_file(sweep, out=None, **runs):
    runs = {"first": sweep.inputs / "models/{model}"} | runs
    listed = [
        {"name": name, "benchmark": "davis17", "truth": str(sweep.truth), "pred": str(pred)}
        for name, pred in runs.items()
    ]
    job = {"out": str(out or sweep.out), "engine": "local", "workers": 2, "runs": listed}
    return datasets.write(sweep.inputs / "job.yaml", json.dumps(job))


def measure_behind_gate(piece, *arguments):
    if piece[0].clip.video == "pigs":
        assert GATE.wait(60)
    return measure(piece, *arguments)


@pytest.fixture
def held(sweep, monkeypatch):
    """`with held(work)` has that work stuck at the video pigs, in another thread, and then lets it finish."""
    monkeypatch.setattr(groups, "measure", measure_behind_gate)
    for name in "TICK_SECONDS", "DISK_SECONDS", "BUCKET_SECONDS":
        monkeypatch.setattr(status_writer, name, 0.05)

    @contextmanager
    def hold(work):
        GATE.clear()
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(work)
            try:
                yield
            finally:
                GATE.set()
        result.result()

    return hold


def run_here(file):
    with Engine(Compute("local", workers=2)) as engine:
        return run_job(read_job(str(file)), engine)


def stuck(folder):
    """The status, once it shows some masks done and a task at the gate."""

    def look():
        ended = command("status", folder, "--format=json")
        found = json.loads(ended.stdout or "{}")
        at_gate = [task for task in found.get("slowest_tasks", ()) if "pigs" in task["subject"]]
        return found if at_gate and found["masks"]["done"] else None

    return until(look)


def test_a_finished_run_tells_its_masks_failures_and_cost(sweep):
    (sweep.c / "bear/00002.png").unlink()
    sweep.score(sweep.a, sweep.b, sweep.c)
    before, found = files(sweep.out), status(sweep.out)
    assert (found["state"], found["masks"]) == ("finished", {"done": 2 * MASKS, "of": 2 * MASKS})
    [run] = found["runs"]
    assert run["scored"] == ["a", "b"] and "missing predicted frames" in run["failed"]["c"]
    scored = [file for video in (*sweep.a.iterdir(), *sweep.b.iterdir()) for file in sorted(video.iterdir())[1:-1]]
    inputs = sum(file.stat().st_size for file in scored)
    assert found["bytes_read"] >= inputs and found["requests"] == 0 and found["cpu_hours"] > 0
    table = command("status", sweep.out).stdout
    assert "failed: c: missing predicted frames" in table and "kB read, 0 requests" in table and "CPU-hours" in table
    assert files(sweep.out) == before


def test_the_cost_adds_up_and_a_rerun_with_nothing_to_do_leaves_it(sweep):
    sweep.score(sweep.a)
    first = status(sweep.out)
    sweep.score(sweep.a)
    assert status(sweep.out) == first
    sweep.score(sweep.b)
    second = status(sweep.out)
    assert second["masks"] == {"done": 2 * MASKS, "of": 2 * MASKS} and second["bytes_read"] > first["bytes_read"]


@pytest.mark.parametrize("store", ["disk", "s3", "gs"])
def test_a_running_job_shows_its_progress_and_readers_are_told_to_wait(sweep, held, request, store):
    fixture = {"s3": "bucket", "gs": "google_bucket"}.get(store)
    out = f"{request.getfixturevalue(fixture)}/out" if fixture else sweep.out
    job = job_file(sweep, out, first=sweep.a, absent=sweep.inputs / "none/{model}")
    with held(lambda: run_here(job)):
        found = stuck(out)
        assert found["state"] == "running" and 0 < found["masks"]["done"] < found["masks"]["of"] == MASKS
        assert [(run["name"], run["state"]) for run in found["runs"]] == [("first", "running"), ("absent", "failed")]
        assert found["seconds_left"] > 0 and found["workers"] >= 1 and found["runs"][0]["unfinished"] == ["a"]
        assert status(f"{out}/first")["state"] == "running"
        for folder in out, f"{out}/first":
            refused = command("compare", folder)
            assert refused.status == 2 and "still running" in refused.stderr and "resume" not in refused.stderr
            with pytest.raises(ray_eval.InputError, match="still running"):
                ray_eval.load(folder)
    found = status(out)
    assert (found["state"], found["masks"]) == ("finished", {"done": MASKS, "of": MASKS})
    assert "none" in found["runs"][1]["error"] and bool(found["requests"]) == (store != "disk")
    assert status(f"{out}/first")["masks"] == found["masks"]


def test_without_a_terminal_lines_keep_coming_while_no_task_finishes(sweep, held, monkeypatch):
    lines, echo = [], console._echo

    def let_go_after_three(text, stream):
        if "no task has finished" in text and "% done" in text and " 0 masks a second" not in text:
            lines.append(text)
        if len(lines) >= 3:
            GATE.set()
        echo(text, stream)

    GATE.clear()
    monkeypatch.setattr(console, "LINE_SECONDS", 0.05)
    monkeypatch.setattr(progress_text, "_SILENCE_SECONDS", 0.1)
    monkeypatch.setattr(console, "_echo", let_go_after_three)
    ended = command("run", job_file(sweep))
    assert ended.status == 0 and "progress" not in ended.stdout
    line = rf"job.yaml: \d+% done, \d+ of {3 * MASKS} masks, \d+ masks a second, [\d:]+ left, \d workers?; first"
    assert len(re.findall(line, ended.stderr, re.M)) >= 3, ended.stderr


STUCK_IN_WORKER = """
import time
from ray_eval.driver import groups, status_writer
from ray_eval.execution import engine
status_writer.TICK_SECONDS = status_writer.DISK_SECONDS = 0.05
engine.usable_cores, measure = lambda: 2, groups.measure
def stuck(piece, *arguments):  # which only a forked worker can find
    time.sleep(600 * (piece[0].clip.video == "pigs"))
    return measure(piece, *arguments)
groups.measure = stuck
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the pool does not fork")
def test_a_killed_driver_is_stopped_until_the_job_is_resumed(sweep):
    job = job_file(sweep)
    driver = Process(["run", job], os.environ, STUCK_IN_WORKER)
    try:
        assert stuck(sweep.out)["cpu_hours"] > 0
        until(lambda: files(sweep.out, "first/frames/*/*.parquet"))
    finally:
        driver.kill()
        driver.ended()
    found = status(sweep.out)
    assert [found["state"], found["runs"][0]["state"], status(sweep.out / "first")["state"]] == ["stopped"] * 3
    assert f"process {driver.pid}) died" in found["error"] and found["seconds_left"] is None
    assert "resume it" in command("compare", sweep.out).stderr
    left = re.search(r"first: 3 of 3 models, about (\d+) masks", command("run", job, "--dry-run").stdout)
    assert 0 < int(left[1]) < 3 * MASKS
    assert command("run", job).status == 0
    assert status(sweep.out)["state"] == "finished"


def interrupt(*_):
    raise KeyboardInterrupt


def test_an_interrupted_run_is_stopped(sweep, monkeypatch):
    monkeypatch.setattr(ModelScorer, "_reduce", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sweep.score(sweep.a)
    found = status(sweep.out)
    assert (found["state"], found["error"]) == ("stopped", "it was interrupted.")
    assert "run the same command again" in command("status", sweep.out).stdout


def test_a_lease_that_has_lapsed_is_a_dead_driver(sweep, bucket, monkeypatch):
    lease.Lease(bucket, f"{bucket}/out/.lock").acquire()
    assert status(f"{bucket}/out")["state"] == "running"
    monkeypatch.setattr(lease, "LAPSE_SECONDS", 0)
    assert status(f"{bucket}/out")["state"] == "stopped"


def test_requests_are_those_that_the_store_saw_and_status_only_reads(tmp_path, bucket, s3_endpoint, monkeypatch):
    sweep, out = Sweep(tmp_path, draw({"bear": 3, "0001": 4})), f"{bucket}/out"
    truth, pred = s3.upload(sweep.truth, f"{bucket}/truth"), s3.upload(sweep.a, f"{bucket}/a")
    monkeypatch.setattr(status_writer, "TICK_SECONDS", 600)
    with FlakyProxy(s3_endpoint) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        storage.stat(out)  # connects
        proxy.requests.clear()
        ray_eval.score("davis17", truth, pred, out=out, engine="local")
        seen = next(at for at, one in enumerate(proxy.requests) if one.method == "PUT" and "status.json" in one.path)
        proxy.requests.clear()
        assert status(out)["requests"] == seen
        assert {one.method for one in proxy.requests} <= {"GET", "HEAD"}


def test_a_status_that_cannot_be_written_or_read_costs_no_score(sweep, bucket, s3_endpoint, monkeypatch, caplog):
    with FlakyProxy(s3_endpoint, lambda request: DENY if "status.json" in request.path else None) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        assert list(sweep.score(sweep.a, out=f"{bucket}/out").scores) == ["a"]
    assert caplog.text.count("may lag behind") == 1


@pytest.mark.parametrize("damage", [lambda text: text[:50], lambda text: text.replace('"counted": ', '"counted": -')])
def test_a_damaged_record_counts_as_none(sweep, damage):
    sweep.score(sweep.a)
    record = sweep.out / "work/status.json"
    record.write_text(damage(record.read_text()))
    assert [status(sweep.out)[key] for key in ("state", "bytes_read")] == ["finished", None]
    assert list(sweep.score(sweep.b).scores) == ["a", "b"]


def test_an_onlooker_does_not_make_a_folder_busy(tmp_path):
    with datasets.write(tmp_path / "work/lock", "{}").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        threading.Timer(0.05, fcntl.flock, [lock, fcntl.LOCK_UN]).start()
        with storage.hold(str(tmp_path)):
            assert storage.find_lock(str(tmp_path), "work/lock").is_held


def test_a_dry_run_estimates_from_what_the_job_has_done(sweep, monkeypatch):
    job = job_file(sweep)
    assert f"first: 3 of 3 models, about {3 * MASKS} masks" in command("run", job, "--dry-run").stdout
    with monkeypatch.context() as patch:
        patch.setattr(truth_sizes, "SURVEY_SECONDS", 0)
        assert "first: 3 of 3 models; the masks are known once" in command("run", job, "--dry-run").stdout
    assert not sweep.out.exists()
    command("run", job)
    assert "first: nothing" in command("run", job, "--dry-run").stdout
    shutil.copytree(sweep.a, sweep.a.with_name("d"))
    before, plan = files(sweep.out), command("run", job, "--dry-run").stdout
    assert f"first: 1 of 4 models, about {MASKS} masks" in plan and re.search(r"about [\d:]+ and .* CPU-hours", plan)
    assert files(sweep.out) == before


@pytest.mark.parametrize("scores", RELEASED, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_a_folder_of_a_release(scores, tmp_path):
    found = status(scores.parent)
    assert found["state"] == "finished" and found["masks"]["done"] == found["masks"]["of"] > 0
    assert found["runs"][0]["scored"] == ["first", "second"]
    assert (found["cpu_hours"] is not None) == (scores.parent / "work/status.json").exists()
    shutil.copytree(scores.parent, tmp_path / "job/run", ignore=shutil.ignore_patterns("scores.json"))
    assert [status(tmp_path / folder)["state"] for folder in ("job", "job/run")] == ["stopped"] * 2


def test_a_job_without_a_record_and_names_that_stay_text(sweep):
    shutil.rmtree(sweep.c / "bear")
    sweep.c.rename(sweep.c.with_name("=c"))
    command("run", job_file(sweep, absent=sweep.inputs / "none/{model}"))
    shutil.rmtree(sweep.out / ".work")
    found = status(sweep.out)
    assert [found["state"], *(run["state"] for run in found["runs"])] == ["finished", "finished", "failed"]
    assert list(found["runs"][0]["failed"]) == ["=c"]


def test_a_watch_is_running_between_passes_and_shows_who_is_pending(sweep):
    datasets.write(sweep.a / "_SUCCESS", "done")
    job = job_file(sweep, none_ready=sweep.b)
    job.write_text(job.read_text().replace('"benchmark"', '"ready": "_SUCCESS", "benchmark"'))
    with hold_job(str(sweep.out)) as fence, Engine(Compute("local")) as engine:
        run_job(read := read_job(str(job)), engine, held=HeldJob(fence, requests_of(read)))
        found = status(sweep.out)
        assert "pending: first, c: " in command("status", sweep.out).stdout
    assert (found["state"], found["masks"]) == ("running", {"done": MASKS, "of": MASKS})
    first, second = found["runs"]
    assert (first["scored"], list(first["pending"]), second["state"]) == (["a"], ["b", "c"], "waiting")
    assert "_SUCCESS" in first["pending"]["b"] and "_SUCCESS" in second["pending"]["b"]
    assert status(sweep.out)["state"] == "finished"
    assert command("forget", sweep.out, "--model=c").status == 0
    assert list(status(sweep.out)["runs"][0]["pending"]) == ["b"]


def test_other_folders_are_refused(tmp_path):
    file = datasets.write(tmp_path / "notes/summary.txt", "mine")
    for path, words in {tmp_path / "typo": "does not exist", file: "is a file", file.parent: "neither"}.items():
        ended = command("status", path)
        assert ended.status == 2 and f"{path} " in ended.stderr and words in ended.stderr
