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


def form_of(file: bytes) -> str:
    """In words, by its header alone."""
    if not file.startswith(b"\x89PNG") or len(file) < 29:
        return "COCO RLE" if rle.is_record(file) else "not PNG"
    colours = {0: "grey", 2: "RGB", 3: "palette", 4: "grey and alpha", 6: "RGBA"}.get(file[25], "unknown")
    return f"{file[24]}-bit {colours}{', interlaced' * bool(file[28])} PNG"
