"""What the scheduler asks of a place where tasks run, and the ways in which a task can end there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ray_eval.errors import RayEvalError
from ray_eval.execution.calls import Call


@dataclass(frozen=True)
class Finished:
    """The function returned or raised. `handle` holds its parts, and frees them when it is garbage."""

    outcome: bytes
    handle: Any = None


@dataclass(frozen=True)
class Died:
    """The worker ended, perhaps through the task's own fault. `how` completes "the last time, ..."."""

    how: str
    is_shared: bool = False  # whether all tasks that were out died with it, so that any may be to blame


class KeptDying(RayEvalError):
    """A task died as often as is allowed."""


@dataclass(frozen=True)
class Lost:
    """The task's node has gone, or the inputs at these positions have."""

    inputs: Sequence[int] = ()


Ending = Finished | Died | Lost | RayEvalError
Report = Callable[[Ending], None]


class Backend(Protocol):
    most_deaths: int  # of one task, before the run ends

    @property
    def workers(self) -> int:
        """How many tasks can run at once now."""

    @property
    def window(self) -> int:
        """How many tasks should be out at once, running or queued."""

    @property
    def lost_nodes(self) -> int:
        """How many nodes are known to have left so far."""

    def shortage(self) -> str:
        """A sentence on the node that the tasks are waiting for, or nothing."""

    def submit(self, call: Call, handles: list[Any], report: Report) -> None:
        """Start a task on its inputs' handles. `report` is called once when it ends, from any thread."""

    def close(self) -> None:
        """Stop or abandon the tasks that are out, promptly, and end whatever was started for them."""
