"""The Huffman codes of a deflate block (RFC 1951), as tables to look tokens up in.

A code's part of `codes` holds a table by the next bits, then its symbols in the order of their codes, and then
how many codes there are of each length. Only complete codes are taken, which is all that common encoders write.
"""

import numpy as np

from ray_eval.compiling.native import helper, load_word

_TABLE_BITS, _LONGEST = 9, 15
_SORTED = 1 << _TABLE_BITS
_COUNTS = _SORTED + 288
_STARTS = _COUNTS + _LONGEST + 1
_CODE_SIZE = _STARTS + _LONGEST + 2
# Where each code lies in `codes`, and after them the lengths that they are built from.
LITERALS_AND_LENGTHS, DISTANCES, _LENGTHS = 0, _CODE_SIZE, 2 * _CODE_SIZE
CODES_SIZE = _LENGTHS + 288 + 32 + 138

# An entry, from its lowest byte: the bits that it takes in all; those of its code alone; and in two bytes its meaning.
# That is a literal with LITERAL added, or the base of a length or a distance, to which the bits after the code add.
LITERAL, END_OF_BLOCK, INVALID = 0x7000, 0x7100, 0x7FFF


def _bases(first: int, extra_bits: list[int]) -> list[int]:
    bases = np.cumsum([first, *(1 << bits for bits in extra_bits)]).tolist()
    return [base << 16 | bits for base, bits in zip(bases, extra_bits, strict=False)]


_OF_LITERALS_AND_LENGTHS = np.array(
    [
        *((LITERAL + byte) << 16 for byte in range(256)),
        END_OF_BLOCK << 16,
        *_bases(3, [max(symbol // 4 - 1, 0) for symbol in range(28)]),
        258 << 16,
        *[INVALID << 16] * 2,
    ]
)
_OF_DISTANCES = np.array([*_bases(1, [max(symbol // 2 - 1, 0) for symbol in range(30)]), *[INVALID << 16] * 2])
# The code of the other codes' lengths. Its last three symbols repeat the previous length or a zero.
_OF_LENGTHS = np.array([*(length << 16 for length in range(16)), 16 << 16 | 2, 17 << 16 | 3, 18 << 16 | 7])
_ORDER_OF_LENGTHS = np.array([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15])
_FIXED_LENGTHS = np.repeat([8, 9, 7, 8, 5], [144, 112, 24, 8, 32])
_REVERSED = np.array([int(f"{code:0{_TABLE_BITS}b}"[::-1], 2) for code in range(1 << _TABLE_BITS)], np.uint16)
_FIXED, _DYNAMIC = 1, 2


@helper
def peek(data: np.ndarray, bit: int) -> int:
    """Return at least 57 bits from this one on: more than any token has."""
    return np.int64(load_word(data, bit >> 3) >> np.uint64(bit & 7))


@helper
def entry_of(codes: np.ndarray, code: int, bits: int) -> int:
    """Return the entry of the symbol that `bits` start with."""
    entry = codes[np.uint64(code + (bits & _SORTED - 1))]
    return np.int64(entry) if entry else _long_entry(codes, code, bits)


@helper
def value_of(entry: int, bits: int) -> int:
    """Return the entry's meaning, with the bits after its code added."""
    return (entry >> 16) + ((bits & (1 << (entry & 63)) - 1) >> (entry >> 8 & 63))


@helper
def _long_entry(codes: np.ndarray, code: int, bits: int) -> int:
    rank, skipped = 0, 0
    for length in range(1, _LONGEST + 1):
        rank, count = rank << 1 | bits >> (length - 1) & 1, np.int64(codes[code + _COUNTS + length])
        if rank < count:
            break
        rank, skipped = rank - count, skipped + count
    return np.int64(codes[code + _SORTED + skipped + rank])


@helper
def read_codes(data: np.ndarray, bit: int, end: int, codes: np.ndarray) -> int:
    """Fill `codes` for the block whose type stands at `bit`. Return the bit of its first token, or -1."""
    bits, lengths = peek(data, bit), codes[_LENGTHS:]
    if bits & 3 == _FIXED:
        literals, distances, bit = 288, 32, bit + 2
        for symbol in range(literals + distances):
            lengths[symbol] = _FIXED_LENGTHS[symbol]
    else:
        literals, distances = 257 + (bits >> 2 & 31), 1 + (bits >> 7 & 31)
        if bits & 3 != _DYNAMIC or literals > 286 or distances > 30:
            return -1
        bit = _read_lengths(data, bit + 12, end, literals + distances, codes)
    is_sound = (
        bit >= 0
        and _build(codes, LITERALS_AND_LENGTHS, lengths[:literals], _OF_LITERALS_AND_LENGTHS)
        and _build(codes, DISTANCES, lengths[literals : literals + distances], _OF_DISTANCES)
    )
    return bit if is_sound else -1


@helper
def _read_lengths(data: np.ndarray, bit: int, end: int, wanted: int, codes: np.ndarray) -> int:
    """Read the lengths of both codes, which come in a code of their own. Return the bit after them, or -1."""
    lengths, given = codes[_LENGTHS:], 4 + (peek(data, bit) & 15)
    bits, bit, filled = peek(data, bit + 4), bit + 4 + 3 * given, 0
    for place, symbol in enumerate(_ORDER_OF_LENGTHS):
        lengths[symbol] = bits >> 3 * place & 7 if place < given else 0
    if not _build(codes, DISTANCES, lengths[: len(_OF_LENGTHS)], _OF_LENGTHS):
        return -1
    while filled < wanted and bit < end:
        bits = peek(data, bit)
        entry = entry_of(codes, DISTANCES, bits)
        symbol, bit = entry >> 16, bit + (entry & 63)
        if symbol < 16:
            lengths[filled], filled = symbol, filled + 1
        elif symbol == 16 and not filled:
            return -1
        else:
            repeats = value_of(entry, bits) - symbol + (11 if symbol == 18 else 3)
            lengths[filled : filled + repeats] = lengths[filled - 1] if symbol == 16 else 0
            filled += repeats
    return bit if filled == wanted else -1


@helper
def _build(codes: np.ndarray, code: int, lengths: np.ndarray, meanings: np.ndarray) -> bool:
    """Fill a code's part of `codes`, and return whether the code is complete."""
    table, ordered, counts, starts = (
        codes[code:],
        codes[code + _SORTED :],
        codes[code + _COUNTS :],
        codes[code + _STARTS :],
    )
    counts[: _LONGEST + 1] = 0
    for length in lengths:
        if length:
            counts[length] += 1
    starts[1], room = 0, 1 << _LONGEST
    for length in range(1, _LONGEST + 1):
        starts[length + 1] = starts[length] + counts[length]
        room -= counts[length] << (_LONGEST - length)
    if room:
        return False
    for symbol, length in enumerate(lengths):
        if length:
            ordered[starts[length]] = meanings[symbol] + (length << 8 | length)
            starts[length] += 1
    # The table for one more bit is the one so far twice, with the codes of that length put in. Longer ones stay 0.
    table[0], prefix, first = 0, 0, 0
    for length in range(1, _TABLE_BITS + 1):
        half = table[1 << (length - 1) :]
        for at in range(1 << (length - 1)):
            half[at] = table[at]
        for entry in ordered[first : first + counts[length]]:
            table[_REVERSED[prefix]], prefix = entry, prefix + (1 << (_TABLE_BITS - length))
        first += counts[length]
    return True
