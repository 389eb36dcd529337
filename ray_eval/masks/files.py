"""A batch of mask files of either format."""

from collections.abc import Sequence

from ray_eval.masks import png, rle
from ray_eval.masks.decoded import Decoded

# A batch may be all speckle, at 8 bytes of runs a pixel.
BATCH_PIXELS = 1 << 24


def decode(files: Sequence[bytes], name: str) -> Decoded:
    """Return the masks of files that are all in the format that the suffix of `name` shows."""
    return rle.decode_records(files) if name.endswith(rle.SUFFIX) else png.decode_pngs(files)


def claimed_pixels(files: Sequence[bytes], name: str) -> int:
    """Return how many pixels the files hold, going by their headers alone."""
    return sum(map(rle.claimed_pixels if name.endswith(rle.SUFFIX) else png.claimed_pixels, files))


def form_of(file: bytes) -> str:
    """Return the file's format in words, such as "8-bit palette PNG", going by its header alone."""
    if not file.startswith(b"\x89PNG") or len(file) < 29:
        return "COCO RLE" if rle.is_record(file) else "not PNG"
    colours = {0: "grey", 2: "RGB", 3: "palette", 4: "grey and alpha", 6: "RGBA"}.get(file[25], "unknown")
    form = f"{file[24]}-bit {colours}"
    return f"{form}, interlaced PNG" if file[28] else f"{form} PNG"
