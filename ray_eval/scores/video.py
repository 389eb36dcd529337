"""The J and F family of scores, as DAVIS defines them and as MOSEv2 varies them."""

import numpy as np

from ray_eval.scores.frames import Columns, boundary_f, box_iou, boxes, ratio, region_j, smoothed_j
from ray_eval.scores.subsets import CUMULATIVE_IOU, mean_of, pooled
from ray_eval.scores.tracks import Tracks

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)

DIAGNOSTICS = (mean_of("J_jitter", lower_is_better=True), mean_of("box_IoU"))
DAVIS_SCORES = (
    *map(mean_of, ("J&F", "J", "J_recall")),
    mean_of("J_decay", lower_is_better=True),
    *map(mean_of, ("F", "F_recall")),
    mean_of("F_decay", lower_is_better=True),
    pooled("mean_IoU"),
    CUMULATIVE_IOU,
    *(pooled(f"Prec@{threshold}") for threshold in THRESHOLDS),
    *DIAGNOSTICS,
)
MOSE_SCORES = (*map(mean_of, ("J&Fdot", "Fdot", "J&Fdot_d", "J&Fdot_r")), *DAVIS_SCORES)


def davis_frames(frames: Columns) -> Columns:
    return {"J": region_j(frames), "F": boundary_f(frames)}


def mose_frames(frames: Columns) -> Columns:
    return {"J": smoothed_j(frames), "F": boundary_f(frames), "Fdot": boundary_f(frames, "matched_dot")}


def davis_tracks(frames: Columns, tracks: Tracks) -> Columns:
    scores = {"J&F": (tracks.mean(frames["J"]) + tracks.mean(frames["F"])) / 2}
    for name in ("J", "F"):
        scores[name] = tracks.mean(frames[name])
        scores[f"{name}_recall"] = tracks.mean(frames[name] > 0.5)
        scores[f"{name}_decay"] = tracks.decay(frames[name])
    iou = region_j(frames)
    scores["mean_IoU"] = tracks.mean(iou)
    scores["cum_IoU"] = ratio(tracks.sum(frames["intersection"]), tracks.sum(frames["union"]))
    scores |= {f"Prec@{threshold}": tracks.mean(iou > threshold) for threshold in THRESHOLDS}
    return scores | diagnostics(frames, tracks)


def mose_tracks(frames: Columns, tracks: Tracks) -> Columns:
    scores, fdot = davis_tracks(frames, tracks), tracks.mean(frames["Fdot"])
    absences, returns = tracks.episodes((frames["J"] + frames["Fdot"]) / 2, frames["truth_area"] == 0)
    return {"J&Fdot": (scores["J"] + fdot) / 2, "Fdot": fdot, "J&Fdot_d": absences, "J&Fdot_r": returns} | scores


def diagnostics(frames: Columns, tracks: Tracks) -> Columns:
    """This project's own measures of temporal consistency."""
    overlap = box_iou(boxes(frames, "truth"), boxes(frames, "pred"))
    return {"J_jitter": tracks.jitter(frames["J"]), "box_IoU": tracks.mean(overlap, ~np.isnan(overlap))}
