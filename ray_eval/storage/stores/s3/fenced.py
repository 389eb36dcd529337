"""Writing and deleting objects with a fence's `check` before every attempt.

A process can be frozen between that check and its request. So a write also names what it expects to replace, and a last
check tells the caller if the folder was lost meanwhile.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from ray_eval.errors import RayEvalError
from ray_eval.storage.files import Stat
from ray_eval.storage.stores.s3.client import connect, if_match, stamp_of
from ray_eval.storage.stores.s3.retry import ATTEMPTS, Declined, retrying


def write_fenced(uri: str, data: bytes, check: Callable[..., None]) -> Stat:
    """Return the object's Stat once it is in place, after one request if it is new and four if it replaces another."""
    bucket, key = connect(uri)

    def put(**condition: str) -> Any:
        check()
        return bucket.client.put_object(Bucket=bucket.name, Key=key, Body=data, **condition)

    def create_or_replace() -> Any:
        with suppress(Declined):
            return retrying(uri, partial(put, IfNoneMatch="*"), expect=(412,))
        etag = bucket.call("head_object", key, expect=(404,))["ETag"]
        check(afresh=True)  # If the folder is ours after we saw that version, no later run wrote it.
        return retrying(uri, partial(if_match, etag, put), expect=(404, 412))

    for _ in range(ATTEMPTS):  # The object may change under us: by an attempt whose answer was lost, or a twin task.
        with suppress(Declined):
            etag = create_or_replace()["ETag"]
            check()
            return Stat(len(data), stamp_of(etag))
    raise RayEvalError(f"the store kept refusing to replace {uri}. Use one that honours If-Match on writes.")


def remove_one(uri: str, check: Callable[..., None]) -> None:
    bucket, key = connect(uri)

    def delete() -> None:
        check()
        bucket.client.delete_object(Bucket=bucket.name, Key=key)

    with suppress(Declined):
        retrying(uri, delete, expect=(404,))
    check()
