"""A limit on how many tasks are out at once, with a queue in order of urgency."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Window:
    def __init__(self) -> None:
        self._size = self._taken = 0
        self._is_taken_whole = False
        self._waiting: list[tuple[float, int, bool, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    def resize(self, size: int) -> None:
        self._size = size
        self._admit()

    @asynccontextmanager
    async def slot(self, urgency: float, *, alone: bool = False) -> AsyncIterator[None]:
        """Hold one place in the window for the length of a block; or all of it, to be `alone`."""
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (-urgency, next(self._arrivals), alone, turn))
        self._admit()
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self._taken -= 1
                self._is_taken_whole = False
            self._admit()  # even if cancelled: others may have queued behind one that wanted to be alone

    def _admit(self) -> None:
        while self._waiting and self._taken < self._size and not self._is_taken_whole:
            *_, alone, turn = self._waiting[0]
            if alone and self._taken and not turn.cancelled():
                return
            heapq.heappop(self._waiting)
            if not turn.cancelled():
                self._taken += 1
                self._is_taken_whole = alone
                turn.set_result(None)
