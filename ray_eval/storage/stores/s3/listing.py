"""Listing keys. One that ends in a slash is no file: it only marks a folder."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from botocore.parsers import ResponseParserError

from ray_eval.storage.files import Folder, Stat
from ray_eval.storage.index import Index, IndexBuilder
from ray_eval.storage.stores.s3.client import connect, stamp_of
from ray_eval.storage.stores.s3.retry import retrying


class _Keys(NamedTuple):
    """Keys with their sizes and stamps, and common prefixes, all relative to the folder listed."""

    paths: list[str]
    rows: list[tuple[int, int]]
    folders: list[str]


def is_folder(uri: str) -> bool:
    return any("Contents" in page for page in _pages(uri, MaxKeys=1)) or not connect(uri)[1]


def scan(uri: str) -> Folder | None:
    paths, rows, folders = _list(uri, recursive=False)
    if not paths and not folders:
        return None
    return Folder("/".join(paths), np.array(rows, np.int64).tobytes(), tuple(dict.fromkeys(folders)))


def names(uri: str) -> tuple[list[str], list[str]]:
    paths, _, folders = _list(uri, recursive=False)
    return [name for name in folders if name], [name for name in paths if name]


def scan_below(uri: str) -> Index:
    """Return the folder at `uri`, as '', and all below it. The index is empty if nothing is there."""
    paths, rows, _ = _list(uri, recursive=True)
    # A doubled slash makes a folder without a name, which no path can reach.
    kept = [i for i, path in enumerate(paths) if "//" not in "/" + path]
    builder = IndexBuilder()
    builder.add([paths[i] for i in kept], np.array(rows, np.int64)[kept])
    return builder.finish(plain=False) if paths else {}


def walk(uri: str) -> dict[str, Stat]:
    paths, rows, _ = _list(uri, recursive=True)
    return {path: Stat(*row) for path, row in zip(paths, rows, strict=True) if path and not path.endswith("/")}


def _list(uri: str, *, recursive: bool) -> _Keys:
    with suppress(Exception):  # Whatever obstore meets, botocore retries it or explains it.
        return _list_with_obstore(uri, recursive)
    keys = _Keys([], [], [])
    folder = connect(uri)[1]
    skip = len(folder) + 1 if folder else 0
    for page in _pages(uri) if recursive else _pages(uri, Delimiter="/"):
        keys.paths.extend(each["Key"][skip:] for each in page.get("Contents", ()))
        keys.rows.extend((each["Size"], stamp_of(each["ETag"])) for each in page.get("Contents", ()))
        keys.folders.extend(each["Prefix"][skip:-1] for each in page.get("CommonPrefixes", ()))
    return keys


def _list_with_obstore(uri: str, recursive: bool) -> _Keys:
    bucket, folder = connect(uri)
    if folder != folder.strip("/"):
        raise ValueError("obstore would list the folder without those slashes")
    skip = len(folder) + 1 if folder else 0
    if recursive:
        chunks, keys = bucket.store.list(folder, chunk_size=1000), _Keys([], [], [])
    else:
        found = bucket.store.list_with_delimiter(folder)
        chunks, keys = [found["objects"]], _Keys([], [], [prefix[skip:] for prefix in found["common_prefixes"]])
    for objects in chunks:
        keys.paths.extend([each["path"][skip:] for each in objects])
        keys.rows.extend([(each["size"], stamp_of(each["e_tag"])) for each in objects])
    # obstore trims the slash off a folder's marker. It shows only in that the next key lies in that folder.
    for i, (size, _) in enumerate(keys.rows):
        if recursive and not size and keys.paths[i]:
            keys.paths[i] += "/"
            if i + 1 == len(keys.paths) or not keys.paths[i + 1].startswith(keys.paths[i]):
                raise ValueError("an empty file cannot be told from an empty folder")
    return keys


def _pages(uri: str, **parameters: Any) -> Iterator[dict[str, Any]]:
    bucket, folder = connect(uri)

    def request() -> dict[str, Any]:
        page = bucket.client.list_objects_v2(Bucket=bucket.name, Prefix=folder and folder + "/", **parameters)
        if "Name" not in page or (page.get("IsTruncated") and not page.get("NextContinuationToken")):
            raise ResponseParserError("not a whole listing")
        return page

    while True:
        page = retrying(uri, request)
        yield page
        if not page.get("IsTruncated"):
            return
        parameters["ContinuationToken"] = page["NextContinuationToken"]
