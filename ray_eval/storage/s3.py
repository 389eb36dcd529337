"""A bucket, behind the functions that `local` has for a disk."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from ray_eval.errors import RayEvalError
from ray_eval.storage.files import Stat, absent, changed
from ray_eval.storage.s3_client import Bucket, connect, stamp_of
from ray_eval.storage.s3_listing import is_folder, names, scan, scan_below, walk
from ray_eval.storage.s3_retry import Declined, retrying
from ray_eval.storage.s3_upload import create

__all__ = ["create", "is_folder", "names", "read_range", "remove_one", "scan", "scan_below", "stat", "stream", "walk"]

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
        with _Download(uri, 0, 1, None):
            response = bucket.call("head_object", key)
    return Stat(response["ContentLength"], stamp_of(response["ETag"]))


@contextmanager
def stream(uri: str, start: int = 0, stop: int | None = None, stamp: int | None = None) -> Iterator[BinaryIO]:
    with io.BufferedReader(_Download(uri, start, stop, stamp), _CHUNK) as file:
        yield file


def read_range(uri: str, start: int, stop: int, stamp: int | None) -> bytes:
    bucket, key = connect(uri)
    try:
        result = bucket.store.get(key, options={"range": (start, stop)})
        if stamp in (None, stamp_of(result.meta["e_tag"])):
            return bytes(result.bytes())
    except Exception:  # Whatever obstore met, the careful way retries it or explains it.
        pass
    with stream(uri, start, stop, stamp) as file:
        return file.read()


def read_listed(bucket: Bucket, key: str, size: int, stamp: int) -> bytes | None:
    """One try at a small object, for an eighth of botocore's CPU time. None if anything is amiss."""
    try:
        result = bucket.store.get(key)
        meta = result.meta
        if meta["size"] == size and stamp_of(meta["e_tag"]) == stamp:
            content = bytes(result.bytes())
            return content if len(content) == size else None
    except Exception:
        pass
    return None


class _Download(io.RawIOBase):
    """A range of one version of an object. When the body breaks, it asks again from where it broke."""

    _body: Any = None

    def __init__(self, uri: str, start: int, stop: int | None, stamp: int | None) -> None:
        self._uri, self._position, self._stop, self._stamp = uri, start, stop, stamp
        self._bucket, self._key = connect(uri)
        if not self._key:
            raise absent(uri)
        self._read(0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self._read(len(buffer))
        buffer[: len(piece)] = piece
        return len(piece)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._read(_CHUNK), b""))

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _read(self, most: int) -> bytes:
        if self._position == self._stop:
            return b""
        try:
            return retrying(self._uri, lambda: self._try_reading(min(most, _CHUNK)), expect=(404, 416))
        except Declined as answer:
            raise (absent if answer.status == 404 else changed)(self._uri) from None

    def _try_reading(self, most: int) -> bytes:
        try:
            if self._body is None:
                self._request()
            piece = self._body.read(most) if most else b""
            if most and not piece and self._position != self._stop:
                raise ConnectionResetError
        except BaseException:
            self._hang_up()
            raise
        self._position += len(piece)
        return piece

    def _request(self) -> None:
        wanted = {}
        if self._position or self._stop is not None:
            wanted["Range"] = f"bytes={self._position}-{'' if self._stop is None else self._stop - 1}"
        response = self._bucket.client.get_object(Bucket=self._bucket.name, Key=self._key, **wanted)
        self._body, stamp = response["Body"], stamp_of(response["ETag"])
        if self._stamp not in (None, stamp):
            raise changed(self._uri)
        if self._position and not response.get("ContentRange", "").startswith(f"bytes {self._position}-"):
            raise RayEvalError(f"the store ignored a request for part of {self._uri}. Use one that serves ranges.")
        self._stamp, self._stop = stamp, self._position + response["ContentLength"]

    def _hang_up(self) -> None:
        if self._body is not None:
            self._body.close()
            self._body = None


def remove_one(uri: str) -> None:
    bucket, key = connect(uri)
    with suppress(Declined):
        bucket.call("delete_object", key, expect=(404,))
