"""The masks of a converted input, as small records of bytes: COCO RLE, a PNG file, or the runs of an array."""

import struct
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from ray_eval.masks import png, rle
from ray_eval.masks.decoded import LEVELS, Decoded
from ray_eval.masks.runs import NO_RUNS, Masks
from ray_eval.problems import Problem

# A record's first byte. Any other is one of RLE's.
_PNG, _ARRAY, _BAD_ARRAY = b"p", b"a", b"x"
_ARRAY_HEAD = struct.Struct("<cxHHH")  # the form, the full scale, the height and the width


def of_png(file: bytes) -> bytes:
    return _PNG + file


def of_array(frame: Decoded) -> bytes:
    """Return the record of an array's one decoded frame."""
    head = _ARRAY_HEAD.pack(_ARRAY, int(frame.full_scale[0]), *frame.masks.sizes[0].tolist())
    return head + frame.masks[0].astype("<u2").tobytes()


def of_bad_array(cause: str) -> bytes:
    """Return a record whose fault is reported if its mask is ever needed."""
    return _BAD_ARRAY + cause.encode(errors="replace")


def form_of(record: bytes) -> str | None:
    """Return the record's format in words; None if it is no record."""
    if record[:1] == _PNG:
        return png.form_of(record[1:])
    return "NumPy array" if record[:1] in (_ARRAY, _BAD_ARRAY) else "COCO RLE" if rle.is_record(record) else None


def claimed_size(record: bytes) -> tuple[int, int]:
    """Return the height and width that a record states, unverified; 0 x 0 if it is no record."""
    if rle.is_record(record):
        return rle.claimed_size(record)
    if record[:1] == _ARRAY and len(record) >= _ARRAY_HEAD.size:
        return _ARRAY_HEAD.unpack_from(record)[2:]
    return png.claimed_size(record[1:32]) if record[:1] == _PNG else (0, 0)


def decode(records: Sequence[bytes]) -> Decoded:
    """Return the masks in order. The records may be of several forms."""
    positions = defaultdict(list)
    for at, record in enumerate(records):
        positions[_DECODERS.get(record[:1], rle.decode_records)].append(at)
    if len(positions) <= 1:
        return next(iter(positions), rle.decode_records)(records)
    runs, sizes, faults = [NO_RUNS] * len(records), np.zeros((len(records), 2), np.int64), dict[int, Problem]()
    kinds, full_scale = np.zeros((2, len(records)), np.int64)
    for decoder, some in positions.items():
        decoded = decoder([records[at] for at in some])
        sizes[some], kinds[some], full_scale[some] = decoded.masks.sizes, decoded.kinds, decoded.full_scale
        faults |= {some[place]: fault for place, fault in decoded.faults.items()}
        for place, at in enumerate(some):
            runs[at] = decoded.masks[place]
    return Decoded(Masks.of(runs, sizes), kinds, full_scale, faults)


def _decode_pngs(records: Sequence[bytes]) -> Decoded:
    return png.decode_pngs([record[1:] for record in records])


def _decode_arrays(records: Sequence[bytes]) -> Decoded:
    runs, heads, faults = [NO_RUNS] * len(records), np.zeros((len(records), 3), np.int64), {}
    for at, record in enumerate(records):
        if record[:1] == _BAD_ARRAY:
            faults[at] = Problem("unreadable arrays", record[1:].decode())
        else:
            heads[at] = _ARRAY_HEAD.unpack_from(record)[1:]
            runs[at] = np.frombuffer(record, "<u2", offset=_ARRAY_HEAD.size).reshape(-1, 4).astype(np.int32)
    return Decoded(Masks.of(runs, heads[:, 1:]), np.full(len(records), LEVELS), heads[:, 0], faults)


_DECODERS: dict[bytes, Callable[[Sequence[bytes]], Decoded]] = {
    _PNG: _decode_pngs,
    _ARRAY: _decode_arrays,
    _BAD_ARRAY: _decode_arrays,
}
