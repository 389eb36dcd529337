"""Listing keys. One that ends in a slash is no file: it only marks a folder."""

from datetime import datetime
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ray_eval.storage import traffic
from ray_eval.storage.files import Folder, Stat
from ray_eval.storage.index import Index, IndexBuilder
from ray_eval.storage.stores.remote.bucket import OddKey, stamp_of
from ray_eval.storage.stores.remote.connecting import connect
from ray_eval.storage.stores.remote.retry import Declined, retrying
from ray_eval.storage.uris import join

_KEYS_PER_PAGE = 1000  # at Amazon and Google. obstore does not tell how many pages it fetched.
_RETRIES_PER_PAGE = 3  # Or else one throttled page would start a long listing again.


class _Keys(NamedTuple):
    """Keys with their sizes, stamps and times, and common prefixes, all relative to the folder listed."""

    paths: list[str]
    rows: list[tuple[int, int]]
    folders: list[str]
    times: list[datetime]


def is_folder(uri: str) -> bool:
    bucket, folder = connect(uri)

    def holds_a_key() -> bool:
        with bucket.attempt(folder) as client:
            return any(client.list(folder, chunk_size=1))

    try:
        return not folder or retrying(uri, holds_a_key)
    except OddKey:  # Listing it meets that key again.
        return True


def scan(uri: str) -> Folder | None:
    paths, rows, folders, _ = _list(uri, recursive=False)
    if not paths and not folders:
        return None
    return Folder("/".join(paths), np.array(rows, np.int64).tobytes(), tuple(dict.fromkeys(folders)))


def names(uri: str) -> tuple[list[str], list[str]]:
    paths, _, folders, _ = _list(uri, recursive=False)
    return [name for name in folders if name], [name for name in paths if name]


def scan_below(uri: str) -> Index:
    """Return the folder at `uri`, as '', and all below it. The index is empty if nothing is there."""
    paths, rows, *_ = _list(uri, recursive=True)
    # A doubled slash makes a folder without a name, which no path can reach.
    kept = [i for i, path in enumerate(paths) if "//" not in "/" + path]
    builder = IndexBuilder()
    builder.add([paths[i] for i in kept], np.array(rows, np.int64)[kept])
    return builder.finish(plain=False) if paths else {}


def walk(uri: str) -> dict[str, Stat]:
    paths, rows, *_ = _list(uri, recursive=True)
    return {path: Stat(*row) for path, row in zip(paths, rows, strict=True) if path and not path.endswith("/")}


def versions(uri: str) -> dict[str, tuple[int, float]]:
    paths, rows, _, times = _list(uri, recursive=True)
    if paths:
        return {path: (stamp, time.timestamp()) for path, (_, stamp), time in zip(paths, rows, times, strict=True)}
    bucket, key = connect(uri)
    try:
        found = retrying(uri, partial(bucket.head, key), expect=(404,)) if key else None
    except Declined:
        found = None
    return {"": (stamp_of(found["e_tag"]), found["last_modified"].timestamp())} if found else {}


def _list(uri: str, *, recursive: bool) -> _Keys:
    bucket, folder = connect(uri)
    skip = len(folder) + 1 if folder else 0

    def request(other_client: Any = None) -> _Keys:
        with bucket.attempt(folder, retries=_RETRIES_PER_PAGE) as usual_client:
            client, keys = other_client or usual_client, _Keys([], [], [], [])
            if recursive:
                chunks = client.list(folder, chunk_size=_KEYS_PER_PAGE)
            else:
                found = client.list_with_delimiter(folder)
                chunks = [found["objects"]]
                keys.folders.extend(prefix[skip:] for prefix in found["common_prefixes"])
            for objects in chunks:
                keys.paths.extend([each["path"][skip:] for each in objects])
                keys.rows.extend([(each["size"], stamp_of(each["e_tag"])) for each in objects])
                keys.times.extend([each["last_modified"] for each in objects])
            traffic.count(requests=max(len(keys.paths) + len(keys.folders) - 1, 0) // _KEYS_PER_PAGE)  # past the first
            return keys

    try:
        keys = retrying(uri, request)
    except OddKey:
        if not bucket.spare_client:
            raise
        keys = retrying(uri, partial(request, bucket.spare_client))
    if recursive:
        _restore_markers(uri, keys)
    return keys


def _restore_markers(uri: str, keys: _Keys) -> None:
    """Put back the slashes that obstore trims off folders' markers, which makes them look like empty files."""
    subfolders = cache(lambda parent: set(names(join(uri, parent))[0]))
    for i, (path, (size, _)) in enumerate(zip(keys.paths, keys.rows, strict=True)):
        if path and not size and not path.endswith("/"):
            parent, _, name = path.rpartition("/")
            holds_next_key = i + 1 < len(keys.paths) and keys.paths[i + 1].startswith(f"{path}/")
            if holds_next_key or name in subfolders(parent):
                keys.paths[i] += "/"
