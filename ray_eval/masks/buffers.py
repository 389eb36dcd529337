"""Scratch arrays that each thread reuses: a fresh megabyte costs more in page faults than a mask costs to decode."""

import threading

import numpy as np

_thread = threading.local()


def buffer(name: str, length: int, dtype: type, *shape: int) -> np.ndarray:
    """This thread's array of that name, at least `length` long. It keeps its contents when it grows."""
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
