"""A batch of mask files of either format."""

from collections.abc import Sequence

from ray_eval.masks import png, rle
from ray_eval.masks.decoded import Decoded

# A batch may be all speckle, at 8 bytes of runs a pixel.
BATCH_PIXELS = 1 << 24


def decode(files: Sequence[bytes], name: str) -> Decoded:
    """`name` ends as the files' names do."""
    return rle.decode_records(files) if name.endswith(rle.SUFFIX) else png.decode_pngs(files)


def claimed_pixels(files: Sequence[bytes], name: str) -> int:
    """By their headers alone."""
    return sum(map(rle.claimed_pixels if name.endswith(rle.SUFFIX) else png.claimed_pixels, files))
