"""What `ray-eval status` prints, for people and for programs."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime, timezone
from typing import Any

from ray_eval.api.status.of_folder import Status
from ray_eval.api.status.of_run import RunStatus
from ray_eval.execution import RESUME
from ray_eval.execution.activity import TimedTask
from ray_eval.problems import counted
from ray_eval.report import terminal
from ray_eval.report.progress_text import duration, pace_text, percent_done
from ray_eval.runs.status_record import StatusRecord


def status_json(status: Status) -> dict[str, Any]:
    """Return all that is known, with None for what is not."""
    (done, of), driver, live, cost = status.masks, status.driver, _live_record(status), _record_of_cost(status)
    return {
        "state": status.state,
        "masks": {"done": done, "of": of},
        "runs": [_run_json(run) for run in status.runs],
        "kind": status.kind,
        "folder": status.folder,
        "job": status.job,
        "driver": driver.lock.holder.who if driver.lock and status.state != "finished" else None,
        "error": _why_stopped(status) if status.state == "stopped" else None,
        "updated": _moment(driver.record.written) if driver.record else None,
        "masks_per_second": live.masks_per_second if live else None,
        "seconds_left": _seconds_left(status, live) if live else 0 if status.state == "finished" else None,
        "workers": live.workers if live else None,
        "seconds": cost.seconds if cost else None,
        "bytes_read": cost.usage.bytes_read if cost else None,
        "requests": cost.usage.requests if cost else None,
        "cpu_hours": cost.usage.cpu_seconds / 3600 if cost else None,
        "slowest_tasks": [asdict(task) | {"run": task.run or _only_run(status)} for task in _slowest(status)],
    }


def status_text(status: Status) -> str:
    blocks = [_heading(status), [_runs_table(status.runs)] if status.runs else [], _models(status), _tasks(status)]
    return "\n\n".join(text for block in blocks if (text := "\n".join(block)))


def size(count: float) -> str:
    for unit in "bytes", "kB", "MB", "GB":
        if count < 999.95:
            return f"{count:.0f} bytes" if unit == "bytes" else f"{count:.1f} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def _run_json(run: RunStatus) -> dict[str, Any]:
    fields = asdict(run)
    masks = {"done": fields.pop("done"), "of": fields.pop("of")}
    return {"name": run.name, "state": run.state, "masks": masks} | fields


def _live_record(status: Status) -> StatusRecord | None:
    return status.driver.record_of_work if status.state == "running" else None


def _record_of_cost(status: Status) -> StatusRecord | None:
    """Return None where the cost is a whole job's, or the folder's masks were counted before there was a record."""
    record = status.driver.record
    if not record or status.job:
        return None
    has_scores = any(run.scored for run in status.runs)
    return record if any(run.counted for run in record.runs) or not has_scores else None


def _seconds_left(status: Status, live: StatusRecord) -> float | None:
    done, of = status.masks
    return (of - done) / live.masks_per_second if live.masks_per_second else None


def _slowest(status: Status) -> list[TimedTask]:
    record = status.driver.own_record
    tasks = [task for task in record.slowest if task.finished or status.state != "finished"] if record else []
    return [task for task in tasks if not status.job or task.run == _only_run(status)]


def _only_run(status: Status) -> str:
    return status.runs[0].name if status.kind == "run" else ""


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="seconds")


def _why_stopped(status: Status) -> str:
    lock, record = status.driver.lock, status.driver.own_record
    if lock and not lock.is_held:
        return f"its driver ({lock.holder.who or 'unnamed'}) died, or has lost its connection."
    if record and record.error:
        return record.error
    if status.kind == "job":
        return "it has no summary.csv. If these runs are no job's, ask for the status of each."
    return "it has no scores.json."


def _heading(status: Status) -> Iterator[str]:
    (done, of), driver = status.masks, status.driver
    part_of = f" of the job {status.job}" if status.job else ""
    yield f"{status.state}: the {status.kind} {status.folder}{part_of}"
    if status.state == "finished":
        yield f"masks     {done:,}"
    elif of:
        yield f"masks     {done:,} of {of:,} ({percent_done(done, of)})"
    if live := _live_record(status):
        is_sized = all(run.of or run.state in ("finished", "failed") for run in status.runs)
        yield f"pace      {pace_text(live.masks_per_second, _seconds_left(status, live), live.workers, is_sized)}"
    elif status.state == "running":
        yield "pace      nothing is being counted: it is looking at its inputs, publishing, or waiting for models"
    if cost := _record_of_cost(status):
        usage = cost.usage
        read = f"{size(usage.bytes_read)} read, {counted(usage.requests, 'request', with_commas=True)}"
        yield f"cost      {read}, {cpu_hours(usage.cpu_seconds)}, in {duration(cost.seconds)}"
    elif status.state == "finished":
        yield "cost      see the job's status" if status.job else "cost      not recorded"
    if status.state == "running" and driver.lock:
        yield f"driver    {driver.lock.holder.who or 'unnamed'}"
    if record := driver.own_record:
        yield f"as of     {_moment(record.written)}, {duration(max(time.time() - record.written, 0))} ago"
    if status.state == "stopped":
        cause = _why_stopped(status)
        yield f"cause     {cause}" if RESUME in cause else f"cause     {cause} {RESUME}"


def cpu_hours(seconds: float) -> str:
    return f"{seconds / 3600:,.2f} CPU-hours" if seconds >= 360 else f"{seconds / 3600:.4f} CPU-hours"


def _runs_table(runs: list[RunStatus]) -> str:
    def row(run: RunStatus) -> list[str]:
        masks = [percent_done(run.done, run.of), f"{run.done:,} of {run.of:,}"] if run.of else ["-", "-"]
        models = [*run.scored, *run.packed], run.unfinished, run.pending, run.failed
        return [run.name, run.state, *masks, *(str(len(some)) for some in models)]

    header = ["run", "state", "done", "masks", "models done", "to do", "pending", "failed"]
    return terminal.table(header, [row(run) for run in runs], labels=2)


def _models(status: Status) -> Iterator[str]:
    """Yield a line for each pending or failed model, with the start of its cause."""
    for run in status.runs:
        prefix = f"{run.name}, " if status.kind == "job" else ""
        if run.error:
            yield f"failed: {run.name}: {_first_line(run.error)}"
        for word, causes in ("pending", run.pending), ("failed", run.failed):
            yield from (f"{word}: {prefix}{model}: {_first_line(cause)}" for model, cause in causes.items())


def _first_line(cause: str) -> str:
    first, _, more = cause.partition("\n")
    return f"{first} ..." if more else first


def _tasks(status: Status) -> Iterator[str]:
    if tasks := _slowest(status):
        rows = [
            [
                task.stage,
                ": ".join(filter(None, [task.run, task.subject])),
                "finished" if task.finished else "running or queued" if status.state == "running" else "unfinished",
                f"{task.seconds:,.1f}",
            ]
            for task in tasks
        ]
        yield terminal.table(["slowest tasks", "on", "state", "seconds"], rows, labels=3)
