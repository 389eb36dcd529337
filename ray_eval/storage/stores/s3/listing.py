"""Listing keys. One that ends in a slash is no file: it only marks a folder."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote_plus
from xml.etree import ElementTree

import numpy as np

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
    return any(page.paths for page in _pages(uri, MaxKeys=1)) or not connect(uri)[1]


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
    for page in _pages(uri) if recursive else _pages(uri, Delimiter="/"):
        keys.paths.extend(page.paths)
        keys.rows.extend(page.rows)
        keys.folders.extend(page.folders)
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


def _pages(uri: str, **parameters: Any) -> Iterator[_Keys]:
    bucket, folder = connect(uri)
    prefix = f"{folder}/" if folder else ""

    def request() -> tuple[_Keys, str | None]:
        response = bucket.client.list_objects_v2(Bucket=bucket.name, Prefix=prefix, EncodingType="url", **parameters)
        return _parse(response["Xml"], len(prefix))

    while True:
        page, parameters["ContinuationToken"] = retrying(uri, request)
        yield page
        if parameters["ContinuationToken"] is None:
            return


def _parse(xml: bytes, skip: int) -> tuple[_Keys, str | None]:
    """Return a page's keys without their first `skip` characters, and the token of the next page if there is one."""
    root = ElementTree.fromstring(xml)
    space = root.tag[: root.tag.find("}") + 1]
    truncated, token = root.findtext(space + "IsTruncated") == "true", root.findtext(space + "NextContinuationToken")
    if not root.tag.startswith(space + "ListBucket") or (truncated and not token):
        raise ElementTree.ParseError("not a whole listing")

    def texts(parent: str, child: str) -> list[str]:
        return [element.findtext(space + child, "") for element in root.findall(space + parent)]

    keys, prefixes = texts("Contents", "Key"), texts("CommonPrefixes", "Prefix")
    if root.findtext(space + "EncodingType") == "url":
        keys, prefixes = list(map(unquote_plus, keys)), list(map(unquote_plus, prefixes))
    rows = list(zip(map(int, texts("Contents", "Size")), map(stamp_of, texts("Contents", "ETag")), strict=True))
    page = _Keys([key[skip:] for key in keys], rows, [prefix[skip:-1] for prefix in prefixes])
    return page, token if truncated else None
