"""The status of a run's folder or a job's. It only reads. Whether a driver lives is told by its lock alone."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from ray_eval import storage
from ray_eval.api.jobs.summary import COLUMNS, read_rows
from ray_eval.api.status.of_run import RunStatus, ended_in_job, from_files, under_way
from ray_eval.errors import InputError
from ray_eval.runs import paths
from ray_eval.runs.status_record import OF_JOB, OF_RUN, DriverFiles, RunRecord, StatusRecord, read_record
from ray_eval.storage import FoundLock, backend, for_each

State = Literal["running", "finished", "stopped"]


@dataclass(frozen=True)
class Driver:
    """What the last driver of a folder has left there."""

    lock: FoundLock | None
    record: StatusRecord | None

    @classmethod
    def of(cls, folder: str, files: DriverFiles) -> "Driver":
        return cls(storage.find_lock(folder, files.lock), read_record(folder, files))

    @property
    def is_running(self) -> bool:
        return bool(self.lock and self.lock.is_held)

    @property
    def was_cut_short(self) -> bool:
        return not self.is_running and bool(self.lock or (self.record and not self.record.is_complete))

    @property
    def own_record(self) -> StatusRecord | None:
        """The record, unless it is older than the driver that the lock names."""
        is_older = self.lock and self.record and self.record.token != self.lock.holder.token
        return None if is_older else self.record

    @property
    def record_of_work(self) -> StatusRecord | None:
        """The record, if it tells of work that is under way or was cut short."""
        return record if (record := self.own_record) and not record.is_complete else None

    def run(self, name: str) -> RunRecord:
        return (self.record or StatusRecord()).run(name)

    def state(self, has_results: bool) -> State:
        return "running" if self.is_running else "finished" if has_results and not self.was_cut_short else "stopped"


@dataclass(frozen=True)
class Status:
    folder: str
    kind: Literal["run", "job"]
    state: State
    runs: list[RunStatus]
    driver: Driver
    job: str | None = None  # for a run, the job that last worked on it. The driver is then that job's

    @property
    def masks(self) -> tuple[int, int]:
        """Those that are done, and their total."""
        return sum(run.done for run in self.runs), sum(run.of for run in self.runs)


def read_status(uri: str) -> Status:
    """Return the status. Raises InputError for a folder that is neither a run's nor a job's."""
    folder = storage.absolute(uri)
    if storage.stat(folder):
        raise InputError(f"{folder} is a file. Give the folder of a run, or the `out` of a job.")
    # A driver that comes or goes between two of our reads looks like a dead one, or takes a file from under us.
    with suppress(InputError):
        if (status := _read(folder)).state != "stopped":
            return status
    return _read(folder)


def _read(folder: str) -> Status:
    if status := _of_run(folder) or _of_job(folder) or _of_run_without_scores(folder):
        return status
    if not backend(folder).is_folder(folder):
        raise InputError(f"{folder} does not exist. Check the path. A job that has just been sent may not have begun.")
    raise InputError(f"{folder} holds neither a run nor a job. Give the --out of `score`, or the `out` of a job file.")


def _of_run(folder: str) -> Status | None:
    own = Driver.of(folder, OF_RUN)
    if not (own.lock or any(storage.stat(storage.join(folder, file)) for file in (paths.MANIFEST, paths.SCORES))):
        return None
    parent, _, name = folder.rpartition("/")
    job = _job_of(parent, name)
    if job and (_written(own) > _written(job) or (own.is_running and not job.is_running)):
        job = None  # the run has since been scored by itself
    driver, record = (job, job.run(name)) if job else (own, own.run(""))
    is_under_way = bool(driver.record_of_work) and record.phase != "ended"
    is_running = own.is_running or (is_under_way and driver.is_running)
    if is_under_way:
        run = under_way(name, record, is_running)
    elif is_running:
        run = _running_without_record(name, folder, record)
    else:
        run = from_files(name, folder, record) or RunStatus(name, "stopped")
        run = replace(run, state="stopped") if own.lock else run
    state: State = "running" if is_running else "stopped" if run.state == "stopped" else "finished"
    return Status(folder, "run", state, [run], driver, parent if job else None)


def _running_without_record(name: str, folder: str, record: RunRecord) -> RunStatus:
    """Its driver has only just begun, or is publishing."""
    return replace(from_files(name, folder, record) or RunStatus(name, "running"), state="running")


def _written(driver: Driver) -> float:
    return driver.record.written if driver.record else 0


def _job_of(parent: str, name: str) -> Driver | None:
    """Return the driver of the job in `parent`, if there is one with a run of this name."""
    with suppress(InputError):  # a reader may be allowed the run's folder alone
        record = None if parent.endswith("/") else read_record(parent or "/", OF_JOB)
        if record and any(run.name == name for run in record.runs):
            return Driver.of(parent or "/", OF_JOB)
    return None


def _of_run_without_scores(folder: str) -> Status | None:
    """Return the status of a job's run that only packs, has failed or has yet to start."""
    parent, _, name = folder.rpartition("/")
    if not (_job_of(parent, name) and (job := _of_job(parent or "/"))):
        return None
    runs = [run for run in job.runs if run.name == name]
    state = "finished" if all(run.state in ("finished", "failed") for run in runs) else job.state
    return Status(folder, "run", state, runs, job.driver, parent) if runs else None


def _of_job(folder: str) -> Status | None:
    driver, rows = Driver.of(folder, OF_JOB), read_rows(folder)
    statuses = _statuses(rows or [])
    work, own = driver.record_of_work, driver.own_record
    recorded = [run.name for run in own.runs] if own else []
    names = list(dict.fromkeys(recorded if work else [*recorded, *statuses])) or _run_folders(folder)
    if not (names or driver.lock):
        return None

    def of_run(name: str) -> RunStatus:
        run_folder, record = storage.join(folder, name), driver.run(name)
        if work and record.phase != "ended":
            return under_way(name, record, driver.is_running)
        if not work and driver.is_running and Driver.of(run_folder, OF_RUN).is_running:
            return _running_without_record(name, run_folder, record)
        return ended_in_job(name, run_folder, record, {} if work else statuses.get(name, {}))

    return Status(folder, "job", driver.state(rows is not None), for_each(of_run, names, folder), driver)


def _statuses(summary: list[list[str]]) -> dict[str, dict[str, str]]:
    """Return them by run and model."""
    runs: dict[str, dict[str, str]] = {}
    for row in summary:
        cells = dict(zip(COLUMNS, row, strict=False))
        runs.setdefault(cells["run"], {})[cells["model"]] = cells["status"]
    return runs


def _run_folders(folder: str) -> list[str]:
    place = backend(folder)
    names = sorted(place.names(folder)[0]) if place.is_folder(folder) else []
    manifests = for_each(storage.stat, [storage.join(folder, name, paths.MANIFEST) for name in names])
    return [name for name, manifest in zip(names, manifests, strict=True) if manifest]
