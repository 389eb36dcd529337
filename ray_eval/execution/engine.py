"""The one object through which a job runs its functions."""

import asyncio
import os
import sys
from collections.abc import Callable, Coroutine, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ray_eval.errors import RayEvalError
from ray_eval.execution.activity import Activity
from ray_eval.execution.backend import Backend, Finished
from ray_eval.execution.calls import Ref, Stage, pack, unpack
from ray_eval.execution.compute import Compute, usable_cores
from ray_eval.execution.driving import drive
from ray_eval.execution.process import undoing_changes, unwinding_on_sigterm
from ray_eval.execution.scheduler import Scheduler
from ray_eval.execution.sharing import SharedPath
from ray_eval.execution.stopping import RESUME, stall_seconds
from ray_eval.execution.waiting import gather

if TYPE_CHECKING:
    from ray_eval.execution.ray_tasks import RayTasks

T = TypeVar("T")
Part = TypeVar("Part")

LEAST_CLUSTER_WIDTH = 150  # a cluster may grow, and does so only for work that is already cut up
PROBE = Stage("check_paths")


class Engine:
    """Runs a job's functions in a local pool, on an embedded Ray cluster, or on one that it has `joined`.

    A function is importable and idempotent; its arguments and results pickle. What it raises is raised here as it was.
    Leaving the context, also by Ctrl-C or SIGTERM, ends every task and every process that the engine started.
    """

    def __init__(self, compute: Compute, *, owns_process: bool = False) -> None:
        """Only the command line `owns_process` and may fork it: a caller's could hold CUDA or anything else."""
        self._callers_ray = compute.engine != "local" and _caller_runs_ray()
        self.joined = self._callers_ray or compute.cluster is not None
        self.device = "gpu" if compute.device == "gpu" else "cpu"
        self._compute, self._address, self._owns_process = compute, compute.cluster, owns_process
        self._local_workers = compute.capped(usable_cores())
        self._local_gpus = 0
        self._will_count = False
        self._scheduler = Scheduler(self._open_backend, stall_seconds())

    def __enter__(self) -> "Engine":
        if self.device == "gpu" and not self.joined:
            from ray_eval.counting import gpu

            gpu.require()
            self._local_gpus = gpu.device_count()
        with ExitStack() as exits:
            exits.enter_context(unwinding_on_sigterm())
            self._loop = exits.enter_context(closing(asyncio.new_event_loop()))
            exits.callback(self._scheduler.close)
            if self.joined:
                self._cluster()
            self._exits = exits.pop_all()
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._exits.close()
        if isinstance(error, MemoryError):
            raise RayEvalError(f"out of memory. {RESUME}\nAsk for fewer workers or use a larger machine.") from None

    @property
    def width(self) -> int:
        """How many tasks work should be spread over."""
        if self.joined:
            return self._compute.capped(max(self._cluster().cpus, LEAST_CLUSTER_WIDTH))
        return self._local_workers

    @property
    def workers(self) -> int:
        """How many tasks can run at once now: none before the first, nor on a cluster that has yet to grow."""
        return self._scheduler.workers

    def new_activity(self) -> Activity:
        """Return the account of the tasks that start from now on."""
        self._scheduler.activity = Activity()
        return self._scheduler.activity

    def expect_counting(self) -> None:
        """Say, before the first task, that masks will be counted: a pool that forks then loads the kernels once."""
        self._will_count = True

    def drive(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Return the result of the coroutine, within which `run` and the like are awaited.

        Ctrl-C, SIGTERM, a stall, or any error but an InputError that leaves the coroutine or a `gather` in it,
        stops all tasks and unwinds all coroutines.
        """
        return drive(self._loop, self._scheduler, coroutine)

    async def run(self, stage: Stage, function: Callable[..., T], *args: Any, shared: Sequence[SharedPath] = ()) -> T:
        """Return `function(*args)`, computed by a worker that sees the `shared` paths.

        Cancelling this drops a call that has not started, and waits for one that has.
        """
        value, _ = await self._scheduler.run(stage, function, args, shared if self.joined else (), keeps=False)
        return value

    async def run_keeping(
        self,
        stage: Stage,
        function: Callable[..., tuple[T, Sequence[Part]]],
        *args: Any,
        shared: Sequence[SharedPath] = (),
    ) -> tuple[T, list[Ref[Part]]]:
        """Like `run`, for a function that returns a summary and parts. Return the summary and a Ref to each part."""
        return await self._scheduler.run(stage, function, args, shared if self.joined else (), keeps=True)

    async def require_shared(self, paths: Sequence[SharedPath]) -> None:
        """On a joined cluster, raise InputError unless every other node that now has CPUs sees the paths."""
        if not (self.joined and paths):
            return
        cluster = self._cluster()
        call, _ = pack(PROBE, os.getpid, (), paths, keeps=False)

        async def probe(node: str) -> None:
            ending = await self._scheduler.ending_of(partial(cluster.submit_on, node, call))
            if isinstance(ending, RayEvalError):
                raise ending
            if isinstance(ending, Finished):  # a node that has just left needs no paths
                unpack(ending.outcome)

        await gather(*map(probe, cluster.other_working_nodes()))

    def _cluster(self) -> "RayTasks":
        return cast("RayTasks", self._scheduler.backend())

    def _open_backend(self) -> Backend:
        on_gpu = self.device == "gpu"
        if self._callers_ray:
            from ray_eval.execution.ray_tasks import RayTasks

            return RayTasks(limit=self._compute.workers, on_gpu=on_gpu, leave=None)
        if self._address:
            with undoing_changes({"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}):  # or `uv run` uploads the current folder
                from ray_eval.execution.joining import join

            return join(self._address, self._compute.workers, on_gpu)
        if self._compute.engine == "ray":
            from ray_eval.execution.embedded import EmbeddedCluster

            return EmbeddedCluster(self._local_workers, self._local_gpus)
        from ray_eval.execution.pool import LocalPool

        processes = self._owns_process and self._local_workers > 1 and not on_gpu
        return LocalPool(self._local_workers, processes=processes, will_count=self._will_count)


def _caller_runs_ray() -> bool:
    ray = sys.modules.get("ray")  # looked up, not imported: a local run never loads it
    return ray is not None and ray.is_initialized()
