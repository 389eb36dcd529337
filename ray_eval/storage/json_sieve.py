"""Large JSON files of which few entries are wanted. Parsing the others would take most of a run's time."""

import contextlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from ray_eval.errors import InputError
from ray_eval.storage import text


def sifted(data: bytes, where: str, depth: int, key: str, wanted: Iterable[int | str]) -> Any:
    """Return the file's value, in which most objects at this depth whose `key` is not among the `wanted` are empty.

    The top level has the depth 1. What is emptied is not checked.
    """
    from ray_eval.storage.json_sieve_kernel import SLOTS, sift, slot_of

    slots = np.zeros(SLOTS, bool)
    slots[0] = True
    for spelt in map(_spelt, wanted):
        slots[slot_of(spelt, 0, len(spelt))] = True
    kept = np.empty(len(data), np.uint8)
    length = sift(np.frombuffer(data, np.uint8), depth, _spelt(key), slots, kept)
    with contextlib.suppress(InputError):
        return text.json_value(kept[:length].tobytes(), where)
    return text.json_value(data, where)  # so that the message has the fault's place in the file


def _spelt(value: int | str) -> np.ndarray:
    return np.frombuffer(json.dumps(value, ensure_ascii=False).encode(errors="replace"), np.uint8)
