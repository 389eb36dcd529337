"""What a file's pixel values mean: object or background, or which object. The one place that decides it.

These functions change the decoded masks in place and add to their faults.
"""

import numpy as np

from ray_eval.masks.decoded import COLOURS, INDICES, LEVELS, Decoded
from ray_eval.masks.runs import VALUE, Masks
from ray_eval.problems import Problem


def _standard_palette() -> np.ndarray:
    """Return the DAVIS and VOC colours. An id's bits are dealt to red, green and blue in turn, from their top bit."""
    ids, palette = np.arange(256), np.zeros((256, 3), np.int64)
    for bit in range(8):
        palette[:, bit % 3] |= (ids >> bit & 1) << (7 - bit // 3)
    return palette.astype(np.uint8)


WHITE = 255  # void in DAVIS's truth; the object in most binary masks
PALETTE = _standard_palette()
_PACKED = PALETTE.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
_IDS_BY_COLOUR = np.argsort(_PACKED)
_SORTED_COLOURS = _PACKED[_IDS_BY_COLOUR]
_GREY = 0x010101


def as_ids(decoded: Decoded) -> Masks:
    """Return the masks with object ids for values. A colour stands for its index in the standard palette."""
    masks = decoded.masks
    for index in np.flatnonzero(decoded.kinds == COLOURS).tolist():
        values = masks[index][:, VALUE]
        places = np.minimum(np.searchsorted(_SORTED_COLOURS, values), 255)
        foreign = _SORTED_COLOURS[places] != values
        if not foreign.any():
            values[:] = _IDS_BY_COLOUR[places]
        elif _is_grey(values):
            values &= 255
        else:
            decoded.faults[index] = Problem(
                "colours outside the DAVIS palette, whose object ids are unknown",
                f"{len(np.unique(values))} colours, such as {tuple(_channels(values[foreign])[0].tolist())}",
                "Save the ids themselves, as a palette or grey PNG, with no smoothing and no overlay.",
            )
            values[:] = 0
    return masks


def as_binary_truth(decoded: Decoded) -> Masks:
    """Return the masks with 1 for every non-zero value."""
    decoded.masks.fill(1)
    return decoded.masks


def as_levels(decoded: Decoded) -> Masks:
    """Return the masks with values of at most 8 bits. A non-zero value stays non-zero."""
    for index in np.flatnonzero((decoded.kinds == COLOURS) | (decoded.full_scale != 255)).tolist():
        values, full_scale = decoded.masks[index][:, VALUE], decoded.full_scale[index]
        if decoded.kinds[index] != INDICES:
            levels = _channels(values).max(1) if decoded.kinds[index] == COLOURS else values * 255 // full_scale
            values[:] = np.maximum(levels, 1)
    return decoded.masks


def as_binary_prediction(decoded: Decoded, threshold: float | None) -> Masks:
    """Return the masks with 1 for the object: any non-zero value, or for probabilities those above `threshold`."""
    masks, summary = decoded.masks, decoded.masks.summary()
    maybe_graded = summary.lowest != summary.highest if threshold is None else summary.highest > 1
    below = None
    for index in np.flatnonzero(maybe_graded & (decoded.kinds != INDICES)).tolist():
        values = masks[index][:, VALUE]
        has_black = summary.area[index] < masks.sizes[index].prod()
        is_grey = decoded.kinds[index] == LEVELS or _is_grey(values)
        distinct = len(np.unique(values)) + int(has_black) if threshold is None or not is_grey else 0
        if distinct > 1 and not has_black and (distinct == 2 or (threshold is not None and not is_grey)):
            decoded.faults[index] = Problem(
                "saved through a colour map, so it is unknown which colour is the object",
                f"{distinct} colours, none of them black",
                "Save the masks themselves, with 0 as background; for grey probabilities, pass --threshold.",
            )
        elif threshold is None:
            decoded.faults[index] = Problem(
                "more than two values, like probabilities",
                f"{distinct} different values",
                "Save binary masks, or pass --threshold 0.5 to take values above half of full scale as the object.",
            )
        else:
            levels = values if decoded.kinds[index] == LEVELS else _channels(values).max(1)
            if levels.max() > 1:
                below = np.zeros(len(masks.runs), bool) if below is None else below
                below[masks.starts[index] : masks.starts[index + 1]] = levels <= threshold * decoded.full_scale[index]
    masks.fill(1)
    return masks if below is None else masks.keep(~below)


def _is_grey(colours: np.ndarray) -> bool:
    return bool((colours == (colours & 255) * _GREY).all())


def _channels(colours: np.ndarray) -> np.ndarray:
    return colours[:, None] >> np.array([16, 8, 0]) & 255
