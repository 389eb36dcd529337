"""A lease on a folder in a bucket: an object that its holder keeps rewriting, always on condition that it is unchanged.

Its age is measured on the store's clock alone, and a holder's patience on the holder's alone, so clocks need not agree.
"""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from ray_eval.errors import InputError, RayEvalError
from ray_eval.storage.s3_client import connect
from ray_eval.storage.s3_retry import Declined, request_pool, retrying

RENEW_SECONDS = 10.0
LAPSE_SECONDS = 45.0


@dataclass(frozen=True)
class _Found:
    ours: bool
    etag: str
    age: float


class Lease:
    def __init__(self, folder: str, uri: str) -> None:
        self._folder, self._uri = folder, uri
        self._bucket, self._key = connect(uri)
        self._holder = os.urandom(16).hex()
        self._etag = ""
        self._writes = 0
        self._written_at = 0.0
        self._lost = False
        self._renewing = threading.Lock()

    def acquire(self) -> None:
        found = self._look()
        if found is None:
            won = self._write(IfNoneMatch="*")
        elif won := found.age > LAPSE_SECONDS - 2 * RENEW_SECONDS:
            # A killed job's leases lapse up to one renewal apart. Without the wait, its rerun could get the job's
            # folder and then fail the very run that was interrupted.
            time.sleep(max(0, LAPSE_SECONDS - found.age))
            won = self._write(IfMatch=found.etag)
        if not won:
            raise InputError(
                f"{self._folder} is busy: another run is writing to it. Wait for that run, or choose another folder. "
                f"The hold of a run that was killed lapses after {LAPSE_SECONDS:.0f} seconds."
            )

    def check(self) -> None:
        # After a long outage the lease may or may not have been taken, and only the store can say which.
        if time.monotonic() - self._written_at > LAPSE_SECONDS - RENEW_SECONDS:
            self.renew()
        if self._lost:
            raise RayEvalError(
                f"the lease on {self._folder} was lost: another run took the folder, or {self._uri} was removed. "
                "Once no other run is using it, run the same command to resume."
            )

    def renew(self) -> None:
        with self._renewing:
            if self._lost or self._write(IfMatch=self._etag):
                return
            self._lost = True

    def release(self) -> None:
        with self._renewing:
            found = None if self._lost else self._look()
            self._lost = True
            if found and found.ours:
                with suppress(Declined):
                    self._bucket.call("delete_object", self._key, expect=(404, 412), IfMatch=found.etag)

    def _write(self, **condition: str) -> bool:
        started = time.monotonic()
        self._writes += 1  # New content gives a new ETag, which is what defeats a rival who saw the old one.
        body = json.dumps({"holder": self._holder, "write": self._writes}).encode()
        try:
            self._etag = self._bucket.call("put_object", self._key, expect=(404, 412), Body=body, **condition)["ETag"]
        except Declined:
            # An earlier write of ours may have landed though its answer did not.
            found = self._look()
            if found is None or not found.ours:
                return False
            self._etag, started = found.etag, time.monotonic() - found.age
        self._written_at = started
        return True

    def _look(self) -> _Found | None:
        def request() -> _Found:
            response = self._bucket.client.get_object(Bucket=self._bucket.name, Key=self._key)
            # A server and its front end may each add a date, which arrive joined.
            date = response["ResponseMetadata"]["HTTPHeaders"]["date"].partition("GMT")[0] + "GMT"
            age = parsedate_to_datetime(date) - response["LastModified"]
            return _Found(self._holder.encode() in response["Body"].read(), response["ETag"], age.total_seconds())

        try:
            return retrying(self._uri, request, expect=(404,))
        except Declined:
            return None


@contextmanager
def lease(folder: str, uri: str) -> Iterator[Lease]:
    held, done = Lease(folder, uri), threading.Event()
    held.acquire()

    def keep() -> None:
        while not done.wait(RENEW_SECONDS):
            with suppress(RayEvalError):  # `check` raises it, if it lasts long enough to matter.
                held.renew()

    threading.Thread(target=keep, name="ray-eval-lease", daemon=True).start()
    try:
        yield held
    finally:
        done.set()
        # A store that is down must not hold up the exit: the lease lapses by itself.
        with request_pool(1) as pool, suppress(RayEvalError, TimeoutError):
            pool.submit(held.release).result(RENEW_SECONDS)
