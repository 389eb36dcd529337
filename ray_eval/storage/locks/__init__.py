"""Keeping a second run out of a folder: by a lock on disk, and by a lease in a bucket."""

from contextlib import AbstractContextManager

from ray_eval.storage.locks.disk import lock_on_disk
from ray_eval.storage.locks.fence import Fence
from ray_eval.storage.uris import is_remote, join


def hold(folder: str, name: str = "work/lock") -> AbstractContextManager[Fence]:
    """The fence of a folder that is ours alone for the length of a block. InputError if somebody else has it."""
    if not is_remote(folder):
        return lock_on_disk(folder, join(folder, name))
    from ray_eval.storage.locks.lease import lease

    return lease(folder, join(folder, name))
