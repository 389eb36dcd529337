"""`ray-eval run --watch`: looking at a job's dumps now and then, and running the job whenever they have changed."""

import functools
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NoReturn

from ray_eval import storage
from ray_eval.api.jobs.job_file import Job, JobRun
from ray_eval.api.jobs.sweep import HeldJob, RunOutcome, deliver_scores, hold_job
from ray_eval.api.readiness import FindLastChange, absent
from ray_eval.api.request import make_request
from ray_eval.driver.request import Request
from ray_eval.driver.session import log
from ray_eval.errors import InputError, RayEvalError, SetupError
from ray_eval.execution.process import unwinding_on_sigterm
from ray_eval.storage import Fence

RunPass = Callable[[HeldJob], list[RunOutcome]]  # runs the job once, on workers that last no longer


@dataclass(frozen=True)
class Look:
    """What a job's inputs were like at one time. While that stays the same, a pass would find nothing to do."""

    requests: dict[str, Request | InputError] = field(default_factory=dict)  # by run
    files: dict[str, bytes | str] = field(default_factory=dict)  # by URI: a digest, or why there is none


class Watcher:
    """Follows one job. It holds the job's lock throughout, and no workers between passes."""

    def __init__(self, job: Job, run_pass: RunPass, seconds: float) -> None:
        self._job, self._run_pass, self._seconds = job, run_pass, seconds
        self._outcomes: list[RunOutcome] = []  # of the last pass that ended
        self._handled: Look | None = None  # the look that it followed, unless it must be repeated
        self._digests: dict[str, bytes | str] = {}  # of each dump, when it was last looked at
        self._replaced: set[str] = set()  # the runs that have discarded their folder's older results
        self._repeats = _RepeatFilter()

    def watch(self) -> NoReturn:
        """Go on until interrupted. Only bad input at the start raises: any later fault may pass."""
        with unwinding_on_sigterm(), self._repeats.installed():
            while True:
                with self._surviving_faults(), hold_job(self._job.out) as fence:
                    self._follow(fence)
                time.sleep(self._seconds)

    def _follow(self, fence: Fence) -> NoReturn:
        """Raise RayEvalError when the lock is lost, as a lease is after a long fault of the store."""
        while True:
            with self._surviving_faults():
                self.catch_up(fence)
            time.sleep(self._seconds)
            fence.check()

    @contextmanager
    def _surviving_faults(self) -> Iterator[None]:
        try:
            yield
        except RayEvalError as fault:
            if isinstance(fault, InputError) and not self._outcomes:
                raise
            log.warning("%s\nThe watch goes on, and tries again in %g s.", fault, self._seconds, extra=_ALWAYS)

    def catch_up(self, fence: Fence) -> None:
        """Look once, run a pass if anything has changed, and send the trackers what they lack."""
        look = self._look()
        if look != self._handled:
            self._handled = None
            self._repeats.begin_pass()
            outcomes = self._run_pass(HeldJob(fence, self._replacing_once(look)))
            failed_runs = [outcome.name for outcome in outcomes if "" in outcome.failed]
            if not self._outcomes and len(failed_runs) == len(outcomes):
                raise InputError("every run of the job has failed, so there is nothing to watch.")
            self._outcomes = outcomes
            self._replaced |= {outcome.name for outcome in outcomes if outcome.succeeded}
            if not failed_runs:  # whose cause, such as a busy folder or faulty truth, no look would see change
                self._handled = look
            for name, request in look.requests.items():
                if isinstance(request, Request) and not request.dumps and not request.pending:
                    log.info("%s: nothing matches its `pred` for now", name)
            log.info("watching for models, with a look every %g s; Ctrl-C stops", self._seconds)
        deliver_scores(self._job, self._outcomes)

    def _look(self) -> Look:
        last_change, look, digests = functools.cache(storage.last_change), Look(), dict(self._digests)
        for run in self._job.runs:
            try:
                request = make_request(**run.options, out=run.out, may_match_nothing=True)
                request = run.readiness.applied(request, last_change)
            except storage.CredentialsError:
                raise
            except InputError as error:
                look.requests[run.name] = error
                continue
            uris = [*request.dumps.values(), *filter(None, request.lists)]
            place = next(filter(storage.is_remote, uris), None)
            found = dict(zip(uris, storage.for_each(functools.partial(_digest, last_change), uris, place), strict=True))
            request = request.holding_back(self._unsteady(run, request, found))
            look.requests[run.name] = request
            look.files.update({uri: found[uri] for uri in (*request.dumps.values(), *filter(None, request.lists))})
            digests |= found
        self._digests = digests
        return look

    def _replacing_once(self, look: Look) -> dict[str, Request | InputError]:
        """Return the requests. With `replace`, every pass would discard the checkpoints that training has deleted."""
        return {
            name: replace(request, replace=False)
            if name in self._replaced and isinstance(request, Request)
            else request
            for name, request in look.requests.items()
        }

    def _unsteady(self, run: JobRun, request: Request, found: dict[str, bytes | str]) -> dict[str, str]:
        """Return the reasons of the models that a watch holds back even if they pass for ready.

        A scored dump that has changed since the last look may be half deleted, and would lose its scores.
        """
        scored = [one.run.scores for one in self._outcomes if one.name == run.name and one.run]
        reasons = {}
        for name, uri in request.dumps.items():
            if found[uri] == _ABSENT:
                reasons[name] = absent(uri)
            elif scored and name in scored[0] and self._digests.get(uri, found[uri]) != found[uri]:
                reasons[name] = f"waiting until {uri} has stopped changing"
        return reasons


_ABSENT = "absent"
_ALWAYS = {"may_repeat": True}


def _digest(last_change: FindLastChange, uri: str) -> bytes | str:
    try:
        change = last_change(uri)
    except SetupError:
        raise
    except InputError as error:  # which the pass meets too, and explains
        return str(error)
    return change.digest if change else _ABSENT


class _RepeatFilter(logging.Filter):
    """Drops the messages that the pass before also had, such as a failed model's cause."""

    def __init__(self) -> None:
        super().__init__()
        self._earlier: set[str] = set()
        self._current: set[str] = set()

    @contextmanager
    def installed(self) -> Iterator[None]:
        log.addFilter(self)
        try:
            yield
        finally:
            log.removeFilter(self)

    def begin_pass(self) -> None:
        self._earlier, self._current = self._current, set()

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        is_new = message not in self._earlier and message not in self._current
        self._current.add(message)
        return is_new or getattr(record, "may_repeat", False)
