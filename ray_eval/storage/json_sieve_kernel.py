"""A pass through JSON text that follows only its brackets and strings, and empties the objects that are not wanted."""

import numpy as np

from ray_eval.compiling.native import helper, kernel

SLOTS = 1 << 22
_QUOTE, _BACKSLASH, _COLON, _COMMA, _SPACE = b'"\\:, '
_OPEN, _CLOSE = b"{}"  # a square bracket is the same but for the bit of 32


@kernel
def slot_of(data: np.ndarray, start: int, stop: int) -> int:
    """Return a hash of these bytes; or 0 if they hold an escape, and so could spell anything."""
    slot = 0
    for at in range(start, stop):
        if data[at] == _BACKSLASH:
            return 0
        slot = (slot * 131 + data[at]) % SLOTS
    return slot


@kernel
def sift(data: np.ndarray, depth: int, key: np.ndarray, wanted: np.ndarray, out: np.ndarray) -> int:
    """Copy the text to `out`, and return the copy's length.

    It lacks the inside of each object at this depth that has the key, with no value whose slot is `wanted`.
    """
    length, copied = 0, 0
    level, opened, has_key, is_wanted, at = 0, 0, False, False, 0
    while at < len(data):
        byte, at = data[np.uint64(at)], at + 1
        if _QUOTE < byte <= _COLON:  # nearly all are numbers and their commas
            continue
        if byte == _QUOTE:
            start, at = at - 1, _string_end(data, at)
            value = _value_start(data, at) if level == depth and _is_at(data, start, key) else 0
            if value:
                has_key = True
                is_wanted |= wanted[slot_of(data, value, _value_end(data, value))]
        elif byte | 32 == _OPEN:
            level += 1
            if level == depth:
                opened, has_key, is_wanted = at, False, False
        elif byte | 32 == _CLOSE:
            if level == depth and has_key and not is_wanted:
                length, copied = _append(data[copied:opened], out, length), at - 1
            level -= 1
    return _append(data[copied:], out, length)


@helper
def _append(piece: np.ndarray, out: np.ndarray, length: int) -> int:
    for at in range(len(piece)):
        out[length + at] = piece[at]
    return length + len(piece)


@helper
def _string_end(data: np.ndarray, at: int) -> int:
    """Return the position after the next quotation mark that is not escaped."""
    while at < len(data) and data[at] != _QUOTE:
        at += 2 if data[at] == _BACKSLASH else 1
    return min(at + 1, len(data))


@helper
def _is_at(data: np.ndarray, start: int, key: np.ndarray) -> bool:
    same = 0
    while same < len(key) and start + same < len(data) and data[start + same] == key[same]:
        same += 1
    return same == len(key)


@helper
def _value_start(data: np.ndarray, at: int) -> int:
    """Return where the value stands if a colon follows, and otherwise 0."""
    has_colon = False
    while at < len(data) and (data[at] <= _SPACE or data[at] == _COLON):
        has_colon, at = has_colon or data[at] == _COLON, at + 1
    return at if has_colon and at < len(data) else 0


@helper
def _value_end(data: np.ndarray, at: int) -> int:
    if data[at] == _QUOTE:
        return _string_end(data, at + 1)
    while at < len(data) and data[at] > _SPACE and data[at] != _COMMA and data[at] != _CLOSE:
        at += 1
    return at
