"""COCO RLE to masks. Between the JSON file and the workers, each mask travels as a small record of bytes.

A record is a head and the counts; or the mask's own text, where `kernels/rle_json.py` has found that to be plain.
"""

import itertools
import re
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from ray_eval.masks.buffers import buffer, run_buffer, take_runs
from ray_eval.masks.decoded import INDICES, Decoded
from ray_eval.masks.limits import LONGEST_COUNTS, MAX_SIDE, SPARE_COUNTS
from ray_eval.masks.runs import NO_RUNS, Masks
from ray_eval.problems import Problem

SUFFIX = ".rle"
_HEAD = struct.Struct("<cxxxHH")
_STRING, _LIST, _EMPTY, _INVALID = b"s", b"l", b"0", b"!"
_TEXT_STARTS = b"{", b'"', b"null"  # a mask; the `size` that stands for a null; and a null of unknown size
_SIZE_IN_TEXT = re.compile(rb'"size"\s*:\s*\[\s*(\d{1,5})\s*,\s*(\d{1,5})')
_BEFORE_COUNTS = re.compile(rb'"counts"\s*:\s*(["[])')


def record(rle: Any, size_if_null: Sequence[int] = (0, 0)) -> bytes:
    """Return a parsed JSON value as a record. A fault in it is kept, and reported if the mask is ever needed."""
    if rle is None:
        return _HEAD.pack(_EMPTY, *size_if_null)
    try:
        size, counts = size_of(rle), rle["counts"]
        longest = min(2 * size[0] * size[1] + SPARE_COUNTS, LONGEST_COUNTS)
        if isinstance(counts, str | list) and len(counts) > longest:
            raise ValueError(f"`counts` is {len(counts)} long, above the limit of {longest} for {size[1]} x {size[0]}")
        if isinstance(counts, str):
            return _HEAD.pack(_STRING, *size) + counts.encode(errors="surrogatepass")
        if isinstance(counts, list) and all(type(length) is int and abs(length) < 1 << 62 for length in counts):
            return _HEAD.pack(_LIST, *size) + np.array(counts, "<i8").tobytes()
        raise ValueError("`counts` is neither a string nor a list of whole numbers")
    except ValueError as error:
        return _HEAD.pack(_INVALID, 0, 0) + str(error).encode()


def numbered_name(position: int) -> str:
    """Return the name of a mask that is known by its position in a list."""
    return f"{position:06}{SUFFIX}"


def size_of(rle: Any) -> tuple[int, int]:
    """Return the height and width of a parsed RLE, or raise ValueError with what is wrong with it."""
    if not isinstance(rle, dict):
        raise ValueError("it is not an object with `size` and `counts`")
    for key in ("size", "counts"):
        if key not in rle:
            raise ValueError(f"the key `{key}` is missing")
    match rle["size"]:
        case [height, width] if type(height) is type(width) is int and min(height, width) > 0:
            if max(height, width) > MAX_SIDE:
                raise ValueError(f"it claims {width} x {height} pixels, above the limit of {MAX_SIDE} a side")
            return height, width
    raise ValueError("`size` is not [height, width]")


def is_record(file: bytes) -> bool:
    return file.startswith(_TEXT_STARTS) or (file[:1] in (_STRING, _LIST, _EMPTY, _INVALID) and file[1:4] == bytes(3))


def claimed_size(file: bytes) -> tuple[int, int]:
    """Return the height and width that a record states, unverified."""
    if file.startswith(_TEXT_STARTS):
        stated = _SIZE_IN_TEXT.search(file)
        return (int(stated[1]), int(stated[2])) if stated else (0, 0)
    return _HEAD.unpack_from(file)[1:] if len(file) >= _HEAD.size else (0, 0)


def decode_records(records: Sequence[bytes]) -> Decoded:
    masks, faults = _sound_strings(records), dict[int, Problem]()
    if masks is None:
        masks, faults = _one_by_one(records)
    return Decoded(masks, np.full(len(records), INDICES), np.ones(len(records), np.int64), faults)


def _sound_strings(records: Sequence[bytes]) -> Masks | None:
    """Return the masks from one compiled call, if all records hold strings and none has a fault."""
    from ray_eval.masks.kernels.rle import NO_ROOM, decode_strings

    if not records or not all(file[:1] == _STRING and len(file) >= _HEAD.size for file in records):
        return None
    sizes = np.array([_HEAD.unpack_from(file)[1:] for file in records], np.int64)
    strings = [file[_HEAD.size :] for file in records]
    text, offsets = np.frombuffer(b"".join(strings), np.uint8), np.array([0, *itertools.accumulate(map(len, strings))])
    scratch = buffer("lengths", max(map(len, strings)), np.int64), _plane(*sizes.max(0).tolist())
    runs, starts = run_buffer(), np.zeros(len(records) + 1, np.int64)
    while (count := decode_strings(text, offsets, sizes, *scratch, runs, starts)) == NO_ROOM:
        runs = run_buffer(2 * len(runs))
    return Masks(take_runs(count), starts, sizes) if count >= 0 else None


def _one_by_one(records: Sequence[bytes]) -> tuple[Masks, dict[int, Problem]]:
    runs, sizes, faults = [], [], {}
    for index, file in enumerate(records):
        try:
            found, size = _decode(file)
        except ValueError as error:
            advice = "Encode these masks again, for example with pycocotools."
            found, size, faults[index] = NO_RUNS, (0, 0), Problem("unreadable COCO RLE", str(error), advice)
        runs.append(found)
        sizes.append(size)
    return Masks.of(runs, sizes), faults


def _decode(file: bytes) -> tuple[np.ndarray, tuple[int, int]]:
    from ray_eval.masks.kernels.rle import parse_counts

    if file.startswith(_TEXT_STARTS):
        file = _with_head(file)
    form, height, width = _HEAD.unpack_from(file.ljust(_HEAD.size))
    if form == _EMPTY:
        return NO_RUNS, (height, width)
    if form == _LIST:
        lengths = np.frombuffer(file, "<i8", offset=_HEAD.size).copy()
    elif form == _STRING:
        lengths = buffer("lengths", len(file), np.int64)
        count = parse_counts(np.frombuffer(file, np.uint8, offset=_HEAD.size), lengths)
        if count < 0:
            raise ValueError("`counts` is not a valid RLE string")
        lengths = lengths[:count]
    else:
        raise ValueError(file[_HEAD.size :].decode(errors="replace"))
    return rows_of(lengths, height, width), (height, width)


def _with_head(text: bytes) -> bytes:
    """Return a mask's plain text as a record of the other kind."""
    size, opening = claimed_size(text), _BEFORE_COUNTS.search(text)
    if opening is None:
        return _HEAD.pack(_EMPTY, *size)
    if opening[1] == b'"':
        escaped = text[opening.end() : text.index(b'"', opening.end())]
        return _HEAD.pack(_STRING, *size) + escaped.replace(b"\\\\", b"\\")
    numbers = text[opening.end() : text.index(b"]", opening.end())]
    return _HEAD.pack(_LIST, *size) + np.fromstring(numbers, "<i8", sep=",").tobytes()


def _plane(height: int, width: int) -> np.ndarray:
    return buffer("plane", (height + 1) * (width // 64 + 1), np.uint64)


def rows_of(lengths: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return the runs along rows of a mask whose runs down the columns have these lengths."""
    from ray_eval.masks.kernels.rle import NO_ROOM, transpose

    plane, runs = _plane(height, width), run_buffer()
    while (count := transpose(lengths, height, width, plane, runs)) == NO_ROOM:
        runs = run_buffer(2 * len(runs))
    if count < 0:
        if (lengths < 0).any():
            raise ValueError("a run has a negative length")
        raise ValueError(f"its runs add up to {sum(lengths.tolist())}, not to {width} x {height} = {height * width}")
    return runs[:count].copy()
