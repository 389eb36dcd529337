"""What obstore cannot do on S3: work in a forked process, or name and list keys such as `a//b` and `Icon\\r`."""

import os
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any


class SpareClient:
    """botocore behind the few methods of obstore's that are in use. It takes eight times the CPU time."""

    def __init__(self, client: Any, bucket: str) -> None:
        self._client, self._common = client, {"Bucket": bucket}
        self.sends_checksums = False
        if os.environ.get("AWS_REQUEST_PAYER", "").lower() in ("requester", "true"):
            self._common["RequestPayer"] = "requester"

    def head(self, key: str) -> dict[str, Any]:
        return _meta(self._client.head_object(Key=key, **self._common))

    def get(self, key: str, options: dict[str, tuple[int, int]]) -> Any:
        wanted = {"Range": f"bytes={options['range'][0]}-{options['range'][1] - 1}"} if options else {}
        response = self._client.get_object(Key=key, **wanted, **self._common)
        start = int(response.get("ContentRange", "bytes 0-").removeprefix("bytes ").partition("-")[0])
        span = start, start + response["ContentLength"]
        return SimpleNamespace(meta=_meta(response), range=span, stream=response["Body"].iter_chunks)

    def put(self, key: str, data: Any, mode: Any = "overwrite", **_: Any) -> dict[str, str]:
        """Send bytes or chunks of them in one request, which S3 limits to 5 GiB."""
        parameters = {"Key": key, "Body": data if isinstance(data, bytes) else b"".join(data)}
        if mode != "overwrite":
            parameters |= {"IfNoneMatch": "*"} if mode == "create" else {"IfMatch": mode["e_tag"]}
        if self.sends_checksums:
            parameters["ChecksumAlgorithm"] = "SHA256"
        return {"e_tag": self._client.put_object(**parameters, **self._common)["ETag"]}

    def delete(self, key: str) -> None:
        self._client.delete_object(Key=key, **self._common)

    def list(self, folder: str, chunk_size: int) -> Iterator[Any]:
        return filter(None, (_objects(page) for page in self._pages(folder)))

    def list_with_delimiter(self, folder: str) -> dict[str, Any]:
        pages = [*self._pages(folder, Delimiter="/")]
        return {
            "objects": [each for page in pages for each in _objects(page)],
            "common_prefixes": [each["Prefix"][:-1] for page in pages for each in page.get("CommonPrefixes", ())],
        }

    def _pages(self, folder: str, **parameters: str) -> Iterator[Any]:
        paginator = self._client.get_paginator("list_objects_v2")
        return paginator.paginate(Prefix=f"{folder}/" if folder else "", **parameters, **self._common)


def _meta(response: dict[str, Any]) -> dict[str, Any]:
    size, written = response["ContentLength"], response["LastModified"]
    return {"size": size, "e_tag": response["ETag"], "version": None, "last_modified": written}


def _objects(page: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"path": each["Key"], "size": each["Size"], "e_tag": each["ETag"], "last_modified": each["LastModified"]}
        for each in page.get("Contents", ())
    ]
