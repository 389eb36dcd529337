"""Ref-AVS's two families of scores: by the paper's definitions, and by the code behind published tables."""

from dataclasses import replace

import numpy as np

from ray_eval.scores import in_fours
from ray_eval.scores.frames import Columns, pixels, ratio
from ray_eval.scores.j_and_f import DIAGNOSTICS, diagnostics
from ray_eval.scores.subsets import mean_of
from ray_eval.scores.tracks import Tracks


def frame_scores(frames: Columns) -> Columns:
    """A null row has only S, and other rows have the rest."""
    truth, pred, common = frames["truth_area"], frames["pred_area"], frames["intersection"]
    scores = {
        "J": ratio(common, frames["union"], 0),
        "F": ratio(2 * common, truth + pred, 0),
        "J_official": in_fours.frame_j(frames),
    }
    s = np.where(frames["missing"], 1, np.sqrt(ratio(pred, pixels(frames))))
    referred = frames["has_truth"]
    return {name: np.where(referred, score, np.nan) for name, score in scores.items()} | {
        "S": np.where(referred, np.nan, s)
    }


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
    scores = {name: tracks.mean(frames[name]) for name in ("J_official", "J", "F", "S")}
    size, sums = pixels(frames), in_fours.f_sums(frames, tracks)
    claimed, null = tracks.total(np.where(frames["missing"], size, frames["pred_area"])), np.isnan(scores["J"])
    scores["F_official"] = np.where(null, np.nan, in_fours.f_alone(sums))
    scores["S_official"] = np.where(null, np.sqrt(ratio(claimed, tracks.sum(size))), np.nan)
    return scores | diagnostics(frames, tracks) | sums | {"claimed_area": claimed}


def _s_shares(tracks: Columns) -> np.ndarray:
    # A null row without predictions has no size. It takes the largest of the others, so leaving it out never pays.
    unsized = tracks["missing_frames"] == tracks["frames"]
    largest = tracks["pixels"][~unsized].max(initial=1)
    own, size = (np.where(unsized, largest, tracks[name]) for name in ("claimed_area", "pixels"))
    claimed = in_fours.group_sum(own)
    return np.sqrt(claimed / in_fours.group_sum(size)) * ratio(own, claimed, 0)


S = mean_of("S", lower_is_better=True, decimals=3)
_S_OFFICIAL = in_fours.pooled("S_official", _s_shares, lambda tracks: tracks["S_official"])
REFERRED_SCORES = (in_fours.J_OFFICIAL, in_fours.F_OFFICIAL, mean_of("J"), mean_of("F"), *DIAGNOSTICS)
NULL_SCORES = (replace(_S_OFFICIAL, lower_is_better=True, decimals=3), S)
