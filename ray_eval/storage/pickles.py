"""Pickles of plain data, read without running anything in them."""

import contextlib
import gc
import io
import pickle
from collections.abc import Iterator
from typing import Any, BinaryIO, NoReturn

import numpy as np

from ray_eval.errors import InputError

LARGEST = 128 << 20


class _NamesCode(Exception):
    pass


class _PlainUnpickler(pickle.Unpickler):
    """All that a pickle can call, it must first get from `find_class`."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise _NamesCode(f"{module}.{name}")


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """For as long as a large pickle's value is held. Searching it for cycles again and again doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def plain_value(file: BinaryIO, where: str) -> Any:
    """Return the numbers, strings, lists and dicts that the file holds. Python 2's byte strings become text.

    A list may hold itself, so read the fields that are wanted, and never walk or print the whole.
    """
    from ray_eval.storage.pickle_kernel import INSTRUCTIONS, first_excess

    data = file.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise InputError(f"{where} is larger than {LARGEST >> 20} MB, the limit for a pickle. Check --truth.")
    try:
        if (at := first_excess(np.frombuffer(data, np.uint8), INSTRUCTIONS)) >= 0:
            raise ValueError(f"byte {at} is no plain data, or claims more than the file holds")
        # Without a buffer to peek into, the unpickler makes a call for every instruction.
        return _PlainUnpickler(io.BufferedReader(io.BytesIO(data), 1 << 20), encoding="utf-8", errors="replace").load()
    except _NamesCode as name:
        raise InputError(
            f"{where} names the class or function {str(name)!r:.80}, and a pickle that could run code is never loaded. "
            "Use the file of the original download, which holds plain lists and dicts."
        ) from None
    except MemoryError:
        raise
    except Exception as error:  # the unpickler raises many kinds for bad bytes
        raise InputError(f"{where} is cut short, or no pickle: {error!s:.80}. Download it again.") from None
