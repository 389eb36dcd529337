"""Calls through a backend: the window, the retries, making lost inputs again, and the stall limit."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn
from weakref import WeakKeyDictionary, WeakSet

from ray_eval.errors import InputError, RayEvalError, SetupError
from ray_eval.execution.activity import Activity
from ray_eval.execution.backend import Backend, Died, Ending, Finished, KeptDying, Lost, Report
from ray_eval.execution.calls import Call, Kept, Ref, Stage, cost_of, pack, unpack
from ray_eval.execution.sharing import SharedPath
from ray_eval.execution.stopping import RESUME, stalled
from ray_eval.execution.waiting import gather, outlast
from ray_eval.execution.window import Window

TICK_SECONDS = 0.5
FIRST_WARNING_SECONDS, NEXT_WARNING_SECONDS = 10, 180
NODE_NOTICE_SECONDS = 3.0  # from a node's shutdown until the backend knows of it

log = logging.getLogger("ray_eval")


class Scheduler:
    """Lives in one event loop. The backend is opened at first need, and again if it had to be closed."""

    def __init__(self, open_backend: Callable[[], Backend], stall: float) -> None:
        self.failure: BaseException | None = None  # what is ending the current drive
        self.activity = Activity()
        self._open_backend, self._stall = open_backend, stall
        self._backend: Backend | None = None
        self._window = Window()
        self._numbers = itertools.count()
        self._out: dict[int, asyncio.Future[Ending]] = {}
        self._unwanted: set[int] = set()  # tasks that a cancelled call is waiting out
        self._kept: WeakSet[Kept] = WeakSet()
        self._remaking: WeakKeyDictionary[Kept, asyncio.Lock] = WeakKeyDictionary()
        self._quiet_seconds = 0.0

    @property
    def workers(self) -> int:
        backend = self._backend  # read once, as any thread may ask
        return backend.workers if backend else 0

    def backend(self) -> Backend:
        if self.failure:
            raise asyncio.CancelledError
        if not self._backend:
            self._backend = self._open_backend()
        self._window.resize(self._backend.window)
        return self._backend

    async def run(
        self,
        stage: Stage,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        shared: Sequence[SharedPath],
        keeps: bool,
    ) -> tuple[Any, list[Ref[Any]]]:
        """Return the call's value, and a Ref to each part that it keeps."""
        self.backend()
        async with self._window.slot(stage.urgency):
            call, inputs = pack(stage, function, args, shared, keeps)  # only now: many thousands may be waiting
            ending = await self._attempt(call, inputs)
        finished = await self._retry_until_finished(call, inputs, ending)
        self._quiet_seconds = 0
        value, parts = unpack(finished.outcome)
        if not parts:
            return value, []
        call.outcome, kept = finished.outcome, Kept(call, finished.handle)
        self._kept.add(kept)
        return value, [Ref(kept, index) for index in range(parts)]

    async def ending_of(self, submit: Callable[[Report], None]) -> Ending:
        """Start one task and return how it ended. Cancelling this waits for the task, unless it is abandoned."""
        loop = asyncio.get_running_loop()
        number = next(self._numbers)

        def report(ending: Ending) -> None:
            with suppress(RuntimeError):  # an abandoned task may outlive the loop
                loop.call_soon_threadsafe(self._settle, number, ending)

        try:
            ended = self._out[number] = loop.create_future()
            submit(report)
            return await ended
        except asyncio.CancelledError:
            if number in self._out:
                ended = self._out[number] = loop.create_future()
                self._unwanted.add(number)
                await outlast([ended])
                self._quiet_seconds = 0
            raise
        finally:
            self._out.pop(number, None)
            self._unwanted.discard(number)

    async def watch(self) -> NoReturn:
        """Follow the backend's size, warn while a node is awaited, and raise once the drive has stalled or failed.

        Time is counted in ticks, so a coroutine that blocks the loop, or a stopped process, adds none.
        """
        self._quiet_seconds, short_seconds, warn_at = 0, 0.0, FIRST_WARNING_SECONDS
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if self.failure:
                raise self.failure
            if not (self._backend and self._out):
                self._quiet_seconds = 0
                continue
            self._window.resize(self._backend.window)
            self._quiet_seconds += TICK_SECONDS
            shortage = self._backend.shortage()
            if self._quiet_seconds > self._stall:
                raise stalled(self._stall, shortage and f"{shortage} ")
            short_seconds, warn_at = (short_seconds + TICK_SECONDS, warn_at) if shortage else (0, FIRST_WARNING_SECONDS)
            if short_seconds > warn_at:
                log.warning("waiting for a machine. %s", shortage)
                warn_at += NEXT_WARNING_SECONDS

    def abandon(self, failure: BaseException) -> None:
        """Stop the tasks that are out, and start no more in this drive. Their calls wait to be cancelled."""
        self.failure = self.failure or failure
        self._window.resize(0)
        any_out = bool(self._out)
        for number in self._unwanted:
            self._settle(number, Lost())
        self._out.clear()
        if any_out:
            self.close()

    def close(self) -> None:
        for kept in self._kept:
            kept.handle = None
        backend, self._backend = self._backend, None
        if backend:
            backend.close()

    async def _attempt(self, call: Call, inputs: list[Kept]) -> Ending:
        handles = [kept.handle for kept in inputs]
        if any(handle is None for handle in handles):
            return Lost()
        with self.activity.task_out(call.stage.name):
            ending = await self.ending_of(partial(self.backend().submit, call, handles))
        if isinstance(ending, Finished):
            self.activity.add_finished(call.stage.name, cost_of(ending.outcome))
        for position in ending.inputs if isinstance(ending, Lost) else ():
            if inputs[position].handle is handles[position]:  # or another call has had it made again already
                inputs[position].handle = None
        return ending

    async def _retry_until_finished(self, call: Call, inputs: list[Kept], ending: Ending) -> Finished:
        deaths, lost_nodes = 0, -1
        while not isinstance(ending, Finished):
            if isinstance(ending, RayEvalError):
                raise ending
            backend = self.backend()
            if isinstance(ending, Died):
                # A node that shuts down kills its workers first, so deaths count only while no node leaves.
                if deaths + 1 == backend.most_deaths:
                    await asyncio.sleep(NODE_NOTICE_SECONDS)
                deaths = deaths + 1 if not deaths or backend.lost_nodes == lost_nodes else 0
                lost_nodes = backend.lost_nodes
                if deaths == backend.most_deaths:
                    raise KeptDying(
                        f"one task of the stage {call.stage.name} died {deaths} times; the last time, {ending.how}. "
                        f"{RESUME}\nIf memory is short, ask for fewer workers or use larger machines."
                    )
            await gather(*(self._remake(kept) for kept in inputs if kept.handle is None))
            # A last attempt must not be lost to another task's crash.
            alone = isinstance(ending, Died) and ending.is_shared and deaths + 1 == backend.most_deaths
            async with self._window.slot(call.stage.urgency + 0.5, alone=alone):  # ahead of its stage's fresh calls
                ending = await self._attempt(call, inputs)
        return ending

    async def _remake(self, kept: Kept) -> None:
        async with self._remaking.setdefault(kept, asyncio.Lock()):
            if kept.handle is None:
                inputs = [maker.kept() or Kept(maker) for maker in kept.maker.makers]
                finished = await self._retry_until_finished(kept.maker, inputs, Lost())
                if not _is_the_same(finished.outcome, kept.maker.outcome):
                    # The driver has acted on the first summary, and these parts do not go with it.
                    raise RayEvalError(f"an input changed while the work of a lost node was done again. {RESUME}")
                kept.handle = finished.handle
                self._kept.add(kept)

    def _settle(self, number: int, ending: Ending) -> None:
        ended = self._out.pop(number, None)
        if ended and not ended.done():
            ended.set_result(ending)


def _is_the_same(outcome: bytes, first: bytes) -> bool:
    try:
        return unpack(outcome) == unpack(first)
    except SetupError:
        raise
    except InputError:
        return False
