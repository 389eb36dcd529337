"""Numbers and JSON as text inside the page. assets/unpack.js reads them."""

import base64
import gzip

import numpy as np

_UNIT, _UNDEFINED = 10_000, 65_535  # of a fraction that is kept in two bytes


def numbers(values: np.ndarray, kind: str) -> str:
    """Return them after the name of their kind: u1, u4, f4, f8; or u2, for fractions to four decimals."""
    if kind == "u2":
        values = np.nan_to_num(np.rint(values * _UNIT), nan=_UNDEFINED)
    return f"{kind}:{base64.b64encode(values.astype(f'<{kind}').tobytes()).decode()}"


def compressed(json_text: str) -> str:
    """A name that is not valid Unicode gets the escapes that JSON would give it."""
    return base64.b64encode(gzip.compress(json_text.encode(errors="backslashreplace"), 6, mtime=0)).decode()
