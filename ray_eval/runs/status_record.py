"""status.json: how far a driver had got, and what its work has cost. No score depends on it."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal, NamedTuple

from ray_eval import storage
from ray_eval.execution.activity import TimedTask
from ray_eval.execution.usage import Usage
from ray_eval.runs import paths
from ray_eval.runs.digests import key_of
from ray_eval.storage import text

_FORMAT = 1


class DriverFiles(NamedTuple):
    """Where a driver keeps its lock and its record, in a folder."""

    lock: str
    record: str


OF_RUN, OF_JOB = DriverFiles(paths.LOCK, "work/status.json"), DriverFiles(".lock", ".work/status.json")


@dataclass(frozen=True)
class RunRecord:
    """Masks are predicted ones, of all the run's models. `counted` and `task_seconds` add up over commands."""

    name: str
    phase: Literal["waiting", "running", "ended"] = "waiting"
    masks_per_model: int = 0  # none until the truth has been surveyed
    shards: int = 0
    done: int = 0
    of: int = 0
    counted: int = 0
    task_seconds: float = 0.0
    scored: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    pending: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)  # under "" if the whole run failed


@dataclass(frozen=True)
class StatusRecord:
    """`seconds` and `usage` add up over the commands that have worked in the folder."""

    token: str = ""  # of the lock under which it was written
    written: float = 0.0  # by the driver's clock
    is_complete: bool = True  # or else the driver was at work, or was cut short by `error`
    error: str = ""
    seconds: float = 0.0
    usage: Usage = Usage()  # noqa: RUF009  # a tuple
    workers: int = 0
    masks_per_second: float | None = None
    slowest: list[TimedTask] = field(default_factory=list)
    runs: list[RunRecord] = field(default_factory=list)

    def run(self, name: str) -> RunRecord:
        """Return the run of that name, or a blank one."""
        return next((run for run in self.runs if run.name == name), RunRecord(name))

    def to_bytes(self) -> bytes:
        fields = asdict(self)
        return text.json_bytes({"format": _FORMAT, "digest": key_of(json.dumps(fields)), "status": fields})


def read_record(folder: str, files: DriverFiles) -> StatusRecord | None:
    """Return the folder's record. One that is damaged, or of another format, counts as none."""
    [data] = storage.read_each([storage.join(folder, files.record)])
    try:
        found = json.loads(data or b"")
        fields = found["status"]
        if (found["format"], found["digest"]) != (_FORMAT, key_of(json.dumps(fields))):
            return None
        fields["usage"] = Usage(*fields["usage"])
        fields["slowest"] = [TimedTask(**task) for task in fields["slowest"]]
        fields["runs"] = [RunRecord(**run) for run in fields["runs"]]
        return StatusRecord(**fields)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
