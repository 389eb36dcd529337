"""Masks to PNG files, in the forms that benchmarks' servers expect."""

import io

import numpy as np

from ray_eval.masks.runs import START, STOP, VALUE, Masks
from ray_eval.masks.values import PALETTE


def flatten(masks: Masks, index: int, layered: bool) -> tuple[np.ndarray, bool]:
    """Return one mask as an image, and whether its objects overlap. Where they do, the highest id wins."""
    if not layered:
        return masks.pixels(index, np.uint16), False
    runs, size = masks[index], masks.sizes[index]
    pixels = np.zeros(size, np.uint16)
    for label in np.unique(runs[:, VALUE]):
        pixels = np.maximum(pixels, Masks.of([runs[runs[:, VALUE] == label]], [size]).pixels(0, np.uint16))
    return pixels, np.count_nonzero(pixels) < (runs[:, STOP] - runs[:, START]).sum()


def id_png(ids: np.ndarray) -> bytes:
    """Return a PNG file with the DAVIS palette, or in 16-bit grey if an id is above 255."""
    return _png(ids.astype(np.uint16)) if ids.max() > 255 else _png(ids.astype(np.uint8), PALETTE.tobytes())


def binary_png(mask: np.ndarray) -> bytes:
    """Return a grey PNG file with 255 for the object and 0 for the rest."""
    return _png((mask != 0) * np.uint8(255))


def _png(pixels: np.ndarray, palette: bytes | None = None) -> bytes:
    from PIL import Image

    image, file = Image.fromarray(pixels), io.BytesIO()
    if palette:
        image.putpalette(palette)
    image.save(file, "PNG")
    return file.getvalue()
