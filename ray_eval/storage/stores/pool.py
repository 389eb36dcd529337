"""Threads for requests to a store, which give up once nobody waits for their answers."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

# At S3's 20 ms a request, this many at once bring about as many masks as one core can count.
CONCURRENCY = 48

# In a pool's thread, the event is set when the pool is left. In any other thread it never is.
_NEVER = threading.Event()
abandonment = ContextVar("abandonment", default=_NEVER)


@contextmanager
def request_pool() -> Iterator[ThreadPoolExecutor]:
    """Yield a pool. Leaving the block drops its queued requests and stops the others' retries, without waiting."""
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(CONCURRENCY, "ray-eval-store", abandonment.set, (abandoned,))
    try:
        yield pool
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)
