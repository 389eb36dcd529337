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
    "out_of_time": "the first round exceeded the time limit",
}
COMMON_CAUSES = tuple(CAUSES)[:5]  # the others arise under some benchmarks or settings only
FRAME_CAUSES = tuple(CAUSES)[:-1]


def region_column(columns: Columns) -> np.ndarray:
    """J, of frames or of tracks. PhraseCut calls it IoU."""
    return columns["J" if "J" in columns else "IoU"]


def frame_causes(frames: Columns) -> Columns:
    """Each of FRAME_CAUSES' part of 1 - J. All are 0 where J is undefined."""
    lost, missing = np.nan_to_num(1 - region_column(frames)), frames["missing"]
    truth, pred, common = frames["truth_area"], frames["pred_area"], frames["intersection"]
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


def track_causes(subset: Subset, means: Columns) -> tuple[Columns, np.ndarray] | None:
    """Each track's lost J by cause, and its weight, as the subset's J counts them. None if it has no J.

    `means` are the tracks' means of `frame_causes`. Over any whole videos or objects, a cause's sum divided by the
    weights' sum is its part of their lost J; only with rounds is a single row's quotient meaningless.
    """
    # A round's subset has only J&F, which weighs tracks as J would.
    by_name = {score.name: score for score in subset.scores}
    score = next((by_name[name] for name in ("J", "mean_IoU", "J&F") if name in by_name), None)
    if score is None:
        return None
    perfect = np.where(np.isnan(region_column(subset.tracks)), np.nan, 1.0)
    counted, weights = np.array(score.terms(subset.tracks | dict.fromkeys(("J", "IoU", "J&F"), perfect)), float)
    return {name: means[name] * counted for name in FRAME_CAUSES} | {"out_of_time": weights - counted}, weights
