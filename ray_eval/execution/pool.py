"""Tasks on this machine, without Ray: in processes where that is allowed, and otherwise in threads."""

import gc
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext
from functools import partial
from multiprocessing.pool import AsyncResult, ThreadPool
from pathlib import Path
from typing import Any

from ray_eval.errors import RayEvalError
from ray_eval.execution.backend import Died, Ending, Finished, Report
from ray_eval.execution.calls import Call, execute
from ray_eval.execution.stopping import GRACE_SECONDS, cancelled_when
from ray_eval.execution.ticker import between_ticks, threads_but_tickers

_DIED = Died("a worker crashed or was killed, perhaps for memory", is_shared=True)


class LocalPool:
    """A backend whose handles are the pickled parts themselves."""

    most_deaths = 3
    lost_nodes = 0

    def __init__(self, workers: int, *, processes: bool, will_count: bool) -> None:
        self.workers, self.window = workers, 2 * workers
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
            pickled, keeps, inputs = task
            report(Finished(*execute(pickled, keeps, inputs, in_driver=True)))


class _Processes:
    """Only for a program that owns its process: closing kills every child that `multiprocessing` has started.

    Results come back as files. If a worker were killed halfway through sending one, the pool would wait for ever.
    """

    def __init__(self, workers: int, will_count: bool) -> None:
        forks = _can_fork()
        _load_once(everything=forks and will_count)
        self._workers, self._folder = workers, tempfile.mkdtemp(prefix="ray-eval-")
        self._pool = self._start("fork" if forks else "forkserver")
        self._has_to_fork = forks  # which the pool does at its first task

    def submit(self, task: tuple[Any, ...], report: Report) -> None:
        try:
            with between_ticks() if self._has_to_fork else nullcontext():
                future = self._pool.submit(_execute_into, self._folder, task)
            self._has_to_fork = False
        except BrokenProcessPool:
            self._stop()
            self._pool = self._start("forkserver")
            future = self._pool.submit(_execute_into, self._folder, task)
        future.add_done_callback(partial(self._report, report))

    def close(self) -> None:
        self._stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(self, method: str) -> ProcessPoolExecutor:
        context = multiprocessing.get_context(method)
        return ProcessPoolExecutor(self._workers, context, _prepare, (self._folder, gc.get_threshold()))

    def _stop(self) -> None:
        for worker in multiprocessing.active_children():
            worker.kill()
        self._pool.shutdown()

    def _report(self, report: Report, future: Future[Path]) -> None:
        try:
            file = future.result()
            ending: Ending = Finished(*pickle.loads(file.read_bytes()))
            file.unlink()
        except BrokenProcessPool:
            ending = _DIED
        except OSError as error:
            ending = RayEvalError(f"cannot use {self._folder}: {error.strerror}. Set TMPDIR to a folder with room.")
        except Exception as error:
            ending = RayEvalError(f"a task's result did not arrive: {error!r}")
        report(ending)


def _execute_into(folder: str, task: tuple[Any, ...]) -> Path:
    """On a worker: return the file that holds what `execute` gave."""
    result = execute(*task)
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
    return Path(file.name)


def _can_fork() -> bool:
    """A copy would inherit other threads' locks without the threads, and stores' clients run threads of their own."""
    return sys.platform == "linux" and threads_but_tickers() == 1 and not {"botocore", "obstore"} & sys.modules.keys()


def _load_once(everything: bool) -> None:
    """Do here what every worker would otherwise do: compile the kernels, or load `everything` that counting needs."""
    from ray_eval.compiling.cache import is_compiled

    if everything:
        import pyarrow.parquet  # noqa: F401
    if everything or not is_compiled("count_frames"):
        from ray_eval.counting import load_kernels

        load_kernels()


def _prepare(folder: str, gc_thresholds: tuple[int, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the driver, which then ends its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.set_threshold(*gc_thresholds)
    gc.freeze()  # Collecting among the objects of a fork would copy every page that holds one.
    threading.Thread(target=_die_with_driver, args=[folder], daemon=True).start()


def _die_with_driver(folder: str) -> None:
    driver = multiprocessing.parent_process()
    assert driver
    driver.join()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)
