"""`ray-eval forget`: taking models out of a run, or out of every run of a job."""

import posixpath
from collections.abc import Collection
from contextlib import ExitStack

from ray_eval import storage
from ray_eval.api.jobs.packing import archive_of, packed_models
from ray_eval.api.jobs.summary import Summary, read_rows
from ray_eval.api.jobs.sweep import hold_job
from ray_eval.errors import InputError
from ray_eval.problems import samples
from ray_eval.runs import paths
from ray_eval.runs.removal import models_in, remove_models


def forget(folder: str, names: Collection[str]) -> dict[str, list[str]]:
    """Return the models that were removed, by run's folder. An unknown name or a busy folder changes nothing."""
    folder = storage.absolute(folder)
    job, runs = _job_and_runs(folder)
    with ExitStack() as locks:
        summary = Summary(job, locks.enter_context(hold_job(job))) if job else None
        rows = read_rows(job) if job else None
        stored = {run: models_in(run) | packed_models(run) for run in runs}
        # A run without a score has no results of its own, so only the summary has its pending and failed models.
        listed = {run: {row[1] for row in rows or () if row[0] == posixpath.basename(run) and row[1]} for run in runs}
        _require_known(folder, names, {name for run in runs for name in stored[run] | listed[run]})
        fences = {run: locks.enter_context(storage.hold(run)) for run in runs if not stored[run].isdisjoint(names)}

        withdraw = summary.withdraw if summary else lambda: None
        for run, fence in fences.items():
            if packed := packed_models(run) & set(names):
                withdraw()
                fence.remove(archive_of(run, name) for name in packed)
            else:
                remove_models(run, names, fence, withdraw)
        if summary and rows is not None:
            run_names = set(map(posixpath.basename, runs))
            summary.publish(row for row in rows if row[0] not in run_names or row[1] not in names)
    removed = {run: [name for name in names if name in stored[run] | listed[run]] for run in runs}
    return {run: some for run, some in removed.items() if some}


def _job_and_runs(folder: str) -> tuple[str | None, list[str]]:
    """Return the job's folder, if the folder is a job's or lies in one, and the runs' folders that are meant."""
    if storage.stat(storage.join(folder, paths.MANIFEST)) or packed_models(folder):
        parent, name = posixpath.split(folder)
        try:
            rows = read_rows(parent)
        except storage.Refused:  # a policy may allow the run's folder and nothing round it
            rows = None
        return parent if any(row[0] == name for row in rows or ()) else None, [folder]
    rows = read_rows(folder)
    names = dict.fromkeys([*(row[0] for row in rows or ()), *sorted(storage.backend(folder).names(folder)[0])])
    runs = [storage.join(folder, name) for name in names if name and "/" not in name and not name.startswith(".")]
    if rows is None and not any(storage.stat(storage.join(run, paths.MANIFEST)) for run in runs):
        raise InputError(f"{folder} holds no run. Give the folder that `ray-eval score` or `ray-eval run` wrote.")
    return folder, runs


def _require_known(folder: str, names: Collection[str], known: set[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        has = f"Its models are {samples(sorted(known))}" if known else "It has none"
        raise InputError(f"{folder} has no model named {samples(unknown)}, so nothing was removed. {has}.")
