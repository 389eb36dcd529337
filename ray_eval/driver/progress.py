"""How far the runs of one command are. The driver's loop changes it, and any thread may read it."""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace

from ray_eval.driver.request import Request
from ray_eval.driver.status_writer import StatusWriter
from ray_eval.errors import InputError
from ray_eval.execution import Engine, concerning
from ray_eval.execution.activity import slowest_of
from ray_eval.runs.folder import RunFolder
from ray_eval.runs.status_record import OF_JOB, OF_RUN, DriverFiles, RunRecord, StatusRecord
from ray_eval.storage import Fence

ShowProgress = Callable[["Progress"], None]  # called as the work begins, at each step, and as it ends

PACE_SECONDS = 120  # long enough for tasks that finish in bursts, and short enough to follow a cluster that grows


class Pace:
    """Masks counted per second, of late."""

    def __init__(self) -> None:
        self.since: float | None = None
        self._counted = 0
        self._marks: deque[tuple[float, int]] = deque()  # times, each with the masks counted by then

    def start(self) -> None:
        if self.since is None:
            self.since = time.monotonic()
            self._marks.append((self.since, 0))

    def add(self, masks: int) -> None:
        now, self._counted = time.monotonic(), self._counted + masks
        self._marks.append((now, self._counted))
        while self._marks[1][0] < now - PACE_SECONDS:
            self._marks.popleft()

    @property
    def masks_per_second(self) -> float | None:
        if not self._counted:
            return None
        then, counted_then = self._marks[0]
        return (self._counted - counted_then) / max(time.monotonic() - then, 1e-3)


class RunProgress:
    """One run's predicted masks. Those of models that the folder has scored already count as done."""

    def __init__(self, earlier: RunRecord, pace: Pace, show: Callable[[], None]) -> None:
        self._has_changed = False
        self._pace, self._show = pace, show
        self._record = RunRecord(
            earlier.name,
            masks_per_model=earlier.masks_per_model,
            shards=earlier.shards,
            counted=earlier.counted,
            task_seconds=earlier.task_seconds,
        )
        self._folder: RunFolder | None = None
        self._named: Collection[str] = ()
        self._outdated: Collection[str] = ()

    @classmethod
    def unseen(cls) -> "RunProgress":
        """Return one for work that is done a second time."""
        return cls(RunRecord(""), Pace(), lambda: None)

    @property
    def masks(self) -> tuple[int, int]:
        """Those that are done, and their total."""
        record = self._record
        return record.done, record.of

    def turn(self) -> AbstractContextManager[None]:
        """Mark the run as running, and return a block whose tasks are its own."""
        self._record = replace(self._record, phase="running")
        return concerning(run=self._record.name)

    def name_models(self, request: Request) -> None:
        self._named = request.dumps.keys()
        self._record = replace(self._record, unfinished=list(request.dumps), pending={**request.pending})

    def enter_folder(self, folder: RunFolder) -> None:
        self._folder = folder

    def expect(self, outdated: Collection[str], others: int, masks_per_model: int, shards: int) -> None:
        """Say which models are to be scored, and how many `others` keep their scores."""
        self._outdated, done, of = {*outdated}, others * masks_per_model, (others + len(outdated)) * masks_per_model
        self._record = replace(self._record, masks_per_model=masks_per_model, shards=shards, done=done, of=of)
        self._show()

    def skip(self, masks: int) -> None:
        """Take masks as done that need no counting: they are stored already, or their model has failed."""
        self._record = replace(self._record, done=self._record.done + masks)
        self._show()

    def start_counting(self) -> None:
        self._pace.start()

    def add_counted(self, masks: int) -> None:
        self._pace.add(masks)
        self._record = replace(self._record, done=self._record.done + masks, counted=self._record.counted + masks)
        self._show()

    def leave_folder(self) -> None:
        self._record = self.record()
        self._has_changed, self._folder = self.has_changed(), None

    def end(self, failed: Mapping[str, str]) -> None:
        """Close a job's run, with the causes by model."""
        masks = self._record.masks_per_model * len(self._record.scored)
        self._record = replace(self._record, phase="ended", done=masks, of=masks, unfinished=[], failed={**failed})
        self._show()

    def record(self) -> RunRecord:
        if (folder := self._folder) is None:
            return self._record
        models, failed = (manifest := folder.manifest).models, manifest.failed
        # An outdated model keeps its earlier files until it is scored, and gets its sightings back only then.
        scored = [name for name, one in models.items() if one.files and (one.sightings or name not in self._outdated)]
        ended = {*scored, *failed}
        return replace(
            self._record, scored=scored, failed=failed, unfinished=[name for name in self._named if name not in ended]
        )

    def has_changed(self) -> bool:
        """Whether the run has touched the results in its folder."""
        folder = self._folder
        return self._has_changed or bool(folder and folder.is_withdrawn)


class Progress:
    """All runs of one command. The total grows as each of them learns what it has to do."""

    def __init__(self, engine: Engine, show: ShowProgress | None = None) -> None:
        self.pace, self.activity, self.is_over = Pace(), engine.new_activity(), False
        self._engine, self._show = engine, show
        self._runs: dict[str, RunProgress] = {}
        self._writer: StatusWriter | None = None
        self._earlier, self._is_job = StatusRecord(), False
        self._changed()

    @property
    def masks(self) -> tuple[int, int]:
        """Those that are done, and their total."""
        by_run = [run.masks for run in self._runs.values()]
        return sum(done for done, _ in by_run), sum(of for _, of in by_run)

    @property
    def seconds_left(self) -> float | None:
        (done, of), rate = self.masks, self.pace.masks_per_second
        return (of - done) / rate if rate else None

    @property
    def counting_since(self) -> float | None:
        return self.pace.since

    def of(self, out: str) -> RunProgress:
        """Return the progress of the run with this folder."""
        return self._runs[_name_of(out) if self._is_job else ""]

    @contextmanager
    def of_job(self, out: str, fence: Fence, requests: Mapping[str, Request | InputError]) -> Iterator[None]:
        """Keep the job's status in its folder, for the length of the block."""
        self._is_job = True
        with self._recorded(out, OF_JOB, fence, requests):
            for name, request in requests.items():
                if isinstance(request, Request):
                    self._runs[name].name_models(request)
            yield

    @contextmanager
    def of_run(self, request: Request, folder: RunFolder) -> Iterator[None]:
        """Follow a run while it has its folder. Unless it is part of a job, its status is kept there."""
        with ExitStack() as exits:
            if not self._is_job:
                exits.enter_context(self._recorded(folder.uri, OF_RUN, folder.fence, [""]))
                exits.enter_context(self.of(folder.uri).turn())
                self.of(folder.uri).name_models(request)
            self.of(folder.uri).enter_folder(folder)
            exits.callback(self.of(folder.uri).leave_folder)
            yield

    def before_publishing(self) -> None:
        """Write a single run's status for the last time, since nothing is written after scores.json."""
        if self._writer and not self._is_job:
            self._writer.finish()

    def record(self) -> StatusRecord:
        earlier, activity = self._earlier, self.activity
        runs = [run.record() for run in self._runs.values()]
        seconds = activity.seconds_by_run.copy()
        slowest = activity.slowest_finished if self.pace.since is not None else earlier.slowest
        return StatusRecord(
            seconds=earlier.seconds + time.monotonic() - activity.started,
            usage=earlier.usage.plus(activity.usage),
            workers=self._engine.workers,
            masks_per_second=self.pace.masks_per_second,
            slowest=slowest_of([*activity.longest_out(), *slowest]),
            runs=[replace(run, task_seconds=run.task_seconds + seconds.get(run.name, 0)) for run in runs],
        )

    @contextmanager
    def _recorded(self, folder: str, files: DriverFiles, fence: Fence, runs: Iterable[str]) -> Iterator[None]:
        self._writer = writer = StatusWriter(folder, files, fence, self)
        self._earlier = writer.earlier
        self._runs = {name: RunProgress(writer.earlier.run(name), self.pace, self._changed) for name in runs}
        try:
            with writer:
                yield
        finally:
            self.is_over = True
            self._changed()

    def has_news(self) -> bool:
        """Whether a folder has changed, or a job's runs have ended otherwise than its record says."""
        if any(run.has_changed() for run in self._runs.values()):
            return True
        now = [run.record() for run in self._runs.values()]
        has_ended = self._is_job and all(run.phase == "ended" for run in now)
        return has_ended and _outcomes(now) != _outcomes(self._earlier.runs)

    def _changed(self) -> None:
        if self._show:
            self._show(self)


def _name_of(out: str) -> str:
    return out.rpartition("/")[2]


def _outcomes(runs: Iterable[RunRecord]) -> list[tuple]:
    return [(run.name, run.failed, run.pending) for run in runs]
