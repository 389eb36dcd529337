"""The runs behind the folders that a user names: each is a run's, or a job's."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ray_eval import storage
from ray_eval.api.jobs.job_file import SUMMARY
from ray_eval.errors import InputError
from ray_eval.problems import samples
from ray_eval.runs import paths
from ray_eval.runs.manifest import read_manifest
from ray_eval.runs.run import Run, load
from ray_eval.runs.running import refuse_if_running
from ray_eval.storage import backend, text

WHOLE_RUN = "every model"  # in the place of a name, where a job's run failed before it came to its models
_CAUSE_NOT_KEPT = "the job's output gives the cause"


@dataclass(frozen=True)
class Source:
    uri: str
    run: Run | None  # None for a job's run in which no model has scores
    job: str | None = None
    failed: Mapping[str, str] = field(default_factory=dict)  # the cause, by model
    pending: Sequence[str] = ()  # the models that were not ready to be scored

    @property
    def models(self) -> list[str]:
        """Those with scores, and those without."""
        named = (*(self.run.scores if self.run else ()), *self.failed, *self.pending)
        return [model for model in dict.fromkeys(named) if model != WHOLE_RUN]

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]


def of_run(run: Run) -> Source:
    return Source(run.uri, run if run.scores else None, failed=run.failed, pending=list(run.pending))


def open_sources(uris: Iterable[str]) -> list[Source]:
    """A run that is named twice, or named beside its job, counts once."""
    found: dict[str, Source] = {}
    folders = [*map(storage.absolute, uris)]
    for uri in folders:
        for source in _of_job(uri) if _is_job(uri) else [of_run(load(uri))]:
            if source.job or source.uri not in found:
                found[source.uri] = source
    if not any(source.run for source in found.values()):
        for folder in folders:
            refuse_if_running(folder)
        if waiting := [name for source in found.values() for name in source.pending]:
            raise InputError(
                f"no model has scores yet. These are pending: {samples(waiting)}. Run the job again later."
            )
        failures = "; ".join(f"{', '.join(one.failed)} in {one.uri}" for one in found.values())
        raise InputError(f"no model has scores. These failed: {failures or 'none'}. Mend them and run the job again.")
    return list(found.values())


def _is_job(uri: str) -> bool:
    def holds(*path: str) -> bool:
        return storage.stat(storage.join(uri, *path)) is not None

    if holds(paths.SCORES) or holds(paths.MANIFEST):
        return False
    if holds(SUMMARY):
        return True
    refuse_if_running(uri)
    place = backend(uri)
    folders = place.names(uri)[0] if place.is_folder(uri) else []
    if runs := [name for name in sorted(folders) if holds(name, paths.MANIFEST)]:
        raise InputError(
            f"{uri} holds runs but no {SUMMARY}. If it is a job's folder, that job has not finished: resume it. "
            f"Or name the runs, such as {storage.join(uri, runs[0])}."
        )
    return False


def _of_job(uri: str) -> list[Source]:
    sources = []
    for name, statuses in _statuses(storage.join(uri, SUMMARY)).items():
        folder = storage.join(uri, name)
        failed = {model or WHOLE_RUN: _CAUSE_NOT_KEPT for model, status in statuses.items() if status == "failed"}
        pending = [model or WHOLE_RUN for model, status in statuses.items() if status == "pending"]
        if {*statuses.values()} - {"failed", "pending"}:
            run = load(folder)
            failed = {model: cause for model, cause in failed.items() if model not in run.scores} | run.failed
            sources.append(Source(folder, run, uri, failed, [*dict.fromkeys([*pending, *of_run(run).pending])]))
        else:  # whatever scores the folder holds are not this job's
            manifest = read_manifest(folder)
            causes = {model: record.failed for model, record in manifest.models.items()} if manifest else {}
            failed = {model: causes.get(model) or cause for model, cause in failed.items()}
            sources.append(Source(folder, None, uri, failed, pending))
    return sources


def _statuses(summary: str) -> dict[str, dict[str, str]]:
    """By run and model."""
    runs: dict[str, dict[str, str]] = {}
    try:
        for row in csv.DictReader(io.StringIO(text.decode(storage.read(summary), summary), newline=""), restval=""):
            runs.setdefault(text.without_guard(row["run"]), {})[text.without_guard(row["model"])] = row["status"]
    except (KeyError, csv.Error):
        raise InputError(f"{summary} was not written by `ray-eval run`. Give a run's folder or a job's.") from None
    return runs
