"""What work costs, as a process can tell of itself."""

import operator
import time
from typing import NamedTuple

from ray_eval.storage import traffic


class Usage(NamedTuple):
    cpu_seconds: float = 0.0
    bytes_read: int = 0
    requests: int = 0

    @classmethod
    def of_this_process(cls) -> "Usage":
        """Return what all of its threads have used since it started."""
        return cls(time.process_time(), *traffic.so_far())

    def plus(self, more: "Usage") -> "Usage":
        return Usage(*map(operator.add, self, more))

    def since(self, earlier: "Usage") -> "Usage":
        return Usage(*map(operator.sub, self, earlier))


class TaskCost(NamedTuple):
    """A task that runs in the driver's process has no `usage` of its own: it is part of the driver's."""

    seconds: float = 0.0
    usage: Usage = Usage()
