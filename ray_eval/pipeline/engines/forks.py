"""Calls run in forked copies of this process, which inherit its kernels and share no GIL."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from ray_eval.errors import RayEvalError
from ray_eval.pipeline.engines.stopping import RESUME, stalled

Item = TypeVar("Item")
Result = TypeVar("Result")

_ATTEMPTS = 3
_PR_SET_PDEATHSIG = 1


def can_fork() -> bool:
    """A copy would inherit other threads' locks without the threads, and S3's clients run threads of their own."""
    return (
        sys.platform == "linux" and threading.active_count() == 1 and not {"botocore", "obstore"} & sys.modules.keys()
    )


def in_forks(
    function: Callable[[Item], Result], items: Sequence[Item], width: int, stall: float
) -> Generator[tuple[int, Result], None, None]:
    """Yield each item's position and result as it finishes. The item of a worker that dies is tried again."""
    waiting, deaths = deque(range(len(items))), Counter[int]()
    workers: dict[Connection, BaseProcess] = {}
    busy: dict[Connection, int] = {}

    def assign(pipe: Connection) -> None:
        busy[pipe] = waiting.popleft()
        with suppress(OSError):  # a dead worker shows when its pipe is read
            pipe.send(busy[pipe])

    try:
        while waiting or busy:
            while waiting and len(busy) < width:
                pipe, far_end = multiprocessing.Pipe()
                arguments = function, items, far_end, os.getpid()
                workers[pipe] = multiprocessing.get_context("fork").Process(target=_serve, args=arguments, daemon=True)
                workers[pipe].start()
                far_end.close()
                assign(pipe)
            ready: list[Any] = wait(list(busy), stall)
            if not ready:
                raise stalled(stall)
            for pipe in ready:
                position = busy.pop(pipe)
                try:
                    result, error = pipe.recv()
                except (EOFError, OSError):
                    deaths[position] += 1
                    if deaths[position] == _ATTEMPTS:
                        advice = "If memory ran out, ask for fewer workers."
                        raise RayEvalError(f"a task's worker died {_ATTEMPTS} times. {RESUME}\n{advice}") from None
                    waiting.appendleft(position)
                    continue
                if error:
                    raise error
                if waiting:
                    assign(pipe)
                yield position, result
    finally:
        started = [worker for worker in workers.values() if worker.pid]
        for worker in started:
            worker.kill()
        for worker in started:
            worker.join()
        for pipe in workers:
            pipe.close()


def _serve(function: Callable[[Item], Any], items: Sequence[Item], pipe: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    while os.getppid() == parent:
        item = items[pipe.recv()]
        try:
            pipe.send((function(item), None))
        except Exception as error:
            error.add_note(traceback.format_exc())
            pipe.send((None, error))
