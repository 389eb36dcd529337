"""A deflate stream to steps, the places where its bytes change value (see steps.py), without writing those bytes.

A mask's stream is a few thousand tokens for some 400,000 bytes, and a match copies only the few steps that it covers.
Whatever is unusual or wrong is declined, and left to libdeflate to decode or to name.
"""

import numpy as np

from ray_eval.compiling.native import LANES, helper, lanes_below, popcount, trailing_zeros
from ray_eval.masks.kernels.huffman import (
    DISTANCES,
    END_OF_BLOCK,
    INVALID,
    LITERAL,
    LITERALS_AND_LENGTHS,
    entry_of,
    peek,
    read_codes,
    value_of,
)
from ray_eval.masks.kernels.steps import NO_STEPS, add_step, byte_of, position_of

_RECIPROCALS = np.array([0, *(-(-(1 << 16) // bits) for bits in range(1, 64))])  # a division takes as long as a token


@helper
def inflate_steps(
    data: np.ndarray, begin: int, end: int, size: int, codes: np.ndarray, steps: np.ndarray
) -> tuple[int, int]:
    """Fill `steps` from the `size` bytes that data[begin:end] inflates to. Return their count, and the stream's end.

    `codes` is scratch space. Reads reach up to 32 bytes past `end`.
    """
    steps[:LANES] = 0  # so that a search backwards ends
    bit, last_bit, room = 8 * begin, 8 * end, len(steps) - 2
    count, position, byte, is_last = np.int64(LANES), 0, 0, 0
    while not is_last:
        is_last = peek(data, bit) & 1
        bit = read_codes(data, bit + 1, last_bit, codes)
        while True:
            if not (0 <= bit < last_bit and position <= size and count < room):
                return NO_STEPS, 0
            bits = peek(data, bit)
            first = entry_of(codes, LITERALS_AND_LENGTHS, bits)
            if first >> 16 >= END_OF_BLOCK:
                break
            if first >> 16 >= LITERAL:
                count = add_step(steps, count, position, first >> 16 & 255, byte)
                bit, position, byte = bit + (first & 63), position + 1, first >> 16 & 255
                continue
            second = entry_of(codes, DISTANCES, bits >> (first & 63))
            length, distance = value_of(first, bits), value_of(second, bits >> (first & 63))
            if distance > position or second >> 16 == INVALID:
                return NO_STEPS, 0
            token_bits, repeats = (first & 63) + (second & 63), 1
            if position - distance >= position_of(steps, count - 1):  # the last step only grows longer
                repeats = _repeats(bits, token_bits)
            else:
                count = _copy_steps(steps, count, position, length, distance, byte)
                byte = byte_of(steps, count - 1)
            bit, position = bit + repeats * token_bits, position + repeats * length
        bit += first & 63
        if first >> 16 != END_OF_BLOCK or bit > last_bit:
            return NO_STEPS, 0
    steps[count] = size << 8
    return count if position == size else NO_STEPS, (bit + 7) >> 3


@helper
def _repeats(bits: int, token_bits: int) -> int:
    """Return how often in a row `bits` hold the token that they start with. Empty rows are one token many times."""
    same = trailing_zeros(np.uint64(bits ^ bits >> token_bits | 1 << (57 - token_bits)))
    return 1 + (same * _RECIPROCALS[np.uint64(token_bits)] >> 16)


@helper
def _copy_steps(steps: np.ndarray, count: int, position: int, length: int, distance: int, byte: int) -> int:
    """Append the steps of a match as far as they fit, and return the new count. `byte` is that of the last step."""
    source, at = position - distance, count - LANES
    while position_of(steps, at) > source:
        at -= LANES
    at += popcount(lanes_below(steps, at, (source + 1) << 8))
    count = add_step(steps, count, position, byte_of(steps, at - 1), byte)
    while at < count < len(steps) - 2 and position_of(steps, at) < source + length:
        steps[np.uint64(count)] = steps[np.uint64(at)] + (distance << 8)
        at, count = at + 1, count + 1
    return count
