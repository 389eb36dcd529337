"""Tasks on the Ray cluster that this process is connected to."""

import itertools
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import ray
from ray import exceptions
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ray_eval.errors import RayEvalError
from ray_eval.execution.backend import Died, Ending, Finished, Lost, Report
from ray_eval.execution.calls import Call, Stage
from ray_eval.execution.ray_worker import entry_point

# Tasks are queued beyond the cluster's needs, as an autoscaler sees no other demand. A small cluster gets fewer, since
# the task that stores their results may have to wait behind them.
BACKLOG, BACKLOG_PER_CPU = 128, 8
GPU_SHARE = 1 / 8  # of each counting task, most of whose work is decoding on its CPU
SURVEY_SECONDS = 5  # between looks at the nodes while all is well, as each costs the driver milliseconds
EAGER_SECONDS = 60  # how long it looks every second after a task has failed
CANCEL_GRACE_SECONDS = 2.0


@dataclass(frozen=True)
class _Parts:
    """The handle of a task's parts: their object, and the node that made it."""

    ref: Any
    node: str


@dataclass(frozen=True)
class _Task:
    report: Report
    inputs: list[_Parts]
    parts: Any = None
    counts: bool = False
    pinned: bool = False  # to one node


class RayTasks:
    """A backend. `leave` ends the connection, and with it the tasks; there is none for a caller's own Ray.

    Ray itself retries nothing: it would retry a task that was killed for memory without limit.
    """

    most_deaths = 5

    def __init__(
        self,
        *,
        limit: int | None,
        on_gpu: bool,
        leave: Callable[[], None] | None,
        worker_environment: Mapping[str, str] | None = None,
    ) -> None:
        self._limit, self._on_gpu, self._leave = limit, on_gpu, leave
        self._worker_environment = worker_environment or {}
        self._functions: dict[tuple[Stage, bool], Any] = {}
        self._out: dict[Any, _Task] = {}  # by the object that will hold its outcome
        self._dead_nodes: set[str] = set()
        self._next_survey = self._eager_until = 0.0
        self._survey()
        self._closed = threading.Event()
        self._surveyor = threading.Thread(target=self._follow_cluster, name="ray-eval-survey", daemon=True)
        self._surveyor.start()

    @property
    def workers(self) -> int:
        return min(self.cpus, self._limit or self.cpus)

    @property
    def window(self) -> int:
        wanted = 2 * self.cpus + min(BACKLOG, BACKLOG_PER_CPU * self.cpus or BACKLOG)
        return min(wanted, self._limit or wanted)

    @property
    def lost_nodes(self) -> int:
        return len(self._dead_nodes)

    def other_working_nodes(self) -> list[str]:
        self._survey()
        return [node for node in self._working_nodes if node != ray.get_runtime_context().get_node_id()]

    def shortage(self) -> str:
        lacks_gpu = self._on_gpu and not self._has_gpu and any(task.counts for task in self._out.copy().values())
        if self.cpus and not lacks_gpu:
            return ""
        return (
            f"The cluster has no node with a {'GPU' if lacks_gpu else 'CPU'}: `ray status` says whether one is coming."
        )

    def submit(self, call: Call, handles: list[_Parts], report: Report) -> None:
        try:
            refs = self._function(call).remote(call.pickled, *(handle.ref for handle in handles))
        except exceptions.RayError as error:  # a large call goes into the object store, which may be full
            report(_in_rays_words(error))
            return
        outcome, parts = refs if call.keeps else (refs, None)
        self._follow(outcome, _Task(report, handles, parts, call.stage.counts))

    def submit_on(self, node: str, call: Call, report: Report) -> None:
        """Start a task on that very node, however busy it is."""
        place = NodeAffinitySchedulingStrategy(node, soft=False)
        outcome = self._function(call).options(num_cpus=0, scheduling_strategy=place).remote(call.pickled)
        self._follow(outcome, _Task(report, [], pinned=True))

    def close(self) -> None:
        self._closed.set()
        self._surveyor.join(CANCEL_GRACE_SECONDS)
        left, self._out = list(self._out), {}
        if self._leave:
            self._leave()
        elif left:
            # Cancelling a task at the moment that it ends can abort the driver inside Ray, so short ones may finish.
            _, left = ray.wait(left, num_returns=len(left), timeout=CANCEL_GRACE_SECONDS, fetch_local=False)
            for outcome in reversed(left):  # the queued ones first, or they would start as the others stop
                ray.cancel(outcome, force=True)
            ray.wait(left, num_returns=len(left), timeout=CANCEL_GRACE_SECONDS, fetch_local=False)

    def _function(self, call: Call) -> Any:
        """One for each stage: Ray names tasks after their function, and shares a node's CPUs fairly among functions."""
        stage, keeps = key = call.stage, call.keeps
        if key not in self._functions:
            self._functions[key] = ray.remote(
                num_cpus=1,
                num_gpus=GPU_SHARE if self._on_gpu and stage.counts else 0,
                num_returns=2 if keeps else 1,
                max_retries=0,
                max_calls=0,  # or each task with a GPU would get a new process
            )(entry_point(stage.name, keeps, self._worker_environment))
        return self._functions[key]

    def _follow(self, outcome: Any, task: _Task) -> None:
        self._out[outcome] = task
        outcome.future().add_done_callback(partial(self._arrived, outcome))

    def _arrived(self, outcome: Any, future: Future[Any]) -> None:
        if task := self._out.pop(outcome, None):
            if error := future.exception():
                self._eager_until = time.monotonic() + EAGER_SECONDS
                task.report(self._explain(error, task))
            elif task.parts is None:
                task.report(Finished(future.result()))
            else:
                pickled, node = future.result()
                task.report(Finished(pickled, _Parts(task.parts, node)))

    def _explain(self, error: BaseException, task: _Task) -> Ending:
        cause = error.cause if isinstance(error, exceptions.RayTaskError) else error
        if isinstance(cause, exceptions.OutOfMemoryError):
            return Died("Ray killed its worker because the node ran out of memory")
        if isinstance(cause, exceptions.WorkerCrashedError):
            return Died("its worker crashed or was killed, perhaps for memory")
        if isinstance(cause, exceptions.ObjectLostError):
            # Ray names one lost input. Whatever else a dead node made has probably gone too.
            named, dead = cause.object_ref_hex, self._dead_nodes
            return Lost([at for at, parts in enumerate(task.inputs) if parts.ref.hex() == named or parts.node in dead])
        if isinstance(cause, exceptions.NodeDiedError | exceptions.LocalRayletDiedError):
            return Lost()
        if task.pinned and isinstance(cause, exceptions.TaskUnschedulableError):
            return Lost()
        return _in_rays_words(cause)

    def _follow_cluster(self) -> None:
        for second in itertools.count(1):
            if self._closed.wait(1):
                return
            if second % SURVEY_SECONDS and time.monotonic() > self._eager_until and not self.shortage():
                continue
            with suppress(exceptions.RayError, OSError):  # without its head, Ray ends the driver by itself
                self._survey()

    def _survey(self) -> None:
        if time.monotonic() < self._next_survey:
            return
        self._next_survey = time.monotonic() + 1
        nodes = ray.nodes()
        working = {
            node["NodeID"]: node["Resources"] for node in nodes if node["Alive"] and node["Resources"].get("CPU")
        }
        self._dead_nodes.update(node["NodeID"] for node in nodes if not node["Alive"])
        self._working_nodes = list(working)
        self._has_gpu = any(resources.get("GPU") for resources in working.values())
        self.cpus = int(sum(resources["CPU"] for resources in working.values()))


def _in_rays_words(error: BaseException) -> RayEvalError:
    return RayEvalError(f"Ray could not run a task. {type(error).__name__}: {str(error).strip()}")
