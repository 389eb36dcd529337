"""The one object through which a job runs its functions."""

import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ray_eval.errors import RayEvalError
from ray_eval.pipeline.engines.compute import Compute, usable_cores
from ray_eval.pipeline.engines.forks import can_fork, in_forks
from ray_eval.pipeline.engines.process import undoing_changes, unwinding_on_sigterm
from ray_eval.pipeline.engines.stopping import RESUME, stall_seconds
from ray_eval.pipeline.engines.threads import in_threads

if TYPE_CHECKING:
    from ray_eval.pipeline.engines.cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")

SECONDS_PER_PAIR = 300e-6
FEWEST_TO_FORK = 4
CORES_THREADS_CAN_USE = 5  # about a fifth of a pair's time holds the GIL
RAY_START_SECONDS = 5.0  # with the workers' own imports, rounded up
WAITING_THREADS = 16


class Engine:
    """Runs a whole job's functions, in threads, in forks or on Ray, which it starts or joins at first need.

    A function is importable and idempotent; its items and results pickle. What it raises is raised here as it was.
    Leaving the context, also by Ctrl-C or SIGTERM, ends every task and every process that the engine started.
    """

    def __init__(self, compute: Compute, *, owns_process: bool = False) -> None:
        """Only the command line `owns_process` and may fork it: a caller's could hold CUDA or anything else."""
        self._owns_process = owns_process
        self._compute = compute
        self._stall = stall_seconds()
        self._exits = ExitStack()
        self._cluster: Cluster | None = None
        self._joins = compute.cluster is not None or (compute.engine != "local" and _caller_runs_ray())
        self._embeds = compute.engine == "ray" and not self._joins

    def __enter__(self) -> Self:
        if self._compute.device == "gpu" and not self._joins:
            from ray_eval.counting import gpu

            gpu.require()
        self._exits.enter_context(unwinding_on_sigterm())
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._cluster = None
        self._exits.close()
        if isinstance(error, MemoryError):
            raise RayEvalError(f"out of memory. {RESUME}\nAsk for fewer workers or use a larger machine.") from None

    @property
    def workers(self) -> int:
        """How many counting tasks can run at once now; at least one."""
        cluster = self._ray() if self._joins else None
        return self._compute.capped(cluster.cpus if cluster else usable_cores())

    def map(self, function: Callable[[Item], Result], items: Iterable[Item], *, waits: bool = False) -> list[Result]:
        """Planning work, with results in order. Without Ray it gets threads only if it `waits` outside the GIL."""
        items = list(items)
        if items and (cluster := self._ray()):
            results = dict(cluster.map(function, items))
        elif len(items) >= FEWEST_TO_FORK and not waits and self._forks():
            results = dict(self._in_forks(function, items))
        elif waits:
            results = dict(in_threads(function, items, self._compute.capped(WAITING_THREADS), self._stall))
        else:
            return [function(item) for item in items]
        return [results[position] for position in range(len(items))]

    def expect(self, frame_pairs: int) -> None:
        """Say how much counting follows, so that the engine `auto` can move to Ray if that repays its start."""
        if self._compute.engine == "auto" and not self._joins and not self._forks():
            self._embeds |= ray_repays_start(frame_pairs, self.workers)

    def count(self, function: Callable[[Item, str], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
        """Yield `function(item, device)` for each item as it finishes. Closing the generator cancels the rest."""
        finishing: Generator[tuple[int, Any], None, None]
        if cluster := self._ray():
            finishing = cluster.count(function, items)
        elif self._forks():
            finishing = self._in_forks(lambda item: function(item, "cpu"), list(items))
        else:
            device = "gpu" if self._compute.device == "gpu" else "cpu"
            finishing = in_threads(lambda item: function(item, device), items, self.workers, self._stall)
        self._exits.callback(finishing.close)  # a traceback can keep an abandoned generator alive
        with closing(finishing):
            for _, result in finishing:
                yield result

    def finish(self, function: Callable[[Item], Result], item: Item) -> Result:
        """The aggregation. On Ray it is a task that can run when only a head without CPUs is left."""
        cluster = self._ray()
        return cluster.finish(function, item) if cluster else function(item)

    def require_shared(self, uris: Iterable[str], out: str) -> None:
        """On a joined cluster, raise InputError unless its workers see the local paths among `uris`, and `out`."""
        from ray_eval.pipeline.engines.sharing import local_inputs, marked_output

        if self._joins and (cluster := self._ray()):
            paths = local_inputs(uris) + self._exits.enter_context(marked_output(out))
            if paths:
                cluster.require_shared(paths)

    def _forks(self) -> bool:
        return self._owns_process and self._compute.device != "gpu" and self.workers > 1 and can_fork()

    def _in_forks(
        self, function: Callable[[Item], Result], items: list[Item]
    ) -> Generator[tuple[int, Result], None, None]:
        # Loaded once here, and not by every worker.
        import pyarrow.parquet  # noqa: F401

        from ray_eval.counting import load_kernels

        load_kernels()
        return in_forks(function, items, self.workers, self._stall)

    def _ray(self) -> "Cluster | None":
        """The cluster, started or joined if this is the first need; None when the work stays in this process."""
        if not self._cluster and (self._joins or self._embeds):
            with undoing_changes({}):  # even importing Ray sets a variable
                self._cluster = self._connect()
        return self._cluster

    def _connect(self) -> "Cluster":
        if self._embeds:
            from ray_eval.pipeline.engines.embedded import embedded_cluster

            self._exits.enter_context(embedded_cluster(self.workers, self._local_gpus()))
        elif self._compute.cluster and not _caller_runs_ray():
            from ray_eval.pipeline.engines.joining import joined_cluster

            self._exits.enter_context(joined_cluster(self._compute.cluster))
        from ray_eval.pipeline.engines.cluster import Cluster

        return Cluster(self._compute, self._stall)

    def _local_gpus(self) -> int:
        if self._compute.device != "gpu":
            return 0
        from ray_eval.counting import gpu

        return gpu.device_count()


def ray_repays_start(frame_pairs: int, cores: int) -> bool:
    """Whether processes on all the cores beat threads on as many as the GIL allows, by more than Ray's start."""
    work = frame_pairs * SECONDS_PER_PAIR
    return work / min(cores, CORES_THREADS_CAN_USE) > work / cores + RAY_START_SECONDS


def _caller_runs_ray() -> bool:
    ray = sys.modules.get("ray")  # looked up, not imported: a local run never loads it
    return ray is not None and ray.is_initialized()
