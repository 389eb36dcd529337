"""How much this process has read from disks and stores, and how many requests it has sent to stores."""

import os
import threading
from typing import NamedTuple


class Traffic(NamedTuple):
    bytes_read: int = 0
    requests: int = 0


_so_far, _adding = Traffic(), threading.Lock()


def count(bytes_read: int = 0, requests: int = 0) -> None:
    global _so_far
    with _adding:
        _so_far = Traffic(_so_far.bytes_read + bytes_read, _so_far.requests + requests)


def so_far() -> Traffic:
    return _so_far


def _renew_lock() -> None:
    """In a forked child, the thread that may have held the lock is gone."""
    global _adding
    _adding = threading.Lock()


os.register_at_fork(after_in_child=_renew_lock)
