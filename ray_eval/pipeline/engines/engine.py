"""The one object through which a job runs its functions."""

from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from typing import Self, TypeVar

from ray_eval.pipeline.engines.compute import Compute, usable_cores
from ray_eval.pipeline.engines.stopping import stall_seconds
from ray_eval.pipeline.engines.threads import in_threads

Item = TypeVar("Item")
Result = TypeVar("Result")


class Engine:
    def __init__(self, compute: Compute) -> None:
        self._compute = compute
        self._stall = stall_seconds()
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    @property
    def workers(self) -> int:
        return self._compute.capped(usable_cores())

    def map(self, function: Callable[[Item], Result], items: Iterable[Item], *, waits: bool = False) -> list[Result]:
        if not waits:
            return [function(item) for item in items]
        results = dict(in_threads(function, items, self._compute.capped(16), self._stall))
        return [results[position] for position in range(len(results))]

    def expect(self, frame_pairs: int) -> None:
        pass

    def count(self, function: Callable[[Item, str], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
        device = "gpu" if self._compute.device == "gpu" else "cpu"
        finishing = in_threads(lambda item: function(item, device), items, self.workers, self._stall)
        self._exits.callback(finishing.close)
        try:
            for _, result in finishing:
                yield result
        finally:
            finishing.close()

    def finish(self, function: Callable[[Item], Result], item: Item) -> Result:
        return function(item)

    def require_shared(self, uris: Iterable[str], out: str) -> None:
        pass
