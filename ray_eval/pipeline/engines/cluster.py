"""A job's work as tasks of the Ray cluster that this process drives."""

import os
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import Any

from ray_eval.errors import InputError
from ray_eval.pipeline.engines import calls, ray_api
from ray_eval.pipeline.engines.compute import Compute
from ray_eval.pipeline.engines.dispatch import Dispatch, Pack
from ray_eval.pipeline.engines.sharing import SharedPath

Results = Generator[tuple[int, Any], None, None]  # each item's position and result, as it finishes


class Cluster:
    def __init__(self, compute: Compute, stall: float) -> None:
        self._compute, self._stall = compute, stall
        self._start = ray_api.task_starter(calls.entry_point())
        self._shared: list[SharedPath] = []
        if compute.device == "gpu":
            machines = [*ray_api.live_machines().values(), *ray_api.possible_machines()]
            if not any(machine.gpu_threads for machine in machines):
                raise InputError(
                    "the Ray cluster has no GPU on a node with CPUs, and can start none. "
                    "Add a GPU worker, or choose the device cpu."
                )

    @property
    def cpus(self) -> int:
        return sum(machine.cpus for machine in ray_api.live_machines().values())

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Results:
        shared = self._still_shared()
        return self._run(items, lambda item, _, flag: calls.pack(function, (item,), shared, flag))

    def count(self, function: Callable[[Any, str], Any], items: Iterable[Any]) -> Results:
        shared = self._still_shared()
        gpus = self._compute.device == "gpu"
        return self._run(
            items, lambda item, device, flag: calls.pack(function, (item, device), shared, flag), gpus=gpus
        )

    def finish(self, function: Callable[[Any], Any], item: Any) -> Any:
        """Holding no CPU, on the driver's node: the one that is sure to be left."""
        node = ray_api.own_node()
        [(_, result)] = self._run([item], lambda item, _, flag: calls.pack(function, (item,), (), flag), node=node)
        return result

    def require_shared(self, paths: list[SharedPath]) -> None:
        """Try the paths on every other node now. Each later task tries them too, for the nodes that join later."""
        self._shared += [path for path in paths if path not in self._shared]
        probe = calls.pack(os.getpid, (), paths, calls.new_flag())
        working = {node for node, machine in ray_api.live_machines().items() if machine.cpus}
        if not working:
            list(self._run([probe], lambda call, *_: call))  # waits for the autoscaler's first node
        probes = [self._start(probe, 0, node) for node in working - {ray_api.own_node()}]
        for ticket in probes:
            with suppress(ray_api.TaskLost):  # a node that has just left needs no paths
                if ray_api.finished([ticket], min(self._stall, 60)):
                    calls.unpack(ray_api.result(ticket))

    def _still_shared(self) -> list[SharedPath]:
        """An earlier run of the job may have cleared its marker away with the rest of its work folder."""
        return [path for path in self._shared if os.path.exists(path.proof)]

    def _run(self, items: Iterable[Any], pack: Pack, *, node: str | None = None, gpus: bool = False) -> Results:
        def start(call: bytes) -> ray_api.Ticket:
            return self._start(call, 0 if node else 1, node)

        return Dispatch(items, pack, start, limit=self._compute.workers, stall=self._stall, gpus=gpus).results()
