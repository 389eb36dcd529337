"""A limit on how many tasks are out at once, with a queue in order of urgency."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Window:
    def __init__(self) -> None:
        self._size = self._taken = 0
        self._waiting: list[tuple[float, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    def resize(self, size: int) -> None:
        self._size = size
        self._admit()

    @asynccontextmanager
    async def slot(self, urgency: float) -> AsyncIterator[None]:
        """Hold one place in the window for the length of a block."""
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (-urgency, next(self._arrivals), turn))
        self._admit()
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self._taken -= 1
                self._admit()

    def _admit(self) -> None:
        while self._waiting and self._taken < self._size:
            *_, turn = heapq.heappop(self._waiting)
            if not turn.cancelled():
                self._taken += 1
                turn.set_result(None)
