"""Taking, keeping and giving up a folder in a bucket, by an object that is rewritten only if it is unchanged.

Some stores take a deleted object for an unchanged one, so a delayed renewal can land after a rival has come and gone.
But whoever takes a lease over keeps it for TENURE_SECONDS at least. So each renewal states the earliest time at which a
rival could be gone, and is void to every reader unless it landed before that.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from ray_eval.errors import RayEvalError
from ray_eval.storage.locks.holder import FoundLock, Holder
from ray_eval.storage.locks.lease_fence import LeaseFence, Reading, fetch_once, look, read_once
from ray_eval.storage.locks.store_clock import clock
from ray_eval.storage.stores.remote import connect
from ray_eval.storage.stores.remote.bucket import if_unchanged
from ray_eval.storage.stores.remote.retry import Declined, retrying

RENEW_SECONDS = 10.0
LAPSE_SECONDS = 45.0
TENURE_SECONDS = 5.0
RELEASE_SECONDS = 10.0


class Lease:
    """One holder's claim on a folder, kept in the object at `uri`."""

    def __init__(self, folder: str, uri: str) -> None:
        self._folder, self._uri = folder, uri
        self._bucket, self._key = connect(uri)
        self._holder = Holder.new()
        self._keep_until = 0.0
        self.fence = LeaseFence(uri, self._holder.token, RENEW_SECONDS, LAPSE_SECONDS)

    def acquire(self) -> None:
        """Take the lease if it is free or has lapsed. Raise InputError if somebody else has it."""
        before = look(self._uri)
        put = partial(self._bucket.put, self._key, self._holder.encode())
        if before:
            # A killed job's leases lapse up to one renewal apart. Without the wait, its rerun could get the job's
            # folder and then fail the very run that was interrupted.
            if before.age <= LAPSE_SECONDS - 2 * RENEW_SECONDS:
                raise self._busy(before)
            time.sleep(max(0, LAPSE_SECONDS - before.age))
            with suppress(Declined):
                retrying(self._uri, partial(if_unchanged, before.version, put), expect=(404, 412))
        with suppress(Declined):  # Also for a lease that was released during the wait.
            retrying(self._uri, partial(put, "create"), expect=(412,))
        after = look(self._uri)  # A refusal proves nothing: an earlier attempt may have landed.
        if before and after and before.version["e_tag"] == after.version["e_tag"]:
            raise RayEvalError(f"the store refused to replace the lapsed lease {self._uri}. Remove it, and run again.")
        if after is None or not after.entitles(self._holder.token):
            raise self._busy(after)
        if before:
            self._keep_until = clock() + TENURE_SECONDS

    def renew(self) -> bool:
        """Try for a while to renew the lease. Return False if it is lost for good."""
        try:
            return retrying(self._uri, self._renew_once, expect=(404, 412), patience=RENEW_SECONDS)
        except Declined as answer:
            return answer.status == 412  # The write in its way may be a late one of ours. The next look will tell.
        except RayEvalError:
            return True  # The fence reports an outage that lasts long enough to matter.

    def release(self) -> None:
        """Delete the lease if it is ours. If that fails, it lapses by itself."""
        time.sleep(max(0, self._keep_until - clock()))
        with suppress(Declined, RayEvalError):
            retrying(self._uri, self._release_once, expect=(404, 412), patience=RELEASE_SECONDS)
        self.fence.forget()

    def _renew_once(self) -> bool:
        found = read_once(self._uri)
        if not found.entitles(self._holder.token):
            return False
        earliest_takeover = max(int(found.read), found.written + LAPSE_SECONDS)
        # The number gives a new ETag, which is what defeats a rival who saw the old one. The second is for rounding.
        renewal = replace(
            self._holder, renewal=found.holder.renewal + 1, deadline=earliest_takeover + TENURE_SECONDS - 1
        )
        if_unchanged(found.version, partial(self._bucket.put, self._key, renewal.encode()))
        return True

    def _release_once(self) -> None:
        found = read_once(self._uri)
        if clock() >= self.fence.safe_until(found) and self._renew_once():
            found = read_once(self._uri)
        # obstore cannot put a condition on deleting, so there must be no chance of a takeover on the way.
        if found.holder.token == self._holder.token and clock() < self.fence.safe_until(found):
            self._bucket.delete(self._key)

    def _busy(self, found: Reading | None) -> RayEvalError:
        advice = f"The hold of a run that was killed lapses after {LAPSE_SECONDS:.0f} seconds."
        return (found.holder if found else Holder()).busy(self._folder, self._uri, advice)


def find_lease(uri: str) -> FoundLock | None:
    """Return the lease, or None if there is none. An onlooker goes by its own clock: the store's takes a write."""
    try:
        holder, version = retrying(uri, partial(fetch_once, uri), expect=(404,))
    except Declined:
        return None
    found = Reading(holder, version, version["last_modified"].timestamp(), time.time(), clock())
    return FoundLock(holder, is_held=found.age < LAPSE_SECONDS and found.entitles(holder.token))


@contextmanager
def lease(folder: str, uri: str) -> Iterator[LeaseFence]:
    """Yield the fence of a lease that a thread renews for the length of the block."""
    held, done = Lease(folder, uri), threading.Event()
    held.acquire()

    def keep() -> None:
        while not done.wait(RENEW_SECONDS) and held.renew():
            pass
        held.release()

    keeper = threading.Thread(target=keep, name="ray-eval-lease", daemon=True)
    keeper.start()
    try:
        yield held.fence
    finally:
        done.set()
        keeper.join(RELEASE_SECONDS)  # A store that is down must not hold up the exit.
