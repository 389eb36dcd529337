"""Keeping status.json up to date, in a thread of its own: a write that fails or hangs costs no score."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from ray_eval import storage
from ray_eval.errors import InputError, RayEvalError
from ray_eval.execution.ticker import Ticker
from ray_eval.runs.status_record import OF_JOB, DriverFiles, StatusRecord, read_record
from ray_eval.storage import Fence

log = logging.getLogger("ray_eval")

TICK_SECONDS = 1.0
DISK_SECONDS, BUCKET_SECONDS = 2.0, 5.0  # between writes
QUIET_SECONDS = 10.0  # A command that finds nothing to do within this time leaves no trace.
PATIENCE_SECONDS, PATIENCE_AFTER_FAILURE_SECONDS = 10.0, 2.0  # for the last write


class Work(Protocol):
    @property
    def counting_since(self) -> float | None:
        """When the first masks were sent to be counted."""

    def has_news(self) -> bool:
        """Whether the folder's record is out of date."""

    def record(self) -> StatusRecord: ...


class StatusWriter:
    """Writes while it is entered. `earlier` is the record that it found."""

    def __init__(self, folder: str, files: DriverFiles, fence: Fence, work: Work) -> None:
        self.earlier = StatusRecord()
        with suppress(RayEvalError):
            self.earlier = read_record(folder, files) or self.earlier
        self._uri, self._fence, self._work = storage.join(folder, files.record), fence, work
        self._interval = BUCKET_SECONDS if storage.is_remote(folder) else DISK_SECONDS
        self._ticker = Ticker(TICK_SECONDS, self._tick)
        is_new_job = files == OF_JOB and not self.earlier.runs  # whose runs nobody could name without a record
        self._quiet_until, self._next_write = time.monotonic() + (0 if is_new_job else QUIET_SECONDS), 0.0
        self._is_outdated = not self.earlier.is_complete  # whether the stored record says that work is under way
        self._has_warned = False
        self._last: StatusRecord | None = None

    def __enter__(self) -> None:
        self._ticker.start()

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.finish(error)

    def finish(self, error: BaseException | None = None) -> None:
        """Write for the last time, if there is cause to. Bad input leaves nothing to resume; any other error does."""
        if self._last:
            return
        is_complete = error is None or isinstance(error, InputError)
        self._last = replace(self._work.record(), is_complete=is_complete, error=_in_words(error))
        self._ticker.stop(PATIENCE_AFTER_FAILURE_SECONDS if error else PATIENCE_SECONDS, last_tick=True)

    def _tick(self) -> None:
        if self._last:
            if self._is_outdated or self._work.has_news():
                self._write(self._last)
        elif time.monotonic() >= self._next_write and self._is_worth_following():
            self._is_outdated = True
            self._write(replace(self._work.record(), is_complete=False))
            self._next_write = time.monotonic() + self._interval - TICK_SECONDS / 2

    def _is_worth_following(self) -> bool:
        now, counting_since = time.monotonic(), self._work.counting_since
        is_counting = counting_since is not None and now > counting_since + TICK_SECONDS / 2
        return self._is_outdated or is_counting or now > self._quiet_until

    def _write(self, record: StatusRecord) -> None:
        try:
            self._fence.write(self._uri, replace(record, token=self._fence.token, written=time.time()).to_bytes())
        except RayEvalError as error:
            if not self._has_warned and not record.error:
                log.warning("`ray-eval status` may lag behind, which changes no score: %s", error)
            self._has_warned = True


def _in_words(error: BaseException | None) -> str:
    if error is None:
        return ""
    if isinstance(error, RayEvalError):
        return str(error)
    return f"it failed with {type(error).__name__}." if isinstance(error, Exception) else "it was interrupted."
