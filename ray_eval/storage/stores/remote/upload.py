"""Writing and deleting objects: plainly, or with a fence's `check` before every attempt.

A process can be frozen between that check and its request. So a write also names what it expects to replace, and a last
check tells the caller if the folder was lost meanwhile.
"""

import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any

from ray_eval.errors import RayEvalError
from ray_eval.storage.files import Stat
from ray_eval.storage.stores.local import unwritable
from ray_eval.storage.stores.remote.bucket import if_unchanged, slowness_of, stamp_of
from ray_eval.storage.stores.remote.connecting import connect
from ray_eval.storage.stores.remote.retry import ATTEMPTS, PATIENCE_SECONDS, Declined, retrying
from ray_eval.storage.streams import read_chunks

# S3 takes 10,000 parts, so a file can reach 156 GiB.
PART_BYTES = 16 << 20


@contextmanager
def create(uri: str) -> Iterator[Any]:
    """Yield a temporary file, and send it afterwards: obstore can repeat a failed upload only from its start."""
    connect(uri)  # A store that is shut should say so before the work is done.
    try:
        with tempfile.SpooledTemporaryFile(PART_BYTES) as file:
            yield file
            _send(uri, file, file.seek(0, 2))
    except OSError as error:
        raise unwritable(f"a copy of {uri} in {tempfile.gettempdir()}", error) from None


def _send(uri: str, file: IO[bytes], size: int) -> None:
    bucket, key = connect(uri)

    def request() -> None:
        file.seek(0)
        if size < PART_BYTES:
            bucket.put(key, file.read())
            return
        requests = math.ceil(size / PART_BYTES) + 2  # one begins the upload, and one completes it
        with bucket.attempt(key, retries=ATTEMPTS - 1, slowness=slowness_of(PART_BYTES), requests=requests) as client:
            client.put(key, read_chunks(file, size, PART_BYTES), chunk_size=PART_BYTES, max_concurrency=1)

    retrying(uri, request, patience=PATIENCE_SECONDS * slowness_of(size))


def write_fenced(uri: str, data: bytes, check: Callable[..., None]) -> Stat:
    """Return the object's Stat once it is in place, after one request if it is new and four if it replaces another."""
    bucket, key = connect(uri)
    patience = PATIENCE_SECONDS * slowness_of(len(data))

    def put(mode: Any) -> str:
        check()
        return bucket.put(key, data, mode)

    def create_or_replace() -> str:
        with suppress(Declined):
            return retrying(uri, partial(put, "create"), (412,), patience)
        found = retrying(uri, partial(bucket.head, key), expect=(404,))
        check(afresh=True)  # If the folder is ours after we saw that version, no later run wrote it.
        return retrying(uri, partial(if_unchanged, found, put), (404, 412), patience)

    for _ in range(ATTEMPTS):  # The object may change under us: by an attempt whose answer was lost, or a twin task.
        with suppress(Declined):
            etag = create_or_replace()
            check()
            return Stat(len(data), stamp_of(etag))
    raise RayEvalError(f"the store kept refusing to replace {uri}. Use one that honours If-Match on writes.")


def remove_one(uri: str, check: Callable[..., None]) -> None:
    bucket, key = connect(uri)

    def delete() -> None:
        check()
        bucket.delete(key)

    with suppress(Declined):
        retrying(uri, delete, expect=(404,))
    check()
