"""Masks at another size."""

import functools

import numpy as np

from ray_eval.masks.runs import VALUE, Masks, runs_of


def resize_nearest(masks: Masks, sizes: np.ndarray) -> Masks:
    """Each pixel takes the value under its centre, as with Pillow's NEAREST. Masks of unknown size stay empty."""
    from PIL import Image

    changed = {}
    for index in np.flatnonzero((masks.sizes != sizes).any(1) & masks.sizes.all(1) & sizes.all(1)).tolist():
        height, width = sizes[index].tolist()
        image = Image.fromarray(masks.pixels(index)).resize((width, height), Image.Resampling.NEAREST)
        changed[index] = runs_of(np.asarray(image))
    return masks.replace(changed, sizes)


def shrink_bilinear(levels: Masks, which: np.ndarray, side: int) -> Masks:
    """Binary masks from 8-bit ones. Those in `which` are first resized, as Ref-AVS does with OpenCV.

    OpenCV's integer arithmetic is restated here, as a training process should not have to import it.
    """
    changed, sizes = {}, levels.sizes.copy()
    for index in np.flatnonzero(which).tolist():
        from ray_eval.masks.kernels.bilinear import shrink

        (height, width), shrunk = sizes[index].tolist(), np.zeros((side, side), np.uint8)
        taps = _taps(height, side, False), _taps(width, side, True)
        shrink(levels[index], *taps, np.zeros((2, width + 1), np.int32), shrunk)
        changed[index], sizes[index] = runs_of(shrunk), side
    masks = levels.replace(changed, sizes)
    runs = masks.runs.copy()
    runs[:, VALUE] = 1
    return Masks(runs, masks.starts, masks.sizes)


@functools.lru_cache(maxsize=64)
def _taps(length: int, side: int, across: bool) -> np.ndarray:
    """Per new pixel, its two old ones and their weights out of 2048."""
    centres = ((np.arange(side) + 0.5) * (1 / (side / length)) - 0.5).astype(np.float32)
    centres = np.clip(centres, 0, length - 1) if across else centres
    first = np.floor(centres)
    places = np.clip([first, first + 1], 0, length - 1)
    weights = np.rint(np.stack([1 - (centres - first), centres - first]) * 2048)
    return np.concatenate([places, weights]).T.astype(np.int64, order="C")
