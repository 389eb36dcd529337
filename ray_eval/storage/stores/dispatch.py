"""Which store serves a URI, and whether calls to it are worth overlapping."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TypeVar

from ray_eval.errors import InputError
from ray_eval.storage.stores import local
from ray_eval.storage.stores.pool import request_pool
from ray_eval.storage.uris import is_remote

Item = TypeVar("Item")
Result = TypeVar("Result")


def backend(uri: str) -> ModuleType:
    """Return the module that serves this URI. That for buckets is imported on first use, with its libraries."""
    if not is_remote(uri):
        return local
    from ray_eval.storage.stores import remote

    return remote


def for_each(function: Callable[[Item], Result], items: Sequence[Item], place: str | None = None) -> list[Result]:
    """Return the function's result for each item, in parallel on a remote store. Items are URIs, or lie at `place`."""
    if len(items) < 2 or not _is_reachable_store(place or str(items[0])):
        return [function(item) for item in items]
    with request_pool() as pool:
        return list(pool.map(function, items))


def _is_reachable_store(uri: str) -> bool:
    if not is_remote(uri):
        return False
    try:
        backend(uri).connect(uri)  # Or else every thread would make a client of its own.
    except InputError:  # The calls meet it again, where their caller can explain it.
        return False
    return True
