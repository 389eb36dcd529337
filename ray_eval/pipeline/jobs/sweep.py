"""Running a job. A run or a model with bad input is recorded as failed, and the rest go on."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.pipeline import driver
from ray_eval.pipeline.checking.check import check
from ray_eval.pipeline.engines import Engine
from ray_eval.pipeline.folder import run_folder
from ray_eval.pipeline.folder.run import Run
from ray_eval.pipeline.jobs.job_file import SUMMARY, Job, JobRun
from ray_eval.pipeline.planning.survey import survey
from ray_eval.pipeline.request import Request, make_request
from ray_eval.storage import text
from ray_eval.storage.objects import backend

COLUMNS = ("run", "model", "subset", "score", "value", "status", "signature")
ProgressFor = Callable[[str], AbstractContextManager[driver.Progress | None]]


@dataclass
class RunOutcome:
    name: str
    run: Run | None = None
    packed: dict[str, str] = field(default_factory=dict)  # archives, by model
    failed: dict[str, str] = field(default_factory=dict)  # causes, by model; under "" if the whole run failed
    succeeded: bool = False  # for at least one of its models


def requests_of(job: Job) -> dict[str, Request | InputError]:
    """By run. Patterns are matched here, so that a mistyped one shows when the job starts."""
    requests: dict[str, Request | InputError] = {}
    for run in job.runs:
        try:
            requests[run.name] = make_request(**run.options, out=run.out)
        except storage.CredentialsError:
            raise
        except InputError as error:
            requests[run.name] = error
    return requests


def obstacles(requests: dict[str, Request | InputError]) -> list[str]:
    """What is sure to fail, as far as shows without opening anything."""
    found = []
    for name, request in requests.items():
        if isinstance(request, InputError):
            found.append(f"{name}: {request}")
            continue
        uris = filter(None, [request.truth, *request.dumps.values(), request.subsets, request.vocabulary])
        found += dict.fromkeys(f"{name}: {cause}" for cause in map(_obstacle, uris) if cause)
    return found


def _obstacle(uri: str) -> str | None:
    try:
        # A folder first: a policy may allow all below a prefix, yet deny a look at the prefix itself.
        with suppress(storage.Refused):
            if backend(uri).is_folder(uri):
                return None
        return None if storage.stat(uri) else f"{uri} does not exist. Check the path."
    except storage.CredentialsError:
        raise
    except InputError as error:
        return str(error)


def run_job(job: Job, engine: Engine, progress_for: ProgressFor) -> list[RunOutcome]:
    summary = storage.join(job.out, SUMMARY)
    _require_job_folder(job.out, summary)
    with storage.hold(job.out, ".lock") as guard:
        requests, outcomes = requests_of(job), []
        for obstacle in obstacles(requests) if len(job.runs) > 1 else ():
            driver.log.warning("this will fail: %s", obstacle)
        _remove_results(job.out, summary)
        for run in job.runs:
            outcomes.append(_attempt(run, requests[run.name], engine, progress_for))
            for model, cause in outcomes[-1].failed.items():
                driver.log.error("%s: %s", ", ".join(filter(None, [run.name, model])), cause)
        guard.check()
        storage.write(summary, text.csv_bytes([COLUMNS, *(row for one in outcomes for row in _summary_rows(one))]))
    return outcomes


def _require_job_folder(out: str, summary: str) -> None:
    if storage.stat(out) or storage.stat(storage.join(out, run_folder.MANIFEST)):
        raise InputError(f"{out} is a file or a single run's folder. Give the job an `out` of its own.")
    if storage.stat(summary) and not storage.read(summary).removeprefix(b"\xef\xbb\xbf").startswith(
        ",".join(COLUMNS).encode()
    ):
        raise InputError(f"{summary} was not written by ray-eval. Move it away, or choose another `out`.")


def _remove_results(out: str, summary: str) -> None:
    """An older report would go on showing scores that this job changes or takes away."""
    report = storage.join(out, run_folder.REPORT)
    is_ours = storage.stat(report) and b"<footer>Written by ray-eval" in storage.read(report)
    storage.remove([summary, report] if is_ours else [summary])


def _attempt(run: JobRun, request: Request | InputError, engine: Engine, progress_for: ProgressFor) -> RunOutcome:
    if isinstance(request, InputError):
        return RunOutcome(run.name, failed={"": str(request)})
    try:
        if run.pack:
            return _pack(run.name, request, engine)
        with progress_for(run.name) as progress:
            scored = driver.run(request, engine, progress)
        failed = {model: cause for model, cause in scored.failed.items() if model in request.dumps}
        return RunOutcome(run.name, scored, failed=failed, succeeded=True)
    except storage.CredentialsError:
        raise
    except driver.ModelsFailed as error:
        return RunOutcome(run.name, error.kept, failed=error.causes)
    except InputError as error:
        return RunOutcome(run.name, failed={"": str(error)})


def _pack(name: str, request: Request, engine: Engine) -> RunOutcome:
    """Writes <model>.zip for each sound model. A faulty one loses its older archive, which could be sent by mistake."""
    marker, outcome = storage.join(request.out, "pack.json"), RunOutcome(name)
    if storage.stat(marker) is None and (others := [path for path in storage.walk(request.out) if path != "work/lock"]):
        raise InputError(f"{request.out} holds other files, such as {min(others)}. Give the run another `name`.")
    with storage.hold(request.out):
        storage.write(marker, text.json_bytes({"format": run_folder.FORMAT, "benchmark": request.settings.benchmark}))
        engine.require_shared([request.truth, *request.dumps.values()], request.out)
        truth = survey(request, engine, for_scoring=False)
        for model in request.dumps:
            archive = storage.join(request.out, f"{run_folder.file_name(model)}.zip")
            try:
                checked = check(request, model, truth, engine, archive)
                for warning in checked.warnings:
                    driver.log.warning("%s, %s: %s", name, model, warning)
                if checked.findings.faults:
                    raise InputError(checked.findings.faults.message(checked.root))
                outcome.packed[model], outcome.succeeded = archive, True
            except storage.CredentialsError:
                raise
            except InputError as error:
                outcome.failed[model] = str(error)
                storage.remove({archive} - {request.truth, *request.dumps.values()})
    return outcome


def _summary_rows(outcome: RunOutcome) -> Iterator[tuple]:
    failed = dict(outcome.failed)
    if run := outcome.run:
        failed |= run.failed
        signatures, coverage = run.signatures, run.coverage
        for model, subsets in run.scores.items():
            status = "partial" if coverage[model]["partial"] else "ok"
            for subset, scores in subsets.items():
                yield from (
                    (outcome.name, model, subset, *score, status, signatures[model]) for score in scores.items()
                )
    yield from ((outcome.name, model, "", "", "", "packed", "") for model in outcome.packed)
    yield from ((outcome.name, model, "", "", "", "failed", "") for model in failed)
