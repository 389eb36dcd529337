"""Keeping a second run out of a folder: by a lock on disk, and by a lease in a bucket."""

from contextlib import AbstractContextManager

from ray_eval.storage.locks.disk import find_on_disk, lock_on_disk
from ray_eval.storage.locks.fence import Fence
from ray_eval.storage.locks.holder import FoundLock
from ray_eval.storage.uris import is_remote, join


def hold(folder: str, name: str = "work/lock") -> AbstractContextManager[Fence]:
    """Return a block in which a folder is ours alone, and that yields its fence. A busy one raises InputError."""
    if not is_remote(folder):
        return lock_on_disk(folder, join(folder, name))
    from ray_eval.storage.locks.lease import lease

    return lease(folder, join(folder, name))


def find_lock(folder: str, name: str) -> FoundLock | None:
    """Return a folder's lock if it has one, without writing anything or getting in the way of a run."""
    if not is_remote(folder):
        return find_on_disk(join(folder, name))
    from ray_eval.storage.locks.lease import find_lease

    return find_lease(join(folder, name))
