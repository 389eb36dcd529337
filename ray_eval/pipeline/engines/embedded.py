"""A private Ray cluster that lasts as long as its driver.

A keeper process, which is this module run as a program, owns the cluster. It ends it and removes its folder when its
standard input closes, and that happens however the driver ends, SIGKILL included.
"""

import _thread
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ray_eval.errors import RayEvalError

SETTINGS = {
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: stay on loopback, and do not probe for an outer address
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_pipe_based_agent_to_parent_health_check": "1",  # the agents' stand-ins wait on that pipe
    "RAY_task_events_report_interval_ms": "0",
}
LONGEST_TEMPORARY_PATH = 70  # the cluster's sockets lie there, and a socket's path ends at about 100 bytes


@contextmanager
def embedded_cluster(cpus: int, gpus: int) -> Iterator[None]:
    """Start a cluster on this machine and be its driver."""
    too_long = len(os.fsencode(tempfile.gettempdir())) > LONGEST_TEMPORARY_PATH
    token = secrets.token_hex(32)
    inherited = {name: value for name, value in os.environ.items() if name not in ("RAY_ADDRESS", "RAY_REDIS_ADDRESS")}
    modules = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)
    with (
        tempfile.TemporaryDirectory(prefix="ray-eval-", dir="/tmp" if too_long else None) as folder,
        subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import keep; keep()", folder, str(cpus), str(gpus)],
            env=inherited | SETTINGS | {"RAY_AUTH_TOKEN": token, "RAY_TMPDIR": folder, "PYTHONPATH": modules},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,  # Ctrl-C is for the driver, which then ends things in order
        ) as keeper,
    ):
        assert keeper.stdin and keeper.stdout
        try:
            from ray_eval.pipeline.engines import ray_api  # only now, so that both processes load Ray at once

            status, _, detail = keeper.stdout.readline().strip().partition(" ")
            if status != "started":
                raise RayEvalError(f"Ray could not start here: {detail or 'it crashed'}\nChoose the engine local.")
            with ray_api.connected(detail, private_token=token):
                yield
        finally:
            keeper.stdin.close()
            keeper.wait()  # Popen's own exit gives up waiting after Ctrl-C


def keep() -> None:
    """Start the cluster, report its address, and clear everything away once the driver has gone."""
    folder, cpus, gpus = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    answer = os.dup(1)
    os.dup2(2, 1)  # nothing that Ray prints may pass for the address
    from ray_eval.pipeline.engines import ray_api

    def clear_away(*_: object) -> None:
        _kill_descendants()
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)  # nothing is left for Ray's exit handlers to do

    def watch_driver() -> None:
        os.read(0, 1)
        _thread.interrupt_main(signal.SIGTERM)

    signal.signal(signal.SIGTERM, clear_away)
    threading.Thread(target=watch_driver).start()
    try:
        reply = f"started {ray_api.start_bare_node(folder, cpus, gpus)}"
    except Exception as error:
        reply = f"failed {error!r}"
    with suppress(BrokenPipeError):
        os.write(answer, f"{reply}\n".encode())
    while True:
        time.sleep(0.02)  # signal handlers run between the naps


def _kill_descendants() -> None:
    """Nothing in the cluster is worth a graceful end, which takes Ray a second or more."""
    import psutil  # type: ignore[import-untyped, unused-ignore]  # Ray brings it

    keeper = psutil.Process()
    for child in keeper.children():
        with suppress(psutil.NoSuchProcess):
            child.suspend()  # or the scheduler could start a worker that the next line misses
    descendants = keeper.children(recursive=True)
    for process in descendants:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    deadline = time.monotonic() + 5
    for process in descendants:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.002)
    psutil.wait_procs(keeper.children(), timeout=0)
