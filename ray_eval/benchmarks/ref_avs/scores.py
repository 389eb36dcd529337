"""Ref-AVS's two families of scores: by the paper's definitions, and by the code behind published tables."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ray_eval.scores.frames import Columns, pixels, ratio
from ray_eval.scores.j_and_f import DIAGNOSTICS, diagnostics
from ray_eval.scores.subsets import SummedScore, mean_of
from ray_eval.scores.tracks import Tracks

_GROUP = 4  # the official code's batch size
_BETA_SQUARED = 0.3


def frame_scores(frames: Columns) -> Columns:
    """A null row has only S, and other rows have the rest."""
    truth, pred, common, present = frames["truth_area"], frames["pred_area"], frames["intersection"], ~frames["missing"]
    j = ratio(common, frames["union"], 0)
    scores = {
        "J": j,
        "F": ratio(2 * common, truth + pred, 0),
        "J_official": np.where(truth > 0, j, ratio(pixels(frames) - pred, pixels(frames), 0) * present),
    }
    s = np.where(present, np.sqrt(ratio(pred, pixels(frames))), 1)
    referred = frames["has_truth"]
    return {name: np.where(referred, score, np.nan) for name, score in scores.items()} | {
        "S": np.where(referred, np.nan, s)
    }


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
    truth, missing, size = frames["truth_area"], frames["missing"], pixels(frames)
    scores = {name: tracks.mean(frames[name]) for name in ("J_official", "J", "F", "S")}
    parts = {
        "f_sum": tracks.sum(_weighted_f(frames["intersection"], truth, frames["pred_area"])),
        "f_sum_whole_frame": tracks.sum(_weighted_f(truth * ~missing, truth, size)),
        "f_frames": tracks.total((truth > 0) | missing),
        "claimed_area": tracks.total(np.where(missing, size, frames["pred_area"])),
    }
    null = np.isnan(scores["J"])
    f = ratio(np.maximum(parts["f_sum"], parts["f_sum_whole_frame"]), parts["f_frames"], 0)
    scores["F_official"] = np.where(null, np.nan, f)
    scores["S_official"] = np.where(null, np.sqrt(ratio(parts["claimed_area"], tracks.sum(size))), np.nan)
    return scores | diagnostics(frames, tracks) | parts


def _weighted_f(common: np.ndarray, truth: np.ndarray, pred: np.ndarray) -> np.ndarray:
    precision, recall = ratio(common, pred, 0), ratio(common, truth, 0)
    return ratio((1 + _BETA_SQUARED) * precision * recall, _BETA_SQUARED * precision + recall, 0)


# The official code pools rows in fours and averages the groups. Below, a group's value is shared out among its
# rows by what each contributed: the shares add up to the official score, and videos can still be resampled.


def _group_sum(values: np.ndarray) -> np.ndarray:
    groups = np.arange(len(values)) // _GROUP
    return np.bincount(groups, values)[groups]


def _weights(tracks: Columns) -> np.ndarray:
    return tracks["frames"] / _group_sum(tracks["frames"])


def _official_j(tracks: Columns) -> tuple[np.ndarray, np.ndarray]:
    return tracks["J_official"] * _weights(tracks), _weights(tracks)


def _official_f(tracks: Columns) -> tuple[np.ndarray, np.ndarray]:
    own, whole = tracks["f_sum"], tracks["f_sum_whole_frame"]
    better = np.where(_group_sum(own) >= _group_sum(whole), own, whole)
    return ratio(better, _group_sum(tracks["f_frames"]), 0), _weights(tracks)


def _official_s(tracks: Columns) -> tuple[np.ndarray, np.ndarray]:
    # A null row without predictions has no size. It takes the largest of the others, so leaving it out never pays.
    unsized = tracks["missing_frames"] == tracks["frames"]
    largest = tracks["pixels"][~unsized].max(initial=1)
    own, size = (np.where(unsized, largest, tracks[name]) for name in ("claimed_area", "pixels"))
    claimed = _group_sum(own)
    return np.sqrt(claimed / _group_sum(size)) * ratio(own, claimed, 0), _weights(tracks)


def _official(name: str, terms: Callable[[Columns], tuple[np.ndarray, np.ndarray]]) -> SummedScore:
    """Return the score. A video or track alone is judged by its own rows, not by those that it is pooled with."""
    alone = SummedScore(name, lambda tracks: (np.nan_to_num(tracks[name]) * _weights(tracks), _weights(tracks)))
    return SummedScore(name, terms, alone=alone)


S = mean_of("S", lower_is_better=True, decimals=3)
REFERRED_SCORES = (
    _official("J_official", _official_j),
    _official("F_official", _official_f),
    mean_of("J"),
    mean_of("F"),
    *DIAGNOSTICS,
)
NULL_SCORES = (replace(_official("S_official", _official_s), lower_is_better=True, decimals=3), S)
