"""Reading objects, each from one version only."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, BinaryIO

from ray_eval.errors import RayEvalError
from ray_eval.storage.failures import absent, changed
from ray_eval.storage.files import Stat
from ray_eval.storage.stores.s3.client import Bucket, connect, stamp_of
from ray_eval.storage.stores.s3.retry import BROKEN_TRANSFER, Declined, retrying
from ray_eval.storage.streams import open_chunks
from ray_eval.storage.uris import join

_CHUNK = 1 << 18


def stat(uri: str) -> Stat | None:
    bucket, key = connect(uri)
    if not key:
        return None
    try:
        response = bucket.call("head_object", key, expect=(400, 403, 404))
    except Declined as answer:
        if answer.status == 404:
            return None
        # The answer to a HEAD has no body to tell bad keys from a policy's refusal. That to a GET has.
        with stream(uri, 0, 1):
            response = bucket.call("head_object", key)
    return Stat(response["ContentLength"], stamp_of(response["ETag"]))


@contextmanager
def stream(uri: str, start: int = 0, stop: int | None = None, stamp: int | None = None) -> Iterator[BinaryIO]:
    with open_chunks(_download(uri, start, stop, stamp)) as file:
        file.peek(1)  # An absent object is to fail when it is opened, as a file does.
        yield file


def read_range(uri: str, start: int, stop: int, stamp: int | None) -> bytes:
    return _try_get(*connect(uri), stamp, range=(start, stop)) or b"".join(_download(uri, start, stop, stamp))


def reader(folder: str) -> Callable[[str, int, int], bytes | None]:
    """Return a function that makes one try at a small object, by name, size and stamp. It gives None on failure."""
    bucket, prefix = connect(folder)

    def read_listed(name: str, size: int, stamp: int) -> bytes | None:
        content = _try_get(bucket, join(prefix, name), stamp)
        return content if content is not None and len(content) == size else None

    return read_listed


def _try_get(bucket: Bucket, key: str, stamp: int | None, **options: Any) -> bytes | None:
    with suppress(Exception):  # Whatever obstore meets, `_download` retries it or explains it.
        result = bucket.store.get(key, options=options)
        if stamp in (None, stamp_of(result.meta["e_tag"])):
            return bytes(result.bytes())
    return None


def _download(uri: str, position: int, stop: int | None, stamp: int | None) -> Generator[bytes, None, None]:
    """Yield a range of an object in chunks. When the body breaks, ask again from where it broke."""
    bucket, key = connect(uri)
    if not key:
        raise absent(uri)

    def request() -> tuple[Any, bytes]:
        wanted = {"Range": f"bytes={position}-{stop - 1 if stop else ''}"} if position or stop else {}
        response = bucket.client.get_object(Bucket=bucket.name, Key=key, **wanted)
        return response, response["Body"].read(_CHUNK)  # An attempt that brings no bytes counts as a failed one.

    while position != stop:
        try:
            response, chunk = retrying(uri, request, expect=(404, 416))
        except Declined as answer:
            raise absent(uri) if answer.status == 404 else changed(uri) from None
        with closing(response["Body"]) as body, suppress(*BROKEN_TRANSFER):
            if stamp not in (None, stamp_of(response["ETag"])):
                raise changed(uri)
            if position and not response.get("ContentRange", "").startswith(f"bytes {position}-"):
                raise RayEvalError(f"the store ignored a request for part of {uri}. Use one that serves ranges.")
            stamp, stop = stamp_of(response["ETag"]), position + response["ContentLength"]
            while chunk:
                position += len(chunk)
                yield chunk
                chunk = body.read(_CHUNK)
