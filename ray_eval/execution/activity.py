"""Which tasks are out, which took longest, and what all have cost. The driver's loop writes it; any thread may read."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from ray_eval.execution.usage import TaskCost, Usage

SLOWEST_KEPT = 5

_subject: ContextVar[tuple[str, str]] = ContextVar("subject", default=("", ""))  # a run, and what of it


@dataclass(frozen=True)
class TimedTask:
    """A finished task has the `seconds` that its worker took; any other, those since it was sent to one."""

    stage: str
    run: str
    subject: str
    seconds: float = 0.0
    finished: bool = False


@contextmanager
def concerning(subject: str = "", *, run: str | None = None) -> Iterator[None]:
    """Say, for people, what the tasks that start within the block work on."""
    token = _subject.set((_subject.get()[0] if run is None else run, subject))
    try:
        yield
    finally:
        _subject.reset(token)


def slowest_of(tasks: list[TimedTask]) -> list[TimedTask]:
    return sorted(tasks, key=lambda task: -task.seconds)[:SLOWEST_KEPT]


class Activity:
    """It begins when it is made."""

    def __init__(self) -> None:
        self.started = self.last_ending = time.monotonic()
        self.seconds_by_run: dict[str, float] = defaultdict(float)  # that workers took
        self.slowest_finished: list[TimedTask] = []
        self._driver_at_start, self._of_workers = Usage.of_this_process(), Usage()
        self._out: dict[int, tuple[TimedTask, float]] = {}  # each with the time at which it was sent
        self._numbers = itertools.count()

    @property
    def usage(self) -> Usage:
        """Of the driver and of the finished tasks."""
        return Usage.of_this_process().since(self._driver_at_start).plus(self._of_workers)

    def longest_out(self) -> list[TimedTask]:
        now, oldest = time.monotonic(), list(self._out.copy().values())[:SLOWEST_KEPT]
        return [replace(task, seconds=now - sent) for task, sent in oldest]

    @contextmanager
    def task_out(self, stage: str) -> Iterator[None]:
        number = next(self._numbers)
        self._out[number] = TimedTask(stage, *_subject.get()), time.monotonic()
        try:
            yield
        finally:
            del self._out[number]

    def add_finished(self, stage: str, cost: TaskCost) -> None:
        task = TimedTask(stage, *_subject.get(), cost.seconds, finished=True)
        self.last_ending, self._of_workers = time.monotonic(), self._of_workers.plus(cost.usage)
        self.seconds_by_run[task.run] += task.seconds
        self.slowest_finished = slowest_of([*self.slowest_finished, task])
