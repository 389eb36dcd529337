"""COCO RLE as it stands in JSON text, read without building any value.

Only the plain spelling is understood: `size` and `counts` in either order and no other key, numbers of digits alone,
and strings of ASCII whose only escape is that of the backslash. All of that is valid JSON, and the rest is left to the
standard library. Each helper takes a position and returns a later one; or FAILED for other text, and for FAILED.
"""

import numpy as np

from ray_eval.compiling.native import helper, kernel, load_word, trailing_zeros
from ray_eval.masks.limits import LONGEST_COUNTS, MAX_SIDE, SPARE_COUNTS

FAILED = -1
# As NumPy's numbers: Numba compiles a helper again for each Python constant that it is called with.
OPEN_LIST, CLOSE_LIST, COMMA = map(np.int64, b"[],")
_QUOTE, _BACKSLASH, _OPEN_OBJECT, _CLOSE_OBJECT, _COLON, _ZERO = map(np.int64, b'"\\{}:0')
_SPACE, _SPACE_BITS = ord(" "), sum(1 << byte for byte in b" \t\n\r")
_SIZE, _COUNTS, _NULL = (np.int64(int.from_bytes(word, "little")) for word in (b'size"', b'counts"', b"null"))
_MOST_DIGITS = 9  # which is enough for the largest frame
_EACH_BYTE = 0x0101010101010101
_TOP_BITS, _ZEROS, _BACKSLASHES, _ONES = (np.uint64(int(byte) * _EACH_BYTE) for byte in (0x80, _ZERO, _BACKSLASH, 1))
# A character of COCO's holds five bits of a number, lowest first, and says if more follow. The last has the sign.
_NO_DIGIT = 32
_DIGITS, _GOES_ON = np.full(256, _NO_DIGIT, np.int64), np.zeros(256, np.int64)
_DIGITS[_ZERO : _ZERO + 64], _GOES_ON[_ZERO + 32 : _ZERO + 64] = [*range(16), *range(-16, 32)], -1
_DIGITS[_BACKSLASH] = _NO_DIGIT  # as JSON writes it twice


@kernel
def find_masks(text: np.ndarray, bounds: np.ndarray, unused: np.ndarray) -> tuple[int, int, int, int]:
    """Return where the list at the text's start ends, its length, and the height and width that all its masks have.

    `bounds` gets where each mask starts and stops. For a null, that is the `size` of another mask if there is one.
    `unused` may be empty: nothing is decoded here.
    """
    at, count, height, width, size_start, size_stop = after(text, 0, OPEN_LIST), 0, 0, 0, 0, 0
    while at >= 0 and count < len(bounds):
        start = _after_spaces(text, at)
        at = after_null(text, start)
        if at < 0:
            at, own_height, own_width, counts, _, size_start = read_mask(text, start, unused, False)
            if height and (own_height != height or own_width != width):
                break
            height, width, size_stop = own_height, own_width, _read_size(text, size_start)[0]
            if counts > min(2 * height * width + SPARE_COUNTS, LONGEST_COUNTS):
                break
        bounds[count, 0], bounds[count, 1], count = start, at, count + 1
        end = after(text, at, CLOSE_LIST)
        if end >= 0:
            for mask in range(count if height else 0):
                if text[bounds[mask, 0]] != _OPEN_OBJECT:
                    bounds[mask, 0], bounds[mask, 1] = size_start, size_stop
            return end, count, height, width
        at = after(text, at, COMMA)
    return FAILED, 0, 0, 0


@helper
def read_mask(text: np.ndarray, at: int, numbers: np.ndarray, fills: bool) -> tuple[int, int, int, int, bool, int]:
    """Return a mask's end, height and width, how many counts it has, if those are a string, and where its `size` is.

    With `fills`, the counts go into `numbers`, which has room for one per byte. Without, a string's characters count.
    """
    at, height, width, count, is_string, size_start = after(text, at, _OPEN_OBJECT), 0, 0, -1, False, FAILED
    for closer in (COMMA, _CLOSE_OBJECT):
        key = after(text, at, _QUOTE)
        if _spells(text, key, _COUNTS):
            value = after(text, key + 7, _COLON)
            at = after(text, value, _QUOTE)
            is_string = at >= 0
            if is_string:
                at, count = _read_string(text, at, numbers) if fills else _skip_string(text, at)
                at = at + 1 if _byte(text, at) == _QUOTE else FAILED
            else:
                at, count = _read_list(text, value, numbers, fills)
        else:
            size_start = key - 1
            at, height, width = _read_size(text, size_start)
        at = after(text, at, closer)
    return at if height and count >= 0 else FAILED, height, width, count, is_string, size_start


@helper
def _read_size(text: np.ndarray, at: int) -> tuple[int, int, int]:
    """Return the end of the key `size` and its value, the height and the width."""
    at = after(text, at, _QUOTE)
    at = after(text, after(text, at + 5, _COLON), OPEN_LIST) if _spells(text, at, _SIZE) else FAILED
    at, height = _read_number(text, at)
    at, width = _read_number(text, after(text, at, COMMA))
    is_allowed = 0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE
    return after(text, at, CLOSE_LIST) if is_allowed else FAILED, height, width


@helper
def _read_string(text: np.ndarray, at: int, numbers: np.ndarray) -> tuple[int, int]:
    """Fill `numbers` from COCO's characters, as far as those go. Return where that is, and how many numbers there are.

    Each character's number so far is stored, as a branch on whether it is the last would often be mispredicted.
    """
    count, value, shift, shifts = 0, 0, 0, 0
    while at < len(text):
        byte = text[np.uint64(at)]
        digit, goes_on = _DIGITS[byte], _GOES_ON[byte]
        if digit == _NO_DIGIT:
            if byte != _BACKSLASH:
                break
            at, digit = at + 1, _BACKSLASH - _ZERO & 31
        value += digit << (shift & 63)
        numbers[np.uint64(count)], shifts = value, shifts | shift
        at, count, value, shift = at + 1, count + 1 + goes_on, value & goes_on, (shift + 5) & goes_on
    return FAILED if shift or shifts >= 32 else at, count


@helper
def _skip_string(text: np.ndarray, start: int) -> tuple[int, int]:
    """Return where the first character stands that is below "0" or no ASCII, and how many come before it."""
    at = start
    while at + 8 <= len(text):
        # A byte that borrows disturbs only those after it, so the first mark is always a true one.
        word = load_word(text, at)
        marks = (word | (word - _ZEROS) | ((word ^ _BACKSLASHES) - _ONES)) & _TOP_BITS
        if not marks:
            at += 8
            continue
        at += trailing_zeros(marks) >> 3
        if text[at] != _BACKSLASH or _byte(text, at + 1) != _BACKSLASH:
            return at, at - start
        at += 2
    while _ZERO <= _byte(text, at) < 128 and (text[at] != _BACKSLASH or _byte(text, at + 1) == _BACKSLASH):
        at += 2 if text[at] == _BACKSLASH else 1
    return at, at - start


@helper
def _read_list(text: np.ndarray, at: int, numbers: np.ndarray, fills: bool) -> tuple[int, int]:
    at, count = after(text, at, OPEN_LIST), 0
    while True:
        at, number = _read_number(text, at)
        if at < 0:
            return FAILED, 0
        if fills:
            numbers[np.uint64(count)] = number
        at, count = _after_spaces(text, at), count + 1
        if _byte(text, at) != COMMA:
            return after(text, at, CLOSE_LIST), count
        at += 1


@helper
def _read_number(text: np.ndarray, at: int) -> tuple[int, int]:
    start = at = _after_spaces(text, at)
    number = 0
    while _ZERO <= _byte(text, at) <= _ZERO + 9:
        number, at = 10 * number + _byte(text, at) - _ZERO, at + 1
    is_plain = at == start + 1 or (start < at <= start + _MOST_DIGITS and _byte(text, start) != _ZERO)
    return at if is_plain else FAILED, number


@helper
def after(text: np.ndarray, at: int, wanted: int) -> int:
    """Return the position after a character, which spaces may precede."""
    at = _after_spaces(text, at)
    return at + 1 if _byte(text, at) == wanted else FAILED


@helper
def after_null(text: np.ndarray, at: int) -> int:
    at = _after_spaces(text, at)
    return at + 4 if _spells(text, at, _NULL) else FAILED


@helper
def _after_spaces(text: np.ndarray, at: int) -> int:
    while _byte(text, at) <= _SPACE and _SPACE_BITS >> _byte(text, at) & 1:
        at += 1
    return at


@helper
def _spells(text: np.ndarray, at: int, word: int) -> bool:
    """Return whether the bytes of a little-endian number stand at a position."""
    while word and _byte(text, at) == word & 255:
        at, word = at + 1, word >> 8
    return not word


@helper
def _byte(text: np.ndarray, at: int) -> int:
    """Return the byte at a position, or 0 outside the text."""
    return np.int64(text[np.uint64(at)]) if np.uint64(at) < np.uint64(len(text)) else 0
