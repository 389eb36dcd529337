"""Waiting for several things at once, so that none of them outlives the wait."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextvars import ContextVar
from typing import Any, TypeVar

from ray_eval.errors import InputError

T = TypeVar("T")

# How the engine that drives this coroutine is told of an error that ends everything.
on_fatal_error: ContextVar[Callable[[BaseException], None]] = ContextVar("on_fatal_error", default=lambda _: None)


async def gather(*awaitables: Awaitable[T]) -> list[T]:
    """Return the results in order. On the first failure, cancel the others, wait for them, and raise that failure.

    Any failure but an InputError also ends the engine's `drive`, so the others do not wait for their running tasks.
    """
    tasks = [asyncio.ensure_future(awaitable) for awaitable in awaitables]
    try:
        for task in await _until_one_fails(tasks):
            task.result()
        return [task.result() for task in tasks]
    except BaseException as error:
        if is_fatal(error):
            on_fatal_error.get()(error)
        for task in tasks:
            task.cancel()
        await outlast(tasks)
        raise


def is_fatal(error: BaseException) -> bool:
    return not isinstance(error, InputError | asyncio.CancelledError | GeneratorExit)


async def outlast(futures: Collection[asyncio.Future[Any]]) -> None:
    """Wait until all are done, and drop their failures. A cancellation meanwhile takes effect only then."""
    cancelled = False
    while not all(future.done() for future in futures):
        try:
            await asyncio.wait(futures)
        except asyncio.CancelledError:
            cancelled = True
    for future in futures:
        if not future.cancelled():
            future.exception()  # or asyncio would log it
    if cancelled:
        raise asyncio.CancelledError


async def _until_one_fails(tasks: Collection[asyncio.Future[T]]) -> list[asyncio.Future[T]]:
    """Return the tasks in the order of their ends, up to the first that failed."""
    ended: list[asyncio.Future[T]] = []
    enough, count = asyncio.Event(), len(tasks)

    def note(task: asyncio.Future[T]) -> None:
        ended.append(task)
        if len(ended) == count or task.cancelled() or task.exception():
            enough.set()

    for task in tasks:
        task.add_done_callback(note)
    if tasks:
        await enough.wait()
    return ended
