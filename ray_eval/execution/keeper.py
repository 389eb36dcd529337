"""The process that owns the embedded cluster: it starts Ray, runs the tasks that it is sent, and clears up."""

import os
import queue
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from ray_eval.execution.backend import Backend, Ending, Finished
from ray_eval.execution.calls import Call

OBJECT_STORE_BYTES = 512 << 20  # a larger one starts more slowly; what does not fit is spilled to the folder


def keep() -> NoReturn:
    """Serve the driver that embedded.py starts this for, until it closes standard input."""
    folder, (cpus, gpus, socket) = Path(sys.argv[1]), map(int, sys.argv[2:])
    os.set_inheritable(socket, False)
    driver = Connection(socket)
    real_home = os.path.expanduser("~")
    os.environ.update(HOME=str(folder), RAY_TMPDIR=str(folder))
    import ray  # noqa: F401  # before anything can need `psutil`, which it brings

    threading.Thread(target=_clear_away_after_driver, args=[folder]).start()
    try:
        tasks = _start_ray(folder, cpus, gpus, real_home)
    except Exception as error:
        driver.send(repr(error))
    else:
        driver.send(None)
        _relay(driver, tasks)
    finally:
        _clear_away(folder)


def _start_ray(folder: Path, cpus: int, gpus: int, real_home: str) -> Backend:
    import ray

    from ray_eval.execution.ray_tasks import RayTasks

    # Unless it finds this file in HOME, Ray asks three clouds' metadata services where it runs.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    ray.init(
        "local",
        num_cpus=cpus,
        num_gpus=gpus,
        resources={"TPU": 0},  # looking for one's type would ask a metadata service too
        object_store_memory=OBJECT_STORE_BYTES,
        include_dashboard=False,
        log_to_driver=False,
    )
    return RayTasks(limit=None, on_gpu=gpus > 0, leave=None, worker_environment={"HOME": real_home})


def _relay(driver: Connection, tasks: Backend) -> NoReturn:
    held: dict[int, Any] = {}
    endings: queue.SimpleQueue[tuple[int, Ending]] = queue.SimpleQueue()

    def report(number: int, ending: Ending) -> None:
        if isinstance(ending, Finished) and ending.handle:
            held[number], ending = ending.handle, Finished(ending.outcome, True)
        endings.put((number, ending))

    def answer() -> None:
        """In a thread of its own, so that a busy driver never blocks Ray's."""
        while True:
            driver.send(endings.get())

    threading.Thread(target=answer, daemon=True).start()
    while True:
        number, stage, pickled, keeps, inputs, released = driver.recv()
        tasks.submit(Call(stage, pickled, keeps, [], []), [held[key] for key in inputs], partial(report, number))
        for key in released:
            del held[key]


def _clear_away_after_driver(folder: Path) -> NoReturn:
    os.read(0, 1)
    _clear_away(folder)


def _clear_away(folder: Path) -> NoReturn:
    _kill_descendants()
    # Becoming `rm` ends the other threads first: one that is still starting Ray would make the folder again.
    os.execve("/bin/rm", ["rm", "-rf", str(folder)], {})


def _kill_descendants() -> None:
    """Nothing in the cluster is worth a graceful end, which takes Ray a second or more."""
    import psutil  # type: ignore[import-untyped, unused-ignore]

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
