"""Progress in words: for the bar on a terminal, and for the lines of a log."""

import time
from collections.abc import Iterator
from datetime import timedelta

from ray_eval.driver.progress import Progress
from ray_eval.problems import counted

_SILENCE_SECONDS = 30  # without a finished task, before that is worth saying


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def percent_done(done: int, of: int) -> str:
    """Return it rounded down, so that 100% means all."""
    return f"{100 * done // of if of else 0}%"


def bar_text(progress: Progress) -> str:
    (done, of), rate, left = progress.masks, progress.pace.masks_per_second, progress.seconds_left
    text = f"{done} of {of} masks"
    return text if rate is None or left is None else f"{text}, {rate:.0f} a second, {duration(left)} left"


def pace_text(rate: float | None, seconds_left: float | None, workers: int, is_sized: bool) -> str:
    """Return the rate, the time left and the workers. Until every run `is_sized`, more work may turn up."""
    if seconds_left is None:
        left = "time left unknown"
    else:
        left = f"{duration(seconds_left)} left" if is_sized else f"at least {duration(seconds_left)} left"
    return f"{rate or 0:,.0f} masks a second, {left}, {counted(workers, 'worker')}"


def progress_line(progress: Progress | None) -> str:
    """Return one line on the whole command. There is no `progress` before its runs have been looked up."""
    if progress is None:
        return f"0% done, starting, {pace_text(None, None, 0, is_sized=False)}"
    (done, of), record = progress.masks, progress.record()
    is_sized = all(run.of or run.phase == "ended" for run in record.runs)
    masks = f"{done:,} of {of:,} masks" if of or (is_sized and record.runs) else "listing files"
    pace = pace_text(record.masks_per_second, progress.seconds_left, record.workers, is_sized)
    return "; ".join([f"{percent_done(done, of)} done, {masks}, {pace}", *_remarks(progress)])


def _remarks(progress: Progress) -> Iterator[str]:
    runs = progress.record().runs
    if at_work := [run for run in runs if run.name and run.phase == "running"]:
        yield ", ".join(f"{run.name} {percent_done(run.done, run.of)}" for run in at_work)
    if len(runs) > 1:
        yield f"{sum(run.phase == 'ended' for run in runs)} of {len(runs)} runs ended"
    silence = time.monotonic() - progress.activity.last_ending
    if silence >= _SILENCE_SECONDS and not progress.is_over:
        yield f"no task has finished for {duration(silence)}"
