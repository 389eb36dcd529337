"""The settings that say where work runs. None of them changes a score."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

from ray_eval.errors import InputError

ENGINES = ("auto", "local", "ray")
DEVICES = ("auto", "cpu", "gpu")


@dataclass(frozen=True)
class Compute:
    """What the user asked for. `workers` caps how many tasks run at once."""

    engine: str = "auto"
    address: str | None = None
    workers: int | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        for setting, value, known in (("engine", self.engine, ENGINES), ("device", self.device, DEVICES)):
            if value not in known:
                raise InputError(f"unknown {setting} {value!r}. Choose one of {', '.join(known)}.")
        if self.workers is not None and (type(self.workers) is not int or self.workers < 1):
            raise InputError(f"workers must be a whole number of at least 1, not {self.workers!r}.")
        if self.address is None:
            return
        if not isinstance(self.address, str) or not self.address.strip():
            raise InputError(f"the address must be HOST:PORT of a Ray head, or auto, not {self.address!r}.")
        if self.engine == "local":
            raise InputError("the local engine joins no cluster. Drop the address, or choose the engine ray.")

    @property
    def cluster(self) -> str | None:
        """The address of the cluster to join, if one is named. As in Ray, `local` names none."""
        named = self.address or os.environ.get("RAY_ADDRESS")
        return named if named and named != "local" and self.engine != "local" else None

    def capped(self, tasks: int) -> int:
        """How many of `tasks` may run at once: at least one, and no more than `workers`."""
        return max(1, min(tasks, self.workers or tasks))


def usable_cores() -> int:
    """The cores that this process may use, by its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *cgroup_quotas(Path("/sys/fs/cgroup"), Path("/proc/self/cgroup"))])


def cgroup_quotas(root: Path, membership: Path) -> list[int]:
    """The CPU quotas, in whole cores, of this process's control group and of the groups above it."""
    groups = [Path(line[3:].lstrip("/")) for line in _words(membership) if line.startswith("0::")] or [Path()]
    limits = [_words(root / group / "cpu.max") for group in (groups[0], *groups[0].parents)]
    limits.append(_words(root / "cpu/cpu.cfs_quota_us") + _words(root / "cpu/cpu.cfs_period_us"))  # cgroup v1
    return [math.ceil(int(limit[0]) / int(limit[1])) for limit in limits if len(limit) == 2 and limit[0].isdigit()]


def _words(file: Path) -> list[str]:
    try:
        return file.read_text().split()
    except OSError:
        return []
