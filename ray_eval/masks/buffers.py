"""Scratch arrays that each thread reuses: a fresh megabyte costs more in page faults than a mask costs to decode."""

import threading
import weakref
from collections import deque

import numpy as np

_FEWEST_RUNS_TO_LEND, _SPARES = 4096, 4
_thread = threading.local()


def buffer(name: str, length: int, dtype: type, *shape: int) -> np.ndarray:
    """Return this thread's array of that name, at least `length` long. It keeps its contents when it grows."""
    old = getattr(_thread, name, None)
    if old is not None and len(old) >= length:
        return old
    new: np.ndarray = np.zeros((length + length // 2, *shape), dtype)
    if old is not None:
        new[: len(old)] = old
    setattr(_thread, name, new)
    return new


def run_buffer(length: int = 1 << 16) -> np.ndarray:
    return buffer("runs", length, np.int32, 4)


def take_runs(count: int) -> np.ndarray:
    """Return the first `count` rows of the run buffer, for the caller to keep.

    A copy of many runs needs fresh pages, and for speckle costs as much as decoding. So the buffer itself is lent,
    and comes back when the last view of it is gone.
    """
    runs = _thread.runs
    if count < _FEWEST_RUNS_TO_LEND:
        return runs[:count].copy()
    spares = vars(_thread).setdefault("spares", deque(maxlen=_SPARES))
    _thread.runs = spares.pop() if spares else None
    lent = np.asarray(memoryview(runs[:count]))  # through a memoryview, so that views of `lent` refer to `lent`
    weakref.finalize(lent, spares.append, runs)
    return lent
