import os
import signal
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest
from support.ray_cluster import running, wait_until

ALONE = ["unshare", "--net"]


@pytest.fixture
def private():
    """Variables that give a driver an empty HOME and an empty temporary folder."""
    with tempfile.TemporaryDirectory(dir="/tmp") as home, tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        yield {"HOME": home, "TMPDIR": temporary}


def litter(private):
    return [path for folder in private.values() for path in Path(folder).iterdir()]


def test_a_whole_job_is_silent_private_and_leaves_nothing(program, private, tmp_path):
    text = """
        import psutil
        from support.ray_cluster import running

        before = dict(os.environ)
        with Engine(Compute("ray")) as engine:
            assert not psutil.Process().children()
            assert each(engine, square, range(300)) == [n * n for n in range(300)]
            assert each(engine, os.getenv, ["HOME", "RAY_AUTH_MODE"]) == [os.environ["HOME"], "token"]
            check_refs(engine)
            each(engine, die_once, [os.path.join(os.environ["HOME"], "died")])
            os.unlink(os.path.join(os.environ["HOME"], "died"))
            print(failure(lambda: each(engine, refuse, ["a.png"])))

            processes = psutil.Process().children(recursive=True)
            sockets = [link for process in running(processes) for link in process.net_connections()]
            ends = {end.ip.removeprefix("::ffff:") for link in sockets for end in (link.laddr, link.raddr) if end}
            assert ends == {"127.0.0.1"}, ends
        assert not running(processes) and "ray" not in sys.modules
        assert os.environ == before and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    """
    assert program(text, **private).output() == "InputError: a.png is damaged\n"
    assert litter(private) == list(tmp_path.iterdir()) == []


def test_it_contacts_no_other_host(program, private):
    if subprocess.run(f"{' '.join(ALONE)} ip link set lo up", shell=True, capture_output=True).returncode:
        pytest.skip("needs unshare, ip, and the right to make a network namespace")
    text = """
        import socket, subprocess

        def unroutable():
            "How often anything in this network namespace has aimed at an address that it has no route to."
            names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
            six = Path("/proc/net/snmp6").read_text().split() if os.path.exists("/proc/net/snmp6") else []
            return int(values[names.index("OutNoRoutes")]) + (int(six[six.index("Ip6OutNoRoutes") + 1]) if six else 0)

        socket.socket().connect_ex(("127.0.0.1", 9))  # while even loopback is down
        control = unroutable()
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        with Engine(Compute("ray", workers=1)) as engine:
            each(engine, time.sleep, [3])  # Ray's helpers start in the background
        print(control > 0, unroutable() - control)
    """
    as_a_user_has_it = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "AWS_"))}
    assert program(text, as_a_user_has_it, wrapper=ALONE, **private).output() == "True 0\n"


@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_an_interrupted_driver_leaves_nothing(program, private, tmp_path, ending, status):
    text = """
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell turns it off for a job in the background
        try:
            with Engine(Compute("ray", workers=1)) as engine:
                each(engine, write_for_ever, [here("dots")] * 5)
        except KeyboardInterrupt:
            sys.exit(130)
    """
    driver = program(text, **private)
    wait_until((tmp_path / "dots").exists)
    processes = psutil.Process(driver.pid).children(recursive=True)
    assert running(processes) and litter(private)
    os.killpg(driver.pid, ending)
    assert (driver.communicate(timeout=60), driver.returncode) == (("", ""), status)
    if ending == signal.SIGKILL:
        wait_until(lambda: not running(processes) and not litter(private), 10)
    assert running(processes) == litter(private) == []


def test_a_driver_killed_while_ray_starts_leaves_nothing(program, private):
    driver = program('with Engine(Compute("ray")) as engine: each(engine, abs, [1])', **private)
    wait_until(lambda: len(psutil.Process(driver.pid).children(recursive=True)) > 2)
    processes = psutil.Process(driver.pid).children(recursive=True)
    driver.kill()
    wait_until(lambda: not running(processes) and not litter(private), 20)


def test_a_task_that_keeps_being_killed_for_memory_ends_the_run(program):
    text = """
        with Engine(Compute("ray", workers=1)) as engine:
            print(failure(lambda: each(engine, write_for_ever, [here("dots")])))
    """
    always_full = {"RAY_memory_usage_threshold": "0.0001", "RAY_min_memory_free_bytes": "-1"}
    message = program(text, **always_full).output()
    assert "died 5 times" in message and "ran out of memory" in message and "resume" in message


@pytest.mark.parametrize("engine", ["local", "ray"])
def test_a_missing_gpu_is_refused_on_entry(program, engine):
    text = f"print(failure(Engine(Compute({engine!r}, device='gpu')).__enter__), 'ray' in sys.modules)"
    message = program(text, NUMBA_ENABLE_CUDASIM="0", CUDA_VISIBLE_DEVICES="").output()
    assert message.startswith("InputError") and message.endswith("False\n")


@pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the extra gpu")
def test_a_simulated_gpu_gets_the_work_in_both_engines(program):
    text = """
        with Engine(Compute("local", device="gpu"), owns_process=True) as engine:
            print(engine.device, engine.drive(engine.run(COUNT, os.getpid)) == os.getpid())
        with Engine(Compute("ray", device="gpu", workers=1)) as engine:
            print(engine.device, each(engine, gpus, [0], COUNT)[0][0])
    """
    assert program(text, NUMBA_ENABLE_CUDASIM="1", CUDA_VISIBLE_DEVICES="0").output() == "gpu True\ngpu 1\n"
