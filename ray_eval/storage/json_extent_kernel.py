"""Finding where a JSON value ends, and how much it holds, without building it."""

import numpy as np

from ray_eval.compiling.native import kernel

# The places in `tally`. COMPOUNDS are strings, lists and objects, each of which takes far more memory than a number.
DEPTH, IN_STRING, ESCAPED, COMMAS, COMPOUNDS = range(5)
TALLY_LENGTH = 5
_QUOTE, _BACKSLASH, _COMMA = b'"\\,'
_OPEN, _CLOSE = b"{}"  # a square bracket is the same but for the bit of 32


@kernel
def reaches_end(piece: np.ndarray, tally: np.ndarray) -> bool:
    """Add the next piece of a value's text to `tally`, and return whether the value ends in it."""
    depth, in_string, escaped = tally[DEPTH], tally[IN_STRING], tally[ESCAPED]
    commas, compounds, has_ended = tally[COMMAS], tally[COMPOUNDS], False
    for byte in piece:
        if escaped:
            escaped = 0
        elif in_string:
            escaped, in_string = int(byte == _BACKSLASH), int(byte != _QUOTE)
            has_ended = not in_string and not depth
        elif byte == _COMMA:
            commas, has_ended = commas + 1, not depth
        elif byte == _QUOTE:
            in_string, compounds = 1, compounds + 1
        elif byte | 32 == _OPEN:
            depth, compounds = depth + 1, compounds + 1
        elif byte | 32 == _CLOSE:
            depth, has_ended = depth - 1, depth <= 1
        if has_ended:
            break
    tally[DEPTH], tally[IN_STRING], tally[ESCAPED] = depth, in_string, escaped
    tally[COMMAS], tally[COMPOUNDS] = commas, compounds
    return has_ended
