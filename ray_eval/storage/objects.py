"""Whole files by URI, wherever they lie."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from types import ModuleType
from typing import BinaryIO, TypeVar

from ray_eval.storage import local
from ray_eval.storage.files import Stat
from ray_eval.storage.uris import is_remote

T = TypeVar("T")


def backend(uri: str) -> ModuleType:
    """The module that serves this URI. S3's is imported on first use, as its libraries take half a second."""
    if not is_remote(uri):
        return local
    from ray_eval.storage import s3

    return s3


def for_each(function: Callable[[str], T], uris: Sequence[str]) -> list[T]:
    """Apply a function to URIs of one place: in parallel where each call waits for a network."""
    if len(uris) < 2 or not is_remote(uris[0]):
        return [function(uri) for uri in uris]
    from ray_eval.storage.s3_client import connect
    from ray_eval.storage.s3_retry import request_pool

    connect(uris[0])  # Or else every thread would make a client of its own.
    with request_pool() as pool:
        return list(pool.map(function, uris))


def stat(uri: str) -> Stat | None:
    """None unless a file or object is there."""
    return backend(uri).stat(uri)


def read(uri: str) -> bytes:
    """A whole file. InputError if it is absent or unreadable."""
    with stream(uri) as file:
        return file.read()


def stream(uri: str) -> AbstractContextManager[BinaryIO]:
    """A file to read from start to end. On S3 a broken body is resumed where it broke."""
    return backend(uri).stream(uri)


def write(uri: str, data: bytes) -> None:
    """Put a whole file in place at once, making its folders."""
    with create(uri) as file:
        file.write(data)


def create(uri: str) -> AbstractContextManager[BinaryIO]:
    """A file to write from start to end. It appears, whole, only if the block succeeds."""
    return backend(uri).create(uri)


def remove(uris: Iterable[str]) -> None:
    """Remove those of the files that exist, and local folders that this leaves empty."""
    uris = list(uris)
    local.remove(uri for uri in uris if not is_remote(uri))
    if remote := [uri for uri in uris if is_remote(uri)]:
        # One request each: deleting in bulk needs a checksum that stores disagree about.
        for_each(backend(remote[0]).remove_one, remote)


def walk(uri: str) -> dict[str, int]:
    """The size of every file below a folder, litter included, by relative path."""
    return backend(uri).walk(uri)
