"""What holds for every engine, shown on threads, where tasks can share a test's events."""

import asyncio
import gc
import threading
import time
import weakref

import pytest

from ray_eval.errors import InputError, RayEvalError
from ray_eval.execution import Compute, Engine, Stage, gather, stop_if_cancelled

WORK = Stage("work")


class Shared:
    """Stands for a test's own function, which could not be pickled. Tasks in threads find it again here."""

    functions = []  # noqa: RUF012

    def __init__(self, function):
        self.index = len(self.functions)
        self.functions.append(function)

    def __call__(self, *arguments):
        return self.functions[self.index](*arguments)


@pytest.fixture
def open_engine(monkeypatch):
    monkeypatch.setattr("ray_eval.execution.engine.usable_cores", lambda: 8)
    return lambda workers: Engine(Compute("local", workers=workers))


def test_exactly_the_allowed_workers_run_at_once_and_results_keep_their_order(open_engine):
    together = threading.Barrier(3, timeout=30)

    @Shared
    def meet(number):
        together.wait()
        return number, threading.get_ident()

    with open_engine(3) as engine:
        numbers, threads = zip(*engine.drive(gather(*(engine.run(WORK, meet, n) for n in range(12)))), strict=True)
        assert (numbers, len(set(threads))) == (tuple(range(12)), 3)
        assert (engine.width, engine.joined, engine.device, engine.drive(gather())) == (3, False, "cpu", [])


def test_waiting_calls_start_by_urgency_then_by_arrival(open_engine):
    order = []
    start = Shared(order.append)
    calls = {"a": 0, "b": 0, "c": 0, "d": 1, "e": 0, "f": 2, "g": 1}
    with open_engine(1) as engine:
        engine.drive(gather(*(engine.run(Stage("work", urgency), start, name) for name, urgency in calls.items())))
    assert "".join(order) == "abfdgce"  # the first two fill the window


def test_bad_input_drops_its_runs_waiting_calls_waits_for_the_started_and_spares_other_runs(open_engine):
    events = []

    @Shared
    def slow(name):
        time.sleep(0.1)
        stop_if_cancelled()
        events.append(name)

    async def refuse():
        await asyncio.sleep(0.02)
        raise InputError("00012.png is damaged")

    async def failing_run():
        with pytest.raises(InputError, match=r"^00012\.png is damaged$"):
            await gather(gather(*(engine.run(WORK, slow, name) for name in "abcd")), refuse())
        events.append("cleaned up")

    async def other_run():
        await asyncio.sleep(0.01)
        await engine.run(WORK, slow, "other")

    with open_engine(1) as engine:
        engine.drive(gather(failing_run(), other_run()))
    assert events == ["a", "b", "cleaned up", "other"]


def test_any_other_failure_stops_the_tasks_before_the_coroutines_unwind(open_engine):
    started, events = threading.Event(), []

    @Shared
    def endless():
        try:
            while True:
                started.set()
                time.sleep(0.01)
                stop_if_cancelled()
        finally:
            events.append("stopped")

    @Shared
    def fail():
        started.wait()
        raise RayEvalError("the disk is full")

    async def locked(function):
        try:
            await gather(engine.run(WORK, function))
        finally:
            events.append("unlocked")

    async def job():
        with pytest.raises(RayEvalError, match=r"^the disk is full$"):
            await gather(locked(endless), gather(gather(locked(fail))))

    with open_engine(2) as engine:
        engine.drive(job())
        assert events == ["stopped", "unlocked", "unlocked"]
        assert engine.drive(engine.run(WORK, abs, -1)) == 1


def test_a_failure_ends_the_wait_for_a_cancelled_runs_tasks(open_engine):
    @Shared
    def endless():
        while True:
            time.sleep(0.01)
            stop_if_cancelled()

    async def fail(seconds, kind):
        await asyncio.sleep(seconds)
        raise kind("no good")

    with open_engine(1) as engine, pytest.raises(OSError, match="no good"):
        engine.drive(gather(gather(engine.run(WORK, endless), fail(0.01, InputError)), fail(0.1, OSError)))


def test_a_cancellation_is_not_lost_behind_a_failure_that_is_being_cleaned_up(open_engine):
    async def refuse(seconds):
        await asyncio.sleep(seconds)
        raise InputError(f"after {seconds}")

    async def forgiving():
        try:
            await gather(engine.run(WORK, time.sleep, 0.3), refuse(0.01))
        except InputError:
            went_on.append(True)

    went_on = []
    with open_engine(1) as engine, pytest.raises(InputError, match=r"after 0\.1"):
        engine.drive(gather(forgiving(), refuse(0.1)))
    assert not went_on


def test_an_error_that_cannot_be_pickled_keeps_its_words(open_engine):
    @Shared
    def fail():
        raise ValueError("no good", threading.Lock())

    with open_engine(1) as engine, pytest.raises(RuntimeError, match="no good"):
        engine.drive(engine.run(WORK, fail))


def test_parts_are_freed_with_their_refs_although_later_refs_live(open_engine):
    async def chain():
        _, [first] = await engine.run_keeping(WORK, Shared(lambda: (None, ["first"])))
        _, [second] = await engine.run_keeping(WORK, Shared(lambda part: (None, [part])), first)
        await gather(engine.run(WORK, len, first))
        return weakref.ref(first.kept), second

    gc.disable()
    try:
        with open_engine(1) as engine:
            first, second = engine.drive(chain())
            assert first() is None and engine.drive(engine.run(WORK, str, second)) == "first"
    finally:
        gc.enable()


def test_a_coroutine_that_blocks_is_no_stall(open_engine, monkeypatch):
    async def block():
        await asyncio.sleep(0.01)
        time.sleep(1.5)

    monkeypatch.setenv("RAY_EVAL_STALL_SECONDS", "1.2")
    with open_engine(1) as engine:
        assert engine.drive(gather(engine.run(WORK, time.sleep, 1.7), block())) == [None, None]


def test_it_drives_inside_a_running_event_loop(open_engine):
    async def notebook_cell():
        with open_engine(2) as engine:
            with pytest.raises(ZeroDivisionError):
                engine.drive(engine.run(WORK, divmod, 1, 0))
            return engine.drive(engine.run(WORK, abs, -3))

    assert asyncio.run(notebook_cell()) == 3


def test_running_out_of_memory_is_a_message(open_engine):
    with pytest.raises(RayEvalError, match="out of memory"), open_engine(1) as engine:
        engine.drive(engine.run(WORK, bytearray, 1 << 60))
