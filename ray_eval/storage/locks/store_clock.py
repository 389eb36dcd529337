"""The time at a store. obstore does not show the date of an answer, so it is read off an object written for that."""

import os
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ray_eval.errors import RayEvalError
from ray_eval.storage.stores.remote import connect, remove_one
from ray_eval.storage.stores.remote.retry import retrying

# Clocks drift apart by far less than a second in this time.
_GOOD_FOR_SECONDS = 600


def clock() -> float:
    """Return seconds that, unlike those of `time.monotonic`, go on while the machine sleeps, on Linux and macOS."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class StoreTime(NamedTuple):
    """The store's clock showed the whole second `shown` at some moment from `earliest` to `latest` by our `clock`."""

    shown: float
    earliest: float
    latest: float


_by_bucket: dict[str, StoreTime] = {}


def store_time(lock: str) -> StoreTime:
    """Return a recent comparison of the clocks. A new one takes an empty object beside the lock, for a moment."""
    uri = f"{lock}.{os.urandom(8).hex()}"
    bucket, key = connect(uri)
    known = _by_bucket.get(bucket.uri)
    # A comparison that took long makes every lease look that much closer to its end, so it is used only once.
    if known and known.latest - known.earliest < 1 and clock() < known.latest + _GOOD_FOR_SECONDS:
        return known

    def write() -> tuple[float, float]:
        earliest = clock()
        bucket.put(key, b"")
        return earliest, clock()

    span = retrying(uri, write)
    try:
        shown = retrying(uri, partial(bucket.head, key))["last_modified"].timestamp()
    finally:
        with suppress(RayEvalError):
            remove_one(uri, check=lambda: None)
    _by_bucket[bucket.uri] = StoreTime(shown, *span)
    return _by_bucket[bucket.uri]
