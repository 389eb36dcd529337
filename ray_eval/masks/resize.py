"""Masks at another size."""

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
    """Binary masks from 8-bit ones. Those in `which` first go through OpenCV's bilinear resize, as in Ref-AVS."""
    changed, sizes = {}, levels.sizes.copy()
    for index in np.flatnonzero(which).tolist():
        import cv2

        changed[index], sizes[index] = runs_of(cv2.resize(levels.pixels(index, np.uint8), (side, side)) > 0), side
    masks = levels.replace(changed, sizes)
    runs = masks.runs.copy()
    runs[:, VALUE] = 1
    return Masks(runs, masks.starts, masks.sizes)
