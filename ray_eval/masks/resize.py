"""Masks at another size."""

import functools
import itertools

import numpy as np

from ray_eval.masks.runs import START, STOP, VALUE, Masks, Y, runs_of


def resize_nearest(masks: Masks, sizes: np.ndarray) -> Masks:
    """Return the masks at these sizes, as Pillow's NEAREST gives them. Masks of unknown size stay empty."""
    parts, first = [], 0
    for (height, width, new_height, new_width), alike in itertools.groupby(np.hstack([masks.sizes, sizes]).tolist()):
        last = first + len(list(alike))
        runs = masks.runs[masks.starts[first] : masks.starts[last]].copy()
        copies = np.ones(len(runs), np.intp)
        if height and new_height:
            rows, columns = _new_positions(height, new_height), _new_positions(width, new_width)
            runs[:, START : STOP + 1] = columns[runs[:, START : STOP + 1]]
            copies = np.diff(rows)[runs[:, Y]] * (runs[:, STOP] > runs[:, START])
            runs[:, Y] = rows[runs[:, Y]]
        parts.append((runs, copies))
        first = last
    runs, copies = map(np.concatenate, zip(*parts, strict=True))
    copies_before = np.concatenate([[0], copies.cumsum()])
    runs = runs.repeat(copies, 0)
    runs[:, Y] += np.arange(len(runs)) - copies_before[:-1].repeat(copies)
    return Masks(runs, copies_before[masks.starts - masks.starts[0]], sizes)


@functools.lru_cache(maxsize=1024)  # photos come in hundreds of sizes
def _new_positions(length: int, new_length: int) -> np.ndarray:
    """Return, for each old pixel and the end, the first new pixel that is taken from there on.

    Pillow itself resizes a ruler, since its rounding decides which pixel a tie goes to.
    """
    from PIL import Image

    ruler = Image.fromarray(np.arange(length, dtype=np.int32)[None]).resize((new_length, 1), Image.Resampling.NEAREST)
    return np.searchsorted(np.asarray(ruler)[0], np.arange(length + 1))


def shrink_bilinear(levels: Masks, which: np.ndarray, side: int) -> Masks:
    """Return binary masks from 8-bit ones. Those in `which` are first resized to a square, as OpenCV would do it.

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
    """Return, for each new pixel, the two old ones that it blends and their weights out of 2048."""
    centres = ((np.arange(side) + 0.5) * (1 / (side / length)) - 0.5).astype(np.float32)
    centres = np.clip(centres, 0, length - 1) if across else centres
    first = np.floor(centres)
    places = np.clip([first, first + 1], 0, length - 1)
    weights = np.rint(np.stack([1 - (centres - first), centres - first]) * 2048)
    return np.concatenate([places, weights]).T.astype(np.int64, order="C")
