"""What the runs of one command share."""

import logging
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from ray_eval.compiling.cache import is_compiled
from ray_eval.driver.progress import Progress
from ray_eval.driver.truths import Truths
from ray_eval.execution import RESUME, Engine

log = logging.getLogger("ray_eval")
Result = TypeVar("Result")


@dataclass
class Session:
    engine: Engine
    progress: Progress
    truths: Truths | None = None  # a job's; a run by itself has its own
    before_change: Callable[[], None] = lambda: None  # called before any run's results are withdrawn
    runs_at_work: int = 0
    _announced: bool = False

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """Count the caller among the runs that share the workers."""
        self.runs_at_work += 1
        try:
            yield
        finally:
            self.runs_at_work -= 1

    def announce_compiling(self, last_kernel: str = "count_frames") -> None:
        if not self._announced and not is_compiled(last_kernel):
            log.info("compiling the kernels for this machine: about 15 seconds, once")
        self._announced = True


def drive_resumable(engine: Engine, work: Coroutine[Any, Any, Result]) -> Result:
    """Return the result of some runs. Whoever interrupts them is told how to go on."""
    try:
        return engine.drive(work)
    except KeyboardInterrupt:
        log.info(RESUME)
        raise
