"""COCO RLE, which runs down columns, to runs along rows."""

import numpy as np

from ray_eval.compiling.native import helper, kernel, trailing_zeros
from ray_eval.masks.kernels.rows import ONE, add_run

NO_ROOM, INVALID = -1, -2


@kernel
def decode_strings(
    text: np.ndarray,
    offsets: np.ndarray,
    sizes: np.ndarray,
    lengths: np.ndarray,
    plane: np.ndarray,
    runs: np.ndarray,
    starts: np.ndarray,
) -> int:
    """Fill `runs` and `starts` for a batch of strings. Return the number of runs, NO_ROOM or INVALID."""
    for mask in range(len(sizes)):
        count = parse_counts(text[offsets[mask] : offsets[mask + 1]], lengths)
        if count < 0:
            return INVALID
        count = transpose(lengths[:count], sizes[mask, 0], sizes[mask, 1], plane, runs[starts[mask] :])
        if count < 0:
            return count
        starts[mask + 1] = starts[mask] + count
    return starts[len(sizes)]


@kernel
def parse_counts(text: np.ndarray, lengths: np.ndarray) -> int:
    """Fill `lengths` from COCO's string form. Return how many there are, or -1 if it is not such a string."""
    count, value, shift = 0, 0, 0
    for character in text:
        code = int(np.int64(character)) - 48
        if code < 0 or code > 63 or shift > 40:
            return -1
        value |= (code & 31) << shift
        shift += 5
        if not code & 32:
            value -= (code & 16) >> 4 << shift
            lengths[count] = value + (lengths[count - 2] if count > 2 else 0)
            count, value, shift = count + 1, 0, 0
    return -1 if shift else count


@kernel
def transpose(lengths: np.ndarray, height: int, width: int, plane: np.ndarray, runs: np.ndarray) -> int:
    """Fill `runs` and return their number; or NO_ROOM, or INVALID if the lengths do not add up to the size.

    `plane` has room for height + 1 rows of width + 1 bits.
    """
    total = 0
    for length in lengths:
        total += length
        if length < 0 or length > height * width or total > height * width:
            return INVALID
    if total != height * width:
        return INVALID
    if len(lengths) < 2:
        return 0
    first_word = lengths[0] // height >> 6
    words = ((total - (lengths[-1] if len(lengths) & 1 else 0)) // height >> 6) + 1 - first_word
    plane[: (height + 1) * words] = 0
    top, bottom = _mark_ends(lengths, height, plane, first_word, words)
    count = 0
    for y in range(top, bottom):
        if count + width + 1 > len(runs):
            return NO_ROOM
        start, inside, carry = 0, 0, np.uint64(0)
        for word in range(words):
            bits = plane[y * words + word]
            plane[(y + 1) * words + word] ^= bits
            edges, carry = bits ^ (bits << ONE | carry), bits >> np.uint64(63)
            while edges:
                x = (first_word + word) * 64 + trailing_zeros(edges)
                edges &= edges - ONE
                count = add_run(runs, count, y, start, x, inside)
                start, inside = x, 1 - inside
        count = add_run(runs, count, y, start, (first_word + words) * 64, inside)
    return count


@helper
def _mark_ends(lengths: np.ndarray, height: int, plane: np.ndarray, first_word: int, words: int) -> tuple[int, int]:
    """Flip a bit where each column's runs start and stop, for XOR down the rows to fill. Return the rows' span."""
    top, bottom, at = height, 0, 0
    for index in range(len(lengths)):
        stop = at + lengths[index]
        while index & 1 and at < stop:
            x = at // height
            y = at - x * height
            end = min(height, y + stop - at)
            word, bit = (x >> 6) - first_word, ONE << np.uint64(x & 63)
            plane[y * words + word] ^= bit
            plane[end * words + word] ^= bit
            top, bottom, at = min(top, y), max(bottom, end), at + end - y
        at = stop
    return top, bottom
