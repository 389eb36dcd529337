"""Running a job. A run or a model with bad input is recorded as failed, and the rest go on."""

import asyncio
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from ray_eval import storage
from ray_eval.api.jobs.job_file import SUMMARY, Job, JobRun
from ray_eval.api.jobs.packing import pack_run
from ray_eval.api.jobs.summary import COLUMNS, Summary
from ray_eval.api.request import make_request
from ray_eval.driver.progress import Progress, ShowProgress
from ray_eval.driver.request import Request
from ray_eval.driver.scoring import ModelsFailed, score_run
from ray_eval.driver.session import Session, drive_resumable, log
from ray_eval.driver.tasks import Tasks
from ray_eval.driver.truths import Truths
from ray_eval.errors import InputError
from ray_eval.execution import Engine, gather
from ray_eval.runs import paths
from ray_eval.runs.run import Run, status_of
from ray_eval.storage import Fence, backend, for_each
from ray_eval.trackers.delivery import deliver

_LOCK, _WORK = ".lock", ".work"  # no run's name starts with a dot
_RUNS_AT_ONCE = 8


@dataclass
class RunOutcome:
    name: str
    run: Run | None = None
    packed: dict[str, str] = field(default_factory=dict)  # archives, by model
    failed: dict[str, str] = field(default_factory=dict)  # causes, by model; under "" if the whole run failed
    succeeded: bool = False  # for at least one of its models
    pending: list[str] = field(default_factory=list)  # the models that are not ready, and have no earlier scores


class HeldJob(NamedTuple):
    """What a caller brings that has locked the job's folder, and has matched its patterns."""

    fence: Fence
    requests: dict[str, Request | InputError]


def requests_of(job: Job, may_match_nothing: bool = False) -> dict[str, Request | InputError]:
    """Return each run's request. Patterns are matched here, so that a mistyped one shows when the job starts."""
    requests: dict[str, Request | InputError] = {}
    for run in job.runs:
        try:
            request = make_request(**run.options, out=run.out, may_match_nothing=may_match_nothing)
            requests[run.name] = run.readiness.applied(request)
        except storage.CredentialsError:
            raise
        except InputError as error:
            requests[run.name] = error
    return requests


def obstacles(requests: dict[str, Request | InputError]) -> list[str]:
    """Return what is sure to fail, as far as shows without opening anything."""
    found = []
    for name, request in requests.items():
        if isinstance(request, InputError):
            found.append(f"{name}: {request}")
            continue
        uris = list(dict.fromkeys(filter(None, [request.truth, *request.dumps.values(), *request.lists])))
        causes = for_each(_obstacle, uris, next(filter(storage.is_remote, uris), None))
        found += dict.fromkeys(f"{name}: {cause}" for cause in causes if cause)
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


def hold_job(out: str) -> AbstractContextManager[Fence]:
    """Return a block in which a job's folder is ours alone, and that yields its fence."""
    _require_job_folder(out, storage.join(out, SUMMARY))
    return storage.hold(out, _LOCK)


def run_job(
    job: Job, engine: Engine, show_progress: ShowProgress | None = None, held: HeldJob | None = None
) -> list[RunOutcome]:
    """Return each run's outcome, in the job's order. The runs overlap."""
    with nullcontext(held.fence) if held else hold_job(job.out) as fence:
        requests, summary = held.requests if held else requests_of(job), Summary(job.out, fence)
        for obstacle in obstacles(requests) if len(job.runs) > 1 else ():
            log.warning("this will fail: %s", obstacle)
        truths = Truths(Tasks(engine).writing(job.out, fence), storage.join(job.out, _WORK))
        session = Session(engine, Progress(engine, show_progress), truths, summary.withdraw)
        with session.progress.of_job(job.out, fence, requests):
            outcomes = drive_resumable(engine, _attempt_all(job, requests, session, fence))
        summary.publish(row for one in outcomes for row in _summary_rows(one))
    return outcomes


def deliver_scores(job: Job, outcomes: list[RunOutcome]) -> None:
    """Send each run's trackers the scores that they lack."""
    for run, outcome in zip(job.runs, outcomes, strict=True):
        if outcome.run:
            deliver(outcome.run, run.trackers)


async def _attempt_all(
    job: Job, requests: dict[str, Request | InputError], session: Session, fence: Fence
) -> list[RunOutcome]:
    turn, attempts = asyncio.Semaphore(_RUNS_AT_ONCE), dict[str, asyncio.Task[RunOutcome]]()

    async def in_turn(run: JobRun, needed: list[asyncio.Task[RunOutcome]]) -> RunOutcome:
        if needed:
            await asyncio.wait(needed)
        async with turn:
            fence.check()
            with session.progress.of(run.out).turn():
                outcome = await _attempt(run, request := requests[run.name], session)
        if isinstance(request, Request):
            outcome.pending = [name for name in request.pending if not (outcome.run and name in outcome.run.scores)]
        session.progress.of(run.out).end(outcome.failed)
        for model, cause in outcome.failed.items():
            log.error("%s: %s", ", ".join(filter(None, [run.name, model])), cause)
        return outcome

    for run in job.runs:
        # A run may score what an earlier one packs.
        request = requests[run.name]
        inputs = [] if isinstance(request, InputError) else [request.truth, *request.dumps.values()]
        needed = [task for out, task in attempts.items() if any(uri.startswith(f"{out}/") for uri in inputs)]
        attempts[run.out] = asyncio.create_task(in_turn(run, needed))
    return await gather(*attempts.values())


def _require_job_folder(out: str, summary: str) -> None:
    if storage.stat(out) or storage.stat(storage.join(out, paths.MANIFEST)):
        raise InputError(f"{out} is a file or a single run's folder. Give the job an `out` of its own.")
    if storage.stat(summary) and not storage.read(summary).removeprefix(b"\xef\xbb\xbf").startswith(
        ",".join(COLUMNS).encode()
    ):
        raise InputError(f"{summary} was not written by ray-eval. Move it away, or choose another `out`.")


async def _attempt(run: JobRun, request: Request | InputError, session: Session) -> RunOutcome:
    if isinstance(request, InputError):
        return RunOutcome(run.name, failed={"": str(request)})
    try:
        if run.pack:
            packed, failed = await pack_run(run.name, request, session)
            return RunOutcome(run.name, packed=packed, failed=failed, succeeded=bool(packed))
        scored = await score_run(request, session)
        failed = {model: cause for model, cause in scored.failed.items() if model in request.dumps}
        return RunOutcome(run.name, scored if scored.scores else None, failed=failed, succeeded=bool(request.dumps))
    except storage.CredentialsError:
        raise
    except ModelsFailed as error:
        return RunOutcome(run.name, error.kept, failed=error.causes)
    except InputError as error:
        return RunOutcome(run.name, failed={"": str(error)})


def _summary_rows(outcome: RunOutcome) -> Iterator[tuple]:
    failed = dict(outcome.failed)
    if run := outcome.run:
        failed |= run.failed
        signatures = run.signatures
        for model, subsets in run.scores.items():
            status = status_of(run, model)
            for subset, scores in subsets.items():
                yield from (
                    (outcome.name, model, subset, *score, status, signatures[model]) for score in scores.items()
                )
    yield from ((outcome.name, model, "", "", "", "packed", "") for model in outcome.packed)
    yield from ((outcome.name, model, "", "", "", "failed", "") for model in failed)
    yield from ((outcome.name, model, "", "", "", "pending", "") for model in outcome.pending)
