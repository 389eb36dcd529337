"""One stream of items through a Ray cluster: the window, the retries, the GPU workers and the cancelling."""

import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from ray_eval.errors import RayEvalError
from ray_eval.pipeline.engines import calls, ray_api
from ray_eval.pipeline.engines.machines import Machine
from ray_eval.pipeline.engines.ray_api import GpuWorker, Ticket
from ray_eval.pipeline.engines.stopping import GRACE_SECONDS, RESUME, stalled

MOST_DEATHS = 5
BACKLOG = 128  # tasks queued beyond the cluster's needs: an autoscaler sees no other demand
POLL_SECONDS = 0.1
SURVEY_SECONDS = 1.0

Pack = Callable[[Any, str, str], bytes]  # an item, a device and the flag to watch, as a call


@dataclass(frozen=True)
class Attempt:
    position: int
    item: Any
    deaths: int = 0
    gpu: GpuWorker | None = None


class Dispatch:
    """Runs a call for each item, at most `limit` at once.

    `start` begins an ordinary task. With `gpus`, each GPU gets a worker that takes items from the same queue.
    """

    def __init__(
        self,
        items: Iterable[Any],
        pack: Pack,
        start: Callable[[bytes], Ticket],
        *,
        limit: int | None,
        stall: float,
        gpus: bool,
    ) -> None:
        self._fresh = (Attempt(position, item) for position, item in enumerate(items))
        self._pack, self._start, self._limit, self._stall, self._gpus = pack, start, limit, stall, gpus
        self._again: deque[Attempt] = deque()
        self._running: dict[Ticket, Attempt] = {}
        self._withdrawn: list[Ticket] = []
        self._gpu_workers: list[GpuWorker] = []
        self._live: list[Machine] = []
        self._possible = ray_api.possible_machines() if gpus else []
        self._surveyed = -SURVEY_SECONDS
        self._drained = False
        self._flag = calls.new_flag()

    def results(self) -> Generator[tuple[int, Any], None, None]:
        """Yield each item's position and result as it finishes. However this ends, no task outlives it."""
        try:
            progressed = time.monotonic()
            while True:
                self._survey()
                self._fill()
                if self._drained and not self._running and not self._again:
                    return
                for ticket in self._wait():
                    attempt = self._running.pop(ticket)
                    try:
                        outcome = ray_api.result(ticket)
                    except ray_api.TaskLost as loss:
                        self._retry(attempt, loss)
                    else:
                        yield attempt.position, calls.unpack(outcome)
                        progressed = time.monotonic()
                if time.monotonic() - progressed > self._stall:
                    idle = not any(machine.cpus for machine in self._live)
                    raise stalled(self._stall, "The cluster has no node with a CPU. " if idle else "")
        finally:
            self._cancel()

    def _survey(self) -> None:
        """Follow the cluster as it grows and shrinks. A GPU worker that waits for a node makes one start."""
        if time.monotonic() - self._surveyed < SURVEY_SECONDS:
            return
        self._surveyed = time.monotonic()
        self._live = list(ray_api.live_machines().values())
        if self._gpus:
            wanted = _gpu_threads(self._live) | _gpu_threads(self._possible)
            lacking = wanted - Counter(worker.threads for worker in self._gpu_workers)
            for threads in sorted(lacking.elements(), reverse=True):
                if not self._limit or sum(w.threads for w in self._gpu_workers) < self._limit:
                    self._gpu_workers.append(GpuWorker(calls.entry_point(), threads))

    def _fill(self) -> None:
        busy = Counter(attempt.gpu for attempt in self._running.values())
        placed = [worker for worker in self._gpu_workers if worker.is_placed()]
        for worker in placed:
            for _ in range(self._allowed(worker.threads - busy[worker])):
                if not (attempt := self._next() or self._withdraw_queued()):
                    break
                self._running[worker.start(self._pack(attempt.item, "gpu", self._flag))] = replace(attempt, gpu=worker)
        for _ in range(self._allowed(self._cpu_window(len(placed)) - busy[None])):
            if not (attempt := self._next()):
                break
            self._running[self._start(self._pack(attempt.item, "cpu", self._flag))] = replace(attempt, gpu=None)

    def _allowed(self, tasks: int) -> int:
        return min(tasks, self._limit - len(self._running)) if self._limit else tasks

    def _cpu_window(self, placed_gpus: int) -> int:
        live_gpus = _gpu_threads(self._live).total() if self._gpus else 0
        if not live_gpus:
            return 2 * sum(machine.cpus for machine in self._live) + BACKLOG
        if placed_gpus < min(live_gpus, len(self._gpu_workers)):
            return 0  # a GPU worker needs several CPUs free at once, which a stream of small tasks never leaves
        return self._spare_cpus() + (BACKLOG if self._possible and not self._limit else 0)

    def _spare_cpus(self) -> int:
        return sum(machine.spare_cpus for machine in self._live)

    def _next(self) -> Attempt | None:
        if self._again:
            return self._again.popleft()
        attempt = next(self._fresh, None)
        self._drained = attempt is None
        return attempt

    def _withdraw_queued(self) -> Attempt | None:
        """For an idle GPU, take back the newest task that has no CPU to run on."""
        on_cpus = [ticket for ticket, attempt in self._running.items() if not attempt.gpu]
        if len(on_cpus) <= self._spare_cpus():
            return None
        ray_api.cancel(on_cpus[-1])
        self._withdrawn.append(on_cpus[-1])
        return self._running.pop(on_cpus[-1])

    def _wait(self) -> list[Ticket]:
        if self._running:
            return ray_api.finished(self._running, POLL_SECONDS)
        time.sleep(POLL_SECONDS)
        return []

    def _retry(self, attempt: Attempt, loss: Exception) -> None:
        if attempt.deaths + 1 == MOST_DEATHS:
            raise RayEvalError(
                f"one task died {MOST_DEATHS} times; the last time, {loss}. {RESUME}\n"
                "If memory is short, ask for fewer workers or use larger machines."
            ) from None
        self._again.append(replace(attempt, deaths=attempt.deaths + 1))
        if attempt.gpu in self._gpu_workers:
            self._gpu_workers.remove(attempt.gpu)  # the next survey replaces it
            attempt.gpu.end()

    def _cancel(self) -> None:
        """Ask the tasks to stop, and kill those that do not."""
        left = [*self._running, *self._withdrawn]
        with ray_api.raised(self._flag) if left else nullcontext():
            stubborn = _outlasting(left) if any(machine.cpus for machine in self._live) else left
            for worker in self._gpu_workers:
                worker.end()
            for ticket in reversed(stubborn):  # the queued ones first, or they would start as the others stop
                if ticket not in self._running or not self._running[ticket].gpu:
                    ray_api.cancel(ticket, kill=True)
            _outlasting(stubborn)


def _gpu_threads(machines: list[Machine]) -> Counter[int]:
    return Counter(threads for machine in machines for threads in machine.gpu_threads)


def _outlasting(tickets: list[Ticket]) -> list[Ticket]:
    """The tasks that still run after the time of grace."""
    left = set(tickets)
    deadline = time.monotonic() + GRACE_SECONDS
    while left and time.monotonic() < deadline:
        left.difference_update(ray_api.finished(left, POLL_SECONDS))
    return list(left)
