"""When a file, or anything in a folder, was last written: what tells an upload that goes on from one that has ended."""

import time
from typing import NamedTuple

from ray_eval.storage.sightings import digest_of
from ray_eval.storage.stores.dispatch import backend


class LastChange(NamedTuple):
    age: float  # in seconds, when the listing began: it may take long, and misses what comes meanwhile
    digest: bytes  # differs once any file is added, removed or rewritten


def last_change(uri: str) -> LastChange | None:
    """Return the last change to a file, or to all below a folder; None if nothing is there. It lists every file."""
    began = time.time()
    versions = backend(uri).versions(uri)
    if not versions:
        return None
    newest = max(written for _, written in versions.values())
    return LastChange(began - newest, digest_of(ascii(sorted(versions.items()))))
