"""J and F as the AVSBench code gives them, and its heirs such as Ref-AVS's. It pools the index's rows in fours.

Here a group's value is shared out among its rows by what each contributed. The shares add up to the official score,
and videos can still be resampled.
"""

from collections.abc import Callable

import numpy as np

from ray_eval.scores.frames import Columns, pixels, ratio
from ray_eval.scores.subsets import SummedScore
from ray_eval.scores.tracks import Tracks

_GROUP = 4  # the official code's batch size
_BETA_SQUARED = 0.3


def frame_j(frames: Columns) -> np.ndarray:
    """Return J, or where the truth is empty the share of the frame that is left as background."""
    background = ratio(pixels(frames) - frames["pred_area"], pixels(frames), 0) * ~frames["missing"]
    return np.where(frames["truth_area"] > 0, ratio(frames["intersection"], frames["union"], 0), background)


def f_sums(frames: Columns, tracks: Tracks) -> Columns:
    """Return what a group's F is made from. The official thresholds also try the whole frame as the prediction."""
    truth, missing = frames["truth_area"], frames["missing"]
    return {
        "f_sum": tracks.sum(_weighted_f(frames["intersection"], truth, frames["pred_area"])),
        "f_sum_whole_frame": tracks.sum(_weighted_f(truth * ~missing, truth, pixels(frames))),
        "f_frames": tracks.total((truth > 0) | missing),
    }


def f_alone(sums: Columns) -> np.ndarray:
    """Return each track's F as a group of its own."""
    return ratio(np.maximum(sums["f_sum"], sums["f_sum_whole_frame"]), sums["f_frames"], 0)


def _weighted_f(common: np.ndarray, truth: np.ndarray, pred: np.ndarray) -> np.ndarray:
    precision, recall = ratio(common, pred, 0), ratio(common, truth, 0)
    return ratio((1 + _BETA_SQUARED) * precision * recall, _BETA_SQUARED * precision + recall, 0)


def group_sum(values: np.ndarray) -> np.ndarray:
    """Return, for each row, the sum over its group."""
    groups = np.arange(len(values)) // _GROUP
    return np.bincount(groups, values)[groups]


def _weights(tracks: Columns) -> np.ndarray:
    return tracks["frames"] / group_sum(tracks["frames"])


def pooled(name: str, shares: Callable[[Columns], np.ndarray], alone: Callable[[Columns], np.ndarray]) -> SummedScore:
    """Return the mean over groups. A video or track `alone` is judged by its own rows, not by its neighbours'."""
    by_itself = SummedScore(name, lambda tracks: (np.nan_to_num(alone(tracks)) * _weights(tracks), _weights(tracks)))
    return SummedScore(name, lambda tracks: (shares(tracks), _weights(tracks)), alone=by_itself)


def _f_shares(tracks: Columns) -> np.ndarray:
    own, whole = tracks["f_sum"], tracks["f_sum_whole_frame"]
    return ratio(np.where(group_sum(own) >= group_sum(whole), own, whole), group_sum(tracks["f_frames"]), 0)


J_OFFICIAL = pooled(
    "J_official", lambda tracks: tracks["J_official"] * _weights(tracks), lambda tracks: tracks["J_official"]
)
F_OFFICIAL = pooled("F_official", _f_shares, f_alone)
