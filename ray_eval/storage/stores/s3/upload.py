"""Writing an object in bounded memory."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ray_eval.errors import RayEvalError
from ray_eval.storage.stores.s3.client import connect
from ray_eval.storage.stores.s3.retry import Declined

# S3 takes 10,000 parts, so a file can reach 156 GiB.
PART_BYTES = 16 << 20


class _Upload(io.RawIOBase):
    """Sends a small file in one request, and a large one in parts that stay invisible until `finish`."""

    def __init__(self, uri: str) -> None:
        self._bucket, self._key = connect(uri)
        self._pending = bytearray()
        self._upload_id: str | None = None
        self._parts: list[dict[str, Any]] = []
        self._position = 0
        self._mark = os.urandom(8).hex()

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        while rest:
            room = PART_BYTES - len(self._pending)
            self._pending += rest[:room]
            rest = rest[room:]
            if len(self._pending) == PART_BYTES:
                self._send_part()
        self._position += size
        return size

    def finish(self) -> None:
        if self._upload_id is None:
            self._bucket.call("put_object", self._key, Body=bytes(self._pending))
            return
        if self._pending:
            self._send_part()
        try:
            self._call("complete_multipart_upload", expect=(404,), MultipartUpload={"Parts": self._parts})
        except Declined:
            # If the answer to a completion was lost, the repeat finds the upload gone and the object there.
            done = self._bucket.call("head_object", self._key)
            if done["Metadata"].get("upload") != self._mark:
                raise RayEvalError(f"the store dropped the upload of s3://{self._bucket.name}/{self._key}.") from None

    def abort(self) -> None:
        if self._upload_id is not None:
            with suppress(Exception):  # One try: the failure that led here matters more.
                self._bucket.client.abort_multipart_upload(
                    Bucket=self._bucket.name, Key=self._key, UploadId=self._upload_id
                )

    def _send_part(self) -> None:
        if self._upload_id is None:
            started = self._bucket.call("create_multipart_upload", self._key, Metadata={"upload": self._mark})
            self._upload_id = started["UploadId"]
        number = len(self._parts) + 1
        response = self._call("upload_part", PartNumber=number, Body=bytes(self._pending))
        self._parts.append({"PartNumber": number, "ETag": response["ETag"]})
        self._pending.clear()

    def _call(self, operation: str, **parameters: Any) -> Any:
        return self._bucket.call(operation, self._key, UploadId=self._upload_id, **parameters)


@contextmanager
def create(uri: str) -> Iterator[Any]:
    with _Upload(uri) as upload:
        try:
            yield upload
            upload.finish()
        except BaseException:
            upload.abort()
            raise
