"""Tasks on this machine, without Ray: in processes where that is allowed, and otherwise in threads."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Any

from ray_eval.execution.backend import Died, Finished, Report
from ray_eval.execution.calls import Call, execute
from ray_eval.execution.stopping import GRACE_SECONDS, cancelled_when

_DIED = Died("a worker crashed or was killed, perhaps for memory")


class LocalPool:
    """A backend whose handles are the pickled parts themselves."""

    most_deaths = 3
    lost_nodes = 0

    def __init__(self, workers: int, *, processes: bool, will_count: bool) -> None:
        self.window = 2 * workers
        self._pool = _Processes(workers, will_count) if processes else _Threads(workers)

    def shortage(self) -> str:
        return ""

    def submit(self, call: Call, handles: list[Any], report: Report) -> None:
        inputs = [{index: parts[index] for index in wanted} for parts, wanted in zip(handles, call.wanted, strict=True)]
        self._pool.submit((call.pickled, call.keeps, inputs), report)

    def close(self) -> None:
        self._pool.close()


class _Threads:
    """Daemons, unlike a ThreadPoolExecutor's, so that one stuck in a read cannot hold up the exit."""

    def __init__(self, workers: int) -> None:
        self._pool = ThreadPool(workers)
        self._closed = threading.Event()
        self._out: list[AsyncResult[None]] = []

    def submit(self, task: tuple[Any, ...], report: Report) -> None:
        self._out = [result for result in self._out if not result.ready()]
        self._out.append(self._pool.apply_async(self._run, (task, report)))

    def close(self) -> None:
        self._closed.set()
        deadline = time.monotonic() + GRACE_SECONDS
        for result in self._out:
            result.wait(max(0, deadline - time.monotonic()))
        self._pool.terminate()

    def _run(self, task: tuple[Any, ...], report: Report) -> None:
        with cancelled_when(self._closed.is_set):
            report(Finished(*execute(*task)))


class _Processes:
    """Only for a program that owns its process: closing kills every child that `multiprocessing` has started."""

    def __init__(self, workers: int, will_count: bool) -> None:
        forks = _can_fork()
        _load_once(everything=forks and will_count)
        self._workers = workers
        self._pool = self._start("fork" if forks else "forkserver")

    def submit(self, task: tuple[Any, ...], report: Report) -> None:
        try:
            future = self._pool.submit(execute, *task)
        except BrokenProcessPool:
            self.close()
            self._pool = self._start("forkserver")
            future = self._pool.submit(execute, *task)
        future.add_done_callback(partial(_report, report))

    def close(self) -> None:
        for worker in multiprocessing.active_children():
            worker.kill()
        # The pool has no public way to give up on half a result, and would wait for the rest for ever.
        self._pool._result_queue._writer.close()  # type: ignore[attr-defined, unused-ignore]
        self._pool.shutdown()

    def _start(self, method: str) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._workers, multiprocessing.get_context(method), _prepare, gc.get_threshold())


def _report(report: Report, future: Future[tuple[bytes, list[bytes]]]) -> None:
    report(_DIED if future.exception() else Finished(*future.result()))


def _can_fork() -> bool:
    """A copy would inherit other threads' locks without the threads, and S3's clients run threads of their own."""
    return (
        sys.platform == "linux" and threading.active_count() == 1 and not {"botocore", "obstore"} & sys.modules.keys()
    )


def _load_once(everything: bool) -> None:
    """Do here what every worker would otherwise do: compile the kernels, or load `everything` that counting needs."""
    from ray_eval.masks.kernel_cache import is_compiled

    if everything:
        import pyarrow.parquet  # noqa: F401
    if everything or not is_compiled("count_frames"):
        from ray_eval.counting import load_kernels

        load_kernels()


def _prepare(*gc_thresholds: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the driver, which then ends its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.set_threshold(*gc_thresholds)
    threading.Thread(target=_die_with_driver, daemon=True).start()


def _die_with_driver() -> None:
    driver = multiprocessing.parent_process()
    assert driver
    driver.join()
    os._exit(1)
