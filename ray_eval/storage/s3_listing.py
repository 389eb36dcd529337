"""Listing keys, page by page."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote_plus
from xml.etree import ElementTree

import numpy as np

from ray_eval.storage.files import Folder, Stat, Table
from ray_eval.storage.index import Index, IndexBuilder
from ray_eval.storage.s3_client import connect, stamp_of
from ray_eval.storage.s3_retry import retrying


@dataclass(frozen=True)
class _Page:
    """Keys with their sizes and stamps, and common prefixes, all relative to the folder listed."""

    paths: list[str]
    table: Table
    folders: list[str]
    next_token: str | None


def _pages(uri: str, **parameters: Any) -> Iterator[_Page]:
    bucket, key = connect(uri)
    prefix = key and key + "/"

    def request() -> _Page:
        response = bucket.client.list_objects_v2(Bucket=bucket.name, Prefix=prefix, EncodingType="url", **parameters)
        return _parse(response["Xml"], len(prefix))

    while True:
        page = retrying(uri, request)
        yield page
        if page.next_token is None:
            return
        parameters["ContinuationToken"] = page.next_token


def _parse(xml: bytes, skip: int) -> _Page:
    root: Any = ElementTree.fromstring(xml)
    space = root.tag[: root.tag.find("}") + 1]
    truncated, token = root.findtext(space + "IsTruncated") == "true", root.findtext(space + "NextContinuationToken")
    if not root.tag.startswith(space + "ListBucket") or (truncated and not token):
        raise ElementTree.ParseError("not a whole listing")

    def texts(parent: str, child: str) -> list[str]:
        child = space + child
        return [element.findtext(child, "") for element in root.findall(space + parent)]

    keys, prefixes = texts("Contents", "Key"), texts("CommonPrefixes", "Prefix")
    if root.findtext(space + "EncodingType") == "url":
        keys = [unquote_plus(key) if "%" in key or "+" in key else key for key in keys]
        prefixes = [unquote_plus(prefix) for prefix in prefixes]
    rows = [[*map(int, texts("Contents", "Size"))], [*map(stamp_of, texts("Contents", "ETag"))]]
    folders = [prefix[skip:-1] for prefix in prefixes]
    return _Page([key[skip:] for key in keys], np.array(rows, np.int64).T, folders, token if truncated else None)


def _quick_pages(uri: str, *, recursive: bool) -> list[_Page] | None:
    """One try with obstore, for a fraction of botocore's CPU time. None if that fails or may mislead."""
    bucket, key = connect(uri)
    prefix = key and key + "/"

    def page(objects: list[Any], folders: list[str]) -> _Page:
        keys, sizes = [each["path"] for each in objects], [each["size"] for each in objects]
        # obstore trims a key's outer slashes, so an empty object may really be the marker of a folder.
        if 0 in sizes or not all(each.startswith(prefix) for each in keys + folders):
            raise ValueError
        table = np.array([sizes, [stamp_of(each["e_tag"]) for each in objects]], np.int64).T
        return _Page([each[len(prefix) :] for each in keys], table, [each[len(prefix) :] for each in folders], None)

    try:
        if recursive:
            return [page(objects, []) for objects in bucket.store.list(key, chunk_size=1000)]
        found = bucket.store.list_with_delimiter(key)
        return [page(found["objects"], found["common_prefixes"])]
    except Exception:
        return None


def is_folder(uri: str) -> bool:
    return any(page.paths for page in _pages(uri, MaxKeys=1)) or not connect(uri)[1]


def scan(uri: str) -> Folder | None:
    pages = _quick_pages(uri, recursive=False) or list(_pages(uri, Delimiter="/"))
    files = [path for page in pages for path in page.paths]
    folders = dict.fromkeys(folder for page in pages for folder in page.folders)
    if not files and not folders:
        return None
    return Folder("/".join(files), b"".join(page.table.tobytes() for page in pages), tuple(folders))


def names(uri: str) -> tuple[list[str], list[str]]:
    """The names of subfolders and of files."""
    folder = scan(uri) or Folder("", b"", ())
    return [name for name in folder.folders if name], [name for name in folder.joined.split("/") if name]


def scan_below(uri: str) -> Index:
    """The folder at `uri`, as '', and all below it. Empty if nothing is there."""
    builder, exists = IndexBuilder(), False
    for page in _quick_pages(uri, recursive=True) or _pages(uri):
        exists = exists or bool(page.paths)
        # A doubled slash makes a folder without a name, which no path can reach.
        kept = [i for i, path in enumerate(page.paths) if "//" not in "/" + path]
        builder.add([page.paths[i] for i in kept], page.table[kept])
    return builder.finish(plain=False) if exists else {}


def walk(uri: str) -> dict[str, Stat]:
    return {
        path: Stat(*row)
        for page in _pages(uri)
        for path, row in zip(page.paths, page.table.tolist(), strict=True)
        if path and not path.endswith("/")
    }
