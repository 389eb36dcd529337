"""Keeping a second run out of a folder: by a lock on disk, and by a lease in a bucket."""

from contextlib import AbstractContextManager

from ray_eval.storage.locks.disk import lock_on_disk
from ray_eval.storage.locks.fence import Fence
from ray_eval.storage.uris import is_remote, join


def hold(folder: str, name: str = "work/lock") -> AbstractContextManager[Fence]:
    """Return a block in which a folder is ours alone, and that yields its fence. A busy one raises InputError."""
    if not is_remote(folder):
        return lock_on_disk(folder, join(folder, name))
    from ray_eval.storage.locks.lease import lease

    return lease(folder, join(folder, name))
