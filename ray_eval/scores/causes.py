"""Why J is below 1. A frame's lost J is shared out among causes, so at every level they add up to what was lost."""

import numpy as np

from ray_eval.scores.frames import Columns, ratio
from ray_eval.scores.subsets import Subset

CAUSES = {
    "missed": "nothing was predicted while the object was there",
    "ghost": "something was predicted while the object was absent",
    "wrong_thing": "the prediction does not overlap the object",
    "too_much": "it overlaps, with extra pixels",
    "too_little": "it overlaps, but leaves pixels out",
    "no_file": "the predicted frame is missing",
    "both_empty": "both masks are empty, which this benchmark scores as 0",
    "out_of_time": "no prediction came within the time limit",
}
COMMON_CAUSES = tuple(CAUSES)[:5]  # the others arise under some benchmarks or settings only
FRAME_CAUSES = tuple(CAUSES)[:-1]


def frame_causes(frames: Columns, j: np.ndarray) -> Columns:
    """Return each of FRAME_CAUSES' part of 1 - J. All are 0 where J is undefined."""
    lost, missing = np.nan_to_num(1 - j), frames["missing"]
    truth, pred, common = frames["truth_area"], frames["pred_area"], frames["intersection"]
    declined = (common > 0) & (j == 0)  # the model said that there is no target, whatever its mask shows
    pred, common = np.where(declined, 0, pred), np.where(declined, 0, common)
    extra, left_out = (pred - common).astype(float), (truth - common).astype(float)
    shares = {
        "missed": (truth > 0) & (pred == 0),
        "ghost": (truth == 0) & (pred > 0),
        "wrong_thing": (truth > 0) & (pred > 0) & (common == 0),
        "too_much": ratio(extra, extra + left_out, 0) * (common > 0),
        "too_little": ratio(left_out, extra + left_out, 0) * (common > 0),
        "both_empty": (truth == 0) & (pred == 0),
    }
    return {name: lost * (missing if name == "no_file" else shares[name] * ~missing) for name in FRAME_CAUSES}


def track_causes(subset: Subset, means: Columns) -> tuple[Columns, np.ndarray]:
    """Return each track's lost J by cause, and its weight. `means` are the tracks' means of `frame_causes`.

    Over any whole videos or objects, a cause's sum divided by the weights' sum is its part of their lost J.
    """
    counted, weights = subset.shares()
    return {name: means[name] * counted for name in FRAME_CAUSES} | {"out_of_time": weights - counted}, weights
