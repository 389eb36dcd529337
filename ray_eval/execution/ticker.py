"""Doing something at intervals, whatever the driver is busy with, and without keeping the local pool from forking."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

log = logging.getLogger("ray_eval")


class Ticker(threading.Thread):
    """Calls `tick` every so many seconds, from `start` until `stop`. A tick that fails ends nothing."""

    def __init__(self, seconds: float, tick: Callable[[], None]) -> None:
        super().__init__(name="ray-eval-ticker", daemon=True)
        self.ticking = threading.Lock()
        self._seconds, self._tick = seconds, tick
        self._stopping, self._ticks_at_stop = threading.Event(), False

    def stop(self, patience: float, *, last_tick: bool = False) -> None:
        """Wait up to `patience` seconds for a tick that is under way, and for one more if a `last_tick` is wanted."""
        self._ticks_at_stop = last_tick
        self._stopping.set()
        self.join(patience)

    def run(self) -> None:
        while not self._stopping.wait(self._seconds):
            self._tick_once()
        if self._ticks_at_stop:
            self._tick_once()

    def _tick_once(self) -> None:
        with self.ticking:
            try:
                self._tick()
            except Exception as error:
                log.warning("the progress could not be reported: %r", error)


def threads_but_tickers() -> int:
    return sum(not isinstance(thread, Ticker) for thread in threading.enumerate())


@contextmanager
def between_ticks() -> Iterator[None]:
    """Hold every ticker where it has no lock that a forked child could need."""
    with ExitStack() as held:
        for thread in threading.enumerate():
            if isinstance(thread, Ticker):
                held.enter_context(thread.ticking)
        yield
