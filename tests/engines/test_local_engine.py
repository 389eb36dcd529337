import itertools
import os
import signal
import threading
import time

import pytest
from support.ray_cluster import wait_until

from ray_eval.errors import InputError, RayEvalError
from ray_eval.pipeline.engines import Compute, Engine, stop_if_cancelled
from ray_eval.pipeline.engines.compute import cgroup_quotas
from ray_eval.pipeline.engines.engine import ray_repays_start
from ray_eval.pipeline.engines.machines import Machine


@pytest.fixture
def engine(monkeypatch):
    monkeypatch.setattr("ray_eval.pipeline.engines.engine.usable_cores", lambda: 8)
    with Engine(Compute("local", workers=3)) as engine:
        yield engine


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"engine": "spark"}, "auto, local, ray"),
        ({"device": "tpu"}, "auto, cpu, gpu"),
        ({"workers": 0}, "at least 1"),
        ({"workers": True}, "whole number"),
        ({"address": ""}, "HOST:PORT"),
        ({"engine": "local", "address": "auto"}, "joins no cluster"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Compute(**settings)


def test_ray_address_names_a_cluster_unless_the_engine_is_local(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:1")
    assert [Compute(engine).cluster for engine in ("auto", "ray", "local")] == ["127.0.0.1:1", "127.0.0.1:1", None]
    assert Compute(address="auto").cluster == "auto"


def test_quotas_come_from_the_own_group_and_those_above(tmp_path):
    (tmp_path / "jobs/mine").mkdir(parents=True)
    (tmp_path / "membership").write_text("0::/jobs/mine\n")
    (tmp_path / "jobs/mine/cpu.max").write_text("max 100000\n")
    (tmp_path / "jobs/cpu.max").write_text("250000 100000\n")
    assert cgroup_quotas(tmp_path, tmp_path / "membership") == [3]


@pytest.mark.parametrize(("quota", "cores"), [("-1", []), ("50000", [1])])
def test_quotas_of_the_first_cgroup_version(tmp_path, quota, cores):
    (tmp_path / "cpu").mkdir()
    (tmp_path / "cpu/cpu.cfs_quota_us").write_text(quota)
    (tmp_path / "cpu/cpu.cfs_period_us").write_text("100000")
    assert cgroup_quotas(tmp_path, tmp_path / "absent") == cores


def test_ray_pays_only_for_much_work_on_many_cores():
    assert ray_repays_start(1_000_000, cores=64)
    assert not ray_repays_start(10_000, cores=64)
    assert not ray_repays_start(10**9, cores=2)


@pytest.mark.parametrize(
    ("cpus", "gpus", "threads", "spare"), [(32, 2, [8, 8], 16), (7, 2, [3, 3], 1), (1, 4, [1], 0), (0, 1, [], 0)]
)
def test_cpus_are_shared_out_among_gpus(cpus, gpus, threads, spare):
    machine = Machine(cpus, gpus)
    assert (machine.gpu_threads, machine.spare_cpus) == (threads, spare)


def test_planning_keeps_its_order_and_gets_threads_only_if_it_waits(engine):
    def late_for_the_first(number):
        time.sleep(0.05 * (number == 0))
        return number, threading.current_thread() is threading.main_thread()

    assert engine.map(late_for_the_first, range(5)) == [(number, True) for number in range(5)]
    assert engine.map(late_for_the_first, range(5), waits=True) == [(number, False) for number in range(5)]


def test_exactly_the_allowed_workers_count_at_once(engine):
    together = threading.Barrier(3, timeout=30)

    def meet(number, device):
        together.wait()
        return number, device, threading.get_ident()

    numbers, devices, threads = zip(*engine.count(meet, range(12)), strict=True)
    assert (sorted(numbers), set(devices), len(set(threads))) == (list(range(12)), {"cpu"}, 3)


def test_items_are_taken_lazily(engine):
    items = itertools.count()
    next(engine.count(lambda *_: None, items))
    assert next(items) <= 6


def test_a_failure_arrives_as_itself_after_the_other_tasks_have_stopped(engine):
    started, stopped = threading.Event(), threading.Event()

    def work(number, _):
        if number:
            started.wait()
            raise InputError("00012.png is damaged")
        try:
            while True:
                started.set()
                time.sleep(0.01)
                stop_if_cancelled()
        finally:
            stopped.set()

    with pytest.raises(InputError, match=r"^00012\.png is damaged$"):
        list(engine.count(work, range(2)))
    assert stopped.is_set()


def test_a_stall_ends_the_run_even_if_the_task_never_returns(drive):
    program = """
        with Engine(Compute("local")) as engine:
            print(failure(lambda: list(engine.count(lambda *_: time.sleep(600), [0]))))
    """
    assert "stalled: no task finished for 0.2 s" in drive(program, RAY_EVAL_STALL_SECONDS="0.2").output()


@pytest.mark.parametrize("text", ["soon", "0", "nan"])
def test_a_bad_stall_limit_is_refused(monkeypatch, text):
    monkeypatch.setenv("RAY_EVAL_STALL_SECONDS", text)
    with pytest.raises(InputError, match="RAY_EVAL_STALL_SECONDS"):
        Engine(Compute())


def test_running_out_of_memory_is_a_message():
    with pytest.raises(RayEvalError, match="out of memory"), Engine(Compute("local")) as engine:
        engine.map(bytearray, [1 << 60])


def test_sigterm_unwinds_a_local_run(drive, tmp_path):
    driver = drive("""
        try:
            with Engine(Compute("local")) as engine:
                list(engine.count(write_for_ever, ["dots"]))
        finally:
            print("unwound")
    """)
    wait_until((tmp_path / "dots").exists)
    os.kill(driver.pid, signal.SIGTERM)
    assert (driver.communicate(timeout=30), driver.returncode) == (("unwound\n", ""), 143)


def test_a_small_job_never_imports_ray(drive):
    program = """
        with Engine(Compute()) as engine:
            engine.require_shared(["."], ".")
            engine.expect(1000)
            print(engine.finish(sum, engine.count(square, engine.map(abs, [-1, -2]))), "ray" in sys.modules)
    """
    assert drive(program).output() == "5 False\n"
