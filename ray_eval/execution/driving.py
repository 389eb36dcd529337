"""Running the driver's coroutine to its end, and unwinding it in order whatever ends it."""

import asyncio
import signal
import time
from collections.abc import Callable, Collection, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from ray_eval.execution.process import owns_signals
from ray_eval.execution.scheduler import Scheduler
from ray_eval.execution.waiting import is_fatal, on_fatal_error

T = TypeVar("T")

UNWIND_SECONDS = 60.0  # for a coroutine that ignores its cancellation


def drive(loop: asyncio.AbstractEventLoop, scheduler: Scheduler, coroutine: Coroutine[Any, Any, T]) -> T:
    """Return the coroutine's result. `loop` runs in this thread, or in another if this one runs a loop already."""
    scheduler.failure = None
    if not _runs_a_loop():
        with _signals_between_callbacks(loop):
            return _run(loop, scheduler, coroutine)
    with ThreadPoolExecutor(1, "ray-eval-driver") as thread:
        result = thread.submit(_run, loop, scheduler, coroutine)
        try:
            return result.result()
        except BaseException as interruption:
            if not result.done():
                loop.call_soon_threadsafe(scheduler.abandon, interruption)
            raise


def _run(loop: asyncio.AbstractEventLoop, scheduler: Scheduler, coroutine: Coroutine[Any, Any, T]) -> T:
    token = on_fatal_error.set(scheduler.abandon)
    main, watch = loop.create_task(coroutine), loop.create_task(scheduler.watch())
    on_fatal_error.reset(token)
    try:
        loop.run_until_complete(asyncio.wait([main, watch], return_when=asyncio.FIRST_COMPLETED))
        if main.cancelled() and scheduler.failure:
            raise scheduler.failure
        return main.result() if main.done() else watch.result()
    except BaseException as error:
        if is_fatal(error):
            scheduler.abandon(error)
        raise
    finally:
        _unwind(loop, scheduler, [main])  # first, so that it cancels its children in its own order
        _unwind(loop, scheduler, asyncio.all_tasks(loop) | {watch})


def _unwind(loop: asyncio.AbstractEventLoop, scheduler: Scheduler, tasks: Collection[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    deadline = time.monotonic() + UNWIND_SECONDS
    while not all(task.done() for task in tasks) and time.monotonic() < deadline:
        try:
            loop.run_until_complete(asyncio.wait(tasks, timeout=1))
        except (KeyboardInterrupt, SystemExit) as interruption:  # asyncio stops at each task that one passes through
            scheduler.abandon(interruption)
    for task in tasks:
        with suppress(asyncio.CancelledError, asyncio.InvalidStateError):
            task.exception()  # or asyncio would log it


@contextmanager
def _signals_between_callbacks(loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    """Let Ctrl-C and SIGTERM interrupt a coroutine, even a blocking one, but not the loop, which would lose a step."""

    def deliver(handler: Callable[..., Any], *arguments: Any) -> None:
        if loop.is_running() and not asyncio.current_task(loop):
            loop.call_soon_threadsafe(handler, *arguments)
        else:
            handler(*arguments)

    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if owns_signals()}
    for number, handler in handlers.items():
        if callable(handler):
            signal.signal(number, partial(deliver, handler))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            if callable(handler):
                signal.signal(number, handler)


def _runs_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
