"""Numbers and JSON as text inside the page. assets/unpack.js reads them."""

import base64
import gzip

import numpy as np

_UNIT, _UNDEFINED = 10_000, 65_535  # of a fraction that is kept in two bytes


def numbers(values: np.ndarray, kind: str) -> str:
    """Return them after the name of their kind: u1, u4, f4, f8; or u2, for fractions to four decimals."""
    if kind == "u2":
        values = np.nan_to_num(_in_units(values), nan=_UNDEFINED)
    return f"{kind}:{base64.b64encode(values.astype(f'<{kind}').tobytes()).decode()}"


def _in_units(fractions: np.ndarray) -> np.ndarray:
    """The page rounds off one more digit, so only an exact half may end in 5: 0.12346 must not show as 12.4."""
    exact = fractions * _UNIT
    nearest = np.rint(exact)
    return np.where(nearest % 10 == 5, nearest + np.sign(exact - nearest), nearest)


def compressed(json_text: str) -> str:
    """A name that is not valid Unicode gets the escapes that JSON would give it."""
    return base64.b64encode(gzip.compress(json_text.encode(errors="backslashreplace"), 6, mtime=0)).decode()
