"""Learning from the store, in any process, whether a lease still holds.

Nothing counts but what is read back: not even the holder trusts a renewal that it has only sent. A lease's age is
measured on the store's clock alone, and the time since a reading on the reader's alone, so clocks need not agree.
"""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from ray_eval.errors import InputError, RayEvalError
from ray_eval.storage.failures import MissingCredentials
from ray_eval.storage.locks.fence import Fence
from ray_eval.storage.locks.holder import Holder
from ray_eval.storage.locks.store_clock import clock, store_time
from ray_eval.storage.stores.remote import connect
from ray_eval.storage.stores.remote.retry import Declined, retrying

_LOOKS_WHILE_OVERDUE = 45

# By token, so that all of a process's copies of a fence share one reading.
_vouched_until: dict[str, float] = {}


@dataclass(frozen=True)
class Reading:
    """A lease as it was found. By the store's clock, it was `written` in that whole second, and `read` then or later.

    When our `clock` showed `asked`, the store's was less than a second past `read`.
    """

    holder: Holder
    version: Any
    written: float
    read: float
    asked: float

    @property
    def age(self) -> float:
        return self.read - self.written

    def entitles(self, token: str) -> bool:
        """Return whether the lease is this token's, and was so without a break."""
        return self.holder.token == token and (self.holder.deadline is None or self.written < self.holder.deadline)


def fetch_once(uri: str) -> tuple[Holder, Any]:
    """Return what the lease holds, and its version. A Failure is left to the caller."""
    bucket, key = connect(uri)
    with bucket.attempt(key) as client:
        result = client.get(key, options={})
        version = result.meta
        return Holder.decode(b"".join(result.stream(1 << 16))), version


def read_once(uri: str) -> Reading:
    """Return the lease, read at one attempt: a Failure is left to the caller."""
    connect(uri)  # The first time takes a while, which is no part of the asking.
    asked = clock()
    holder, version = fetch_once(uri)
    shown, earliest, latest = store_time(uri)
    since = asked - latest
    return Reading(holder, version, version["last_modified"].timestamp(), shown + since, earliest + since)


def look(uri: str) -> Reading | None:
    """Return the lease, or None if there is none."""
    try:
        return retrying(uri, partial(read_once, uri), expect=(404,))
    except Declined:
        return None


@dataclass(frozen=True)
class LeaseFence(Fence):
    """A fence that reads the lease, and trusts one reading for at most `renew_seconds`."""

    renew_seconds: float
    lapse_seconds: float

    def check(self, *, afresh: bool = False) -> None:
        if not afresh and clock() < _vouched_until.get(self.token, 0):
            return
        self.forget()
        # Counted rather than timed, so that a holder that wakes from a freeze has time to renew.
        for _ in range(_LOOKS_WHILE_OVERDUE):
            found = self._read_ours()
            if clock() < self.safe_until(found):
                # A lease can also end early, by release or removal, which should not go unseen for long.
                _vouched_until[self.token] = min(self.safe_until(found), found.asked + self.renew_seconds)
                return
            time.sleep(self.lapse_seconds / _LOOKS_WHILE_OVERDUE)
        raise self._lost("its holder has stopped renewing it")

    def safe_until(self, found: Reading) -> float:
        """Return the last time by `clock` at which a request may start, `renew_seconds` before any takeover."""
        oldest = found.age + 1  # The store's clock drops fractions.
        return found.asked + self.lapse_seconds - oldest - self.renew_seconds

    def forget(self) -> None:
        """Make this process's next check ask the store."""
        _vouched_until.pop(self.token, None)

    def _read_ours(self) -> Reading:
        try:
            found = look(self.lock)
        except MissingCredentials:  # The driver may start the task again.
            raise
        except InputError as error:  # In mid-run this is no fault of one model's input.
            raise RayEvalError(str(error)) from None
        if found is None or not found.entitles(self.token):
            raise self._lost("it lapsed, another run took the folder, or it was removed")
        return found

    def _lost(self, cause: str) -> RayEvalError:
        return RayEvalError(
            f"the lease {self.lock} was lost: {cause}. "
            "Once no other run is using the folder, run the same command to resume."
        )
