"""Reading objects, each from one version only."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO

from ray_eval.storage import traffic
from ray_eval.storage.failures import absent, changed
from ray_eval.storage.files import Stat
from ray_eval.storage.stores.remote.bucket import stamp_of
from ray_eval.storage.stores.remote.connecting import connect
from ray_eval.storage.stores.remote.retry import Declined, Failure, retrying
from ray_eval.storage.streams import open_chunks
from ray_eval.storage.uris import join

_CHUNK = 1 << 18


def stat(uri: str) -> Stat | None:
    bucket, key = connect(uri)
    if not key:
        return None
    try:
        found = retrying(uri, partial(bucket.head, key), expect=(400, 403, 404))
    except Declined as answer:
        if answer.status == 404:
            return None
        # The answer to a HEAD has no body to tell bad keys from a policy's refusal. That to a GET has.
        with stream(uri, 0, 1):
            found = retrying(uri, partial(bucket.head, key))
    return Stat(found["size"], stamp_of(found["e_tag"]))


@contextmanager
def stream(uri: str, start: int = 0, stop: int | None = None, stamp: int | None = None) -> Iterator[BinaryIO]:
    with open_chunks(_download(uri, start, stop, stamp)) as file:
        file.peek(1)  # An absent object is to fail when it is opened, as a file does.
        yield file


def read_range(uri: str, start: int, stop: int, stamp: int | None) -> bytes:
    return b"".join(_download(uri, start, stop, stamp))


def reader(folder: str) -> Callable[[str, int, int], bytes | None]:
    """Return a function that makes one try at a small object, by name, size and stamp. It gives None on failure."""
    bucket, prefix = connect(folder)

    def read_listed(name: str, size: int, stamp: int) -> bytes | None:
        with suppress(Exception):  # Whatever this meets, `stream` retries it or explains it.
            key = join(prefix, name)
            traffic.count(requests=1)
            result = bucket.client(key).get(key, options={})
            if (result.meta["size"], stamp_of(result.meta["e_tag"])) == (size, stamp):
                content = b"".join(result.stream(_CHUNK))
                traffic.count(len(content))
                return content
        return None

    return read_listed


def _download(uri: str, position: int, stop: int | None, stamp: int | None) -> Generator[bytes, None, None]:
    """Yield a range of an object in chunks. When the body breaks, ask again from where it broke."""
    bucket, key = connect(uri)
    if not key:
        raise absent(uri)

    def request() -> tuple[Any, Iterator[bytes], bytes]:
        with bucket.attempt(key) as client:
            result = client.get(key, options={"range": (position, stop or 1 << 62)} if position or stop else {})
            head = result.meta["e_tag"], *result.range
            chunks = result.stream(_CHUNK)
            return head, chunks, next(chunks, b"")  # An attempt that brings no bytes counts as a failed one.

    while position != stop:
        try:
            (etag, start, stop), chunks, chunk = retrying(uri, request, expect=(404, 416))
        except Declined as answer:
            raise absent(uri) if answer.status == 404 else changed(uri) from None
        if stamp not in (None, stamp_of(etag)) or start != position:
            raise changed(uri)
        stamp = stamp_of(etag)
        while chunk:
            position += len(chunk)
            traffic.count(len(chunk))
            yield chunk
            chunk = b""
            with suppress(Failure), bucket.attempt(key, requests=0):
                chunk = next(chunks, b"")
