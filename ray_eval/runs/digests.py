"""Short names for what went into a result."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path


def short_digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode(errors="surrogatepass")).hexdigest()[:8]


def key_of(*inputs: object) -> str:
    """Return a digest of values that print in full, such as strings, numbers and containers of them."""
    return hashlib.blake2b(ascii(inputs).encode(), digest_size=12).hexdigest()


@functools.cache
def code_digest() -> str:
    """Return a digest of this package's source. What other code concluded from the same inputs is concluded anew."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
