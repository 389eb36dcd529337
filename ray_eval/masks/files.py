"""A batch of masks, from PNG files or from the records of a converted input."""

from collections.abc import Sequence

from ray_eval.masks import png, records, rle
from ray_eval.masks.decoded import Decoded

# A batch may be all speckle, at 8 bytes of runs a pixel.
BATCH_PIXELS = 1 << 24


def decode(files: Sequence[bytes], name: str) -> Decoded:
    """Return the masks of files that are all in the format that the suffix of `name` shows."""
    return records.decode(files) if name.endswith(rle.SUFFIX) else png.decode_pngs(files)


def claimed_pixels(files: Sequence[bytes], name: str) -> int:
    """Return how many pixels the files hold, going by their headers alone."""
    claimed_size = records.claimed_size if name.endswith(rle.SUFFIX) else png.claimed_size
    return sum(height * width for height, width in map(claimed_size, files))


def form_of(file: bytes, name: str) -> str:
    """Return the file's format in words, such as "8-bit palette PNG", going by its header alone."""
    return (name.endswith(rle.SUFFIX) and records.form_of(file)) or png.form_of(file)
