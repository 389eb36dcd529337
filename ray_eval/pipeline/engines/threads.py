"""Calls run in this process's threads. The kernels and the inflating release the GIL."""

import threading
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from ray_eval.pipeline.engines.stopping import GRACE_SECONDS, cancelled_when, stalled, stop_if_cancelled

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], width: int, stall: float
) -> Generator[tuple[int, Result], None, None]:
    """Yield each item's position and result as it finishes, running `width` calls at once.

    A failure, a stall or closing the generator cancels the rest and waits for the running calls to notice.
    The threads are daemons, unlike a ThreadPoolExecutor's, so that one stuck in a read cannot hold up the exit.
    """
    waiting: SimpleQueue[tuple[int, Item] | None] = SimpleQueue()
    finished: SimpleQueue[tuple[int, Any, BaseException | None]] = SimpleQueue()
    cancelled = threading.Event()

    def serve() -> None:
        with cancelled_when(cancelled.is_set):
            for position, item in iter(waiting.get, None):
                try:
                    stop_if_cancelled()
                    finished.put((position, function(item), None))
                except BaseException as error:
                    finished.put((position, None, error))

    threads: list[threading.Thread] = []
    numbered = enumerate(items)
    outstanding = 0
    try:
        while True:
            for entry in islice(numbered, 2 * width - outstanding):
                waiting.put(entry)
                outstanding += 1
                if len(threads) < width:
                    thread = threading.Thread(target=serve, name="ray-eval-task", daemon=True)
                    thread.start()
                    threads.append(thread)
            if not outstanding:
                return
            position, result, error = _next_within(finished, stall)
            if error:
                raise error
            outstanding -= 1
            yield position, result
    finally:
        cancelled.set()
        for _ in threads:
            waiting.put(None)
        deadline = time.monotonic() + GRACE_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))


def _next_within(queue: SimpleQueue[Item], stall: float) -> Item:
    deadline = time.monotonic() + stall
    while True:
        stop_if_cancelled()  # the caller may be a task itself
        with suppress(Empty):
            return queue.get(timeout=0.1)
        if time.monotonic() > deadline:
            raise stalled(stall)
