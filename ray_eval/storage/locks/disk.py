"""A lock on disk, which ends with its process."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from ray_eval.errors import RayEvalError
from ray_eval.storage.locks.fence import Fence
from ray_eval.storage.locks.holder import FoundLock, Holder
from ray_eval.storage.stores import local

_WAITS_FOR_ONLOOKERS, _SECONDS_PER_WAIT = 200, 0.01


class _DiskFence(Fence):
    def check(self, *, afresh: bool = False) -> None:
        try:
            if _holder_of(self.lock).token == self.token:
                return
        except OSError as error:
            raise RayEvalError(f"cannot read the lock {self.lock}: {error.strerror}.") from None
        raise RayEvalError(f"the lock {self.lock} was removed during the run. Run the same command to resume.")


def _holder_of(path: str) -> Holder:
    """Return the holder that a lock file names, or a nameless one if the file is gone."""
    try:
        with open(path, "rb") as file:
            return Holder.decode(file.read())
    except FileNotFoundError:
        return Holder()


@dataclass(frozen=True)
class _LockFile:
    path: str
    descriptor: int

    def is_in_place(self) -> bool:
        try:
            return os.path.samestat(os.stat(self.path), os.fstat(self.descriptor))
        except OSError:
            return False

    def sign(self) -> Fence:
        """Write a new holder into the file, and return that holder's fence."""
        holder = Holder.new()
        try:
            with open(self.descriptor, "wb", closefd=False) as file:
                file.write(holder.encode())
                file.truncate()
            os.fsync(self.descriptor)  # A network disk would keep it from other machines until the file is closed.
        except OSError as error:
            raise local.unwritable(self.path, error) from None
        return _DiskFence(self.path, holder.token)


_held: set[_LockFile] = set()


def _disown() -> None:
    """Close the locks in a forked child, which would otherwise keep them past its parent's death."""
    while _held:
        os.close(_held.pop().descriptor)


os.register_at_fork(after_in_child=_disown)


@contextmanager
def lock_on_disk(folder: str, path: str) -> Iterator[Fence]:
    """Yield the fence of the lock file at `path`, and afterwards remove it and the folders that were made for it."""
    new_folders = []
    parent = os.path.dirname(os.path.abspath(path))
    while not os.path.lexists(parent):
        new_folders.append(parent)
        parent = os.path.dirname(parent)
    lock = _acquire(folder, path)
    _held.add(lock)
    try:
        yield lock.sign()
    finally:
        if lock in _held:
            _held.remove(lock)
            with suppress(OSError):
                if lock.is_in_place():
                    os.unlink(path)
                for new in new_folders:
                    os.rmdir(new)
            os.close(lock.descriptor)


def _acquire(folder: str, path: str) -> _LockFile:
    while True:
        try:
            lock = _LockFile(path, local.open_with_parents(path, os.O_RDWR | os.O_CREAT))
        except OSError as error:
            raise local.unwritable(folder, error) from None
        try:
            _lock_past_onlookers(lock.descriptor)
        except OSError as error:
            os.close(lock.descriptor)
            if isinstance(error, BlockingIOError):
                raise _holder_of(path).busy(folder, path) from None
            raise RayEvalError(f"cannot lock {path}: {error.strerror}. Choose a folder on another disk.") from None
        if lock.is_in_place():
            return lock
        os.close(lock.descriptor)  # Its last holder removed this file between our opening and locking it.


def _lock_past_onlookers(descriptor: int) -> None:
    """Take the lock, or raise BlockingIOError. Only an onlooker shares a lock, and only for a moment."""
    for _ in range(_WAITS_FOR_ONLOOKERS):
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        time.sleep(_SECONDS_PER_WAIT)
    return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def find_on_disk(path: str) -> FoundLock | None:
    """Return the lock at `path`, or None if it was given up or never taken."""
    try:
        with open(path, "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return FoundLock(Holder.decode(file.read()), is_held=True)
            # A holder signs the file after locking it, and removes it before letting go.
            signature = file.read()
            is_left = signature and _LockFile(path, file.fileno()).is_in_place()
            return FoundLock(Holder.decode(signature), is_held=False) if is_left else None
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise local.unreadable(path, error) from None
