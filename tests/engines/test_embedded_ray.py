import os
import signal
import tempfile
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest
from support.ray_cluster import running, wait_until


@pytest.fixture
def private():
    """Variables that give a driver an empty HOME and an empty temporary folder."""
    with tempfile.TemporaryDirectory(dir="/tmp") as home, tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        yield {"HOME": home, "TMPDIR": temporary}


def litter(private):
    return [path for folder in private.values() for path in Path(folder).iterdir()]


def test_a_whole_job_is_silent_private_and_leaves_nothing(drive, private, tmp_path):
    program = """
        import psutil, signal
        before = dict(os.environ)
        for _ in range(2):  # the second cluster has another token
            with Engine(Compute("ray")) as engine:
                assert engine.map(square, range(300)) == [n * n for n in range(300)]
                assert sorted(engine.count(square, iter(range(300)))) == [n * n for n in range(300)]
                assert engine.finish(variable, "HOME") == os.environ["HOME"]
                assert engine.finish(variable, "RAY_AUTH_MODE") == "token"
                assert failure(lambda: list(engine.count(refuse, ["a.png"]))) == "InputError: a.png is damaged"
                try:
                    engine.map(divide, [0])
                except ZeroDivisionError as error:
                    print(type(error).__name__, "in divide" in error.__notes__[0])

                processes = psutil.Process().children(recursive=True)
                programs = [word for process in processes for word in process.cmdline()[:3]]
                assert not [word for word in programs if "dashboard" in word.lower()]  # it would look for a cloud
                sockets = [link for process in [psutil.Process(), *processes] for link in process.net_connections()]
                ends = {end.ip.removeprefix("::ffff:") for link in sockets for end in (link.laddr, link.raddr) if end}
                assert ends == {"127.0.0.1"}, ends
                assert os.environ == before
            assert all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in processes)
        assert os.environ == before and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    """
    assert drive(program, **private).output() == "ZeroDivisionError True\n" * 2
    assert litter(private) == list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_an_interrupted_driver_leaves_nothing(drive, private, tmp_path, ending, status):
    program = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell turns it off for a job in the background
        try:
            with Engine(Compute("ray", workers=1)) as engine:
                list(engine.count(write_for_ever, itertools.repeat("dots")))
        except KeyboardInterrupt:
            sys.exit(130)
    """
    driver = drive(program, **private)
    wait_until((tmp_path / "dots").exists)
    processes = psutil.Process(driver.pid).children(recursive=True)
    assert running(processes) and litter(private)
    os.killpg(driver.pid, ending)
    assert (driver.communicate(timeout=60), driver.returncode) == (("", ""), status)
    if ending == signal.SIGKILL:
        wait_until(lambda: not running(processes) and not litter(private), 10)
    assert running(processes) == litter(private) == []


def test_a_driver_killed_while_ray_starts_leaves_nothing(drive, private):
    driver = drive('with Engine(Compute("ray")) as engine: engine.map(abs, [1])', **private)
    [keeper] = wait_until(lambda: [child for child in psutil.Process(driver.pid).children() if child.children()])
    driver.kill()
    wait_until(lambda: not running([keeper]) and not litter(private), 20)


def test_auto_moves_to_ray_for_much_work_on_many_cores(drive):
    program = """
        import ray_eval.pipeline.engines.engine as module
        module.CORES_THREADS_CAN_USE, module.usable_cores = 1, lambda: 2
        with Engine(Compute()) as engine:
            for pairs in (100, 10**6):
                engine.expect(pairs)
                print(next(engine.count(span, [0]))["pid"] == os.getpid())
    """
    assert drive(program).output() == "True\nFalse\n"


def test_a_task_that_keeps_being_killed_for_memory_ends_the_run(drive, tmp_path):
    program = """
        with Engine(Compute("ray", workers=1)) as engine:
            print(failure(lambda: list(engine.count(write_for_ever, ["dots"]))))
    """
    always_full = {"RAY_memory_usage_threshold": "0.0001", "RAY_min_memory_free_bytes": "-1"}
    message = drive(program, **always_full).output()
    assert "died 5 times" in message and "ran out of memory" in message and "resume" in message


@pytest.mark.parametrize("engine", ["local", "ray"])
def test_a_missing_gpu_is_refused_on_entry(drive, engine):
    program = f"print(failure(Engine(Compute({engine!r}, device='gpu')).__enter__), 'ray' in sys.modules)"
    message = drive(program, NUMBA_ENABLE_CUDASIM="0", CUDA_VISIBLE_DEVICES="").output()
    assert message.startswith("InputError") and message.endswith("False\n")


@pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the extra gpu")
def test_a_simulated_gpu_gets_the_work_in_both_engines(drive):
    program = """
        for name in ("local", "ray"):
            with Engine(Compute(name, device="gpu", workers=2)) as engine:
                print(devices(engine.count(instant, range(4))))
    """
    assert drive(program, NUMBA_ENABLE_CUDASIM="1").output() == "{'gpu'}\n" * 2
