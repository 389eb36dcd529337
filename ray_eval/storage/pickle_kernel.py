"""A walk through a pickle's instructions. The unpickler sets aside whatever memory they claim before it looks."""

import numpy as np

from ray_eval.compiling.native import kernel

# The kinds of instruction. A number that follows one is a line of digits, or has the bytes that the table gives.
PLAIN, LINE, COUNTED, FRAME, MEMO, MEMO_LINE, LAST, REFUSED = range(8)


def _instructions() -> np.ndarray:
    """Return each opcode's kind, and the bytes of its argument."""
    table = np.zeros((256, 2), np.int64)
    for opcodes, kind, size in (
        (b"Khq\x80", PLAIN, 1),
        (b"M", PLAIN, 2),
        (b"Jj", PLAIN, 4),
        (b"G", PLAIN, 8),
        (b"FILPSVg", LINE, 0),
        (b"CU\x8a\x8c", COUNTED, 1),
        (b"BTX", COUNTED, 4),
        (b"\x8d\x8e\x96", COUNTED, 8),
        (b"\x95", FRAME, 8),
        (b"r", MEMO, 4),
        (b"p", MEMO_LINE, 0),
        (b".ci", LAST, 0),  # the end; or a name, at which the unpickler stops
        (b"\x8b", REFUSED, 0),  # a number of over 600 digits
        (b"\x82\x83\x84", REFUSED, 0),  # a registered function, which may be had without `find_class`
    ):
        table[list(opcodes)] = kind, size
    return table


INSTRUCTIONS = _instructions()


@kernel
def first_excess(data: np.ndarray, instructions: np.ndarray) -> int:
    """Return where the first instruction stands that is refused or claims more than the file holds, or else -1."""
    at = 0
    while at < len(data):
        start, kind, size = at, instructions[data[at], 0], instructions[data[at], 1]
        at, number = at + 1 + size, 0
        if kind == LAST:
            break
        if kind == REFUSED or at > len(data):
            return start
        for byte in range(size if kind != PLAIN else 0):
            number = min(number << 8 | data[at - 1 - byte], len(data))
        if kind in (LINE, MEMO_LINE):
            while at < len(data) and data[at] != ord("\n"):
                if kind == MEMO_LINE and ord("0") <= data[at] <= ord("9"):
                    number = min(10 * number + int(np.int64(data[at])) - ord("0"), len(data))
                at += 1
            at += 1
        if number > (len(data) - at if kind in (COUNTED, FRAME) else at):
            return start
        at += number if kind == COUNTED else 0
    return -1
