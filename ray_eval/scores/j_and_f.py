"""The J and F family of scores, as DAVIS defines them."""

import numpy as np

from ray_eval.scores.frames import Columns, boundary_f, box_iou, boxes, ratio, region_j
from ray_eval.scores.subsets import CUMULATIVE_IOU, mean_of, pooled
from ray_eval.scores.tracks import Tracks

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)

DIAGNOSTICS = (mean_of("J_jitter", lower_is_better=True), mean_of("box_IoU"))
SCORES = (
    *map(mean_of, ("J&F", "J", "J_recall")),
    mean_of("J_decay", lower_is_better=True),
    *map(mean_of, ("F", "F_recall")),
    mean_of("F_decay", lower_is_better=True),
    pooled("mean_IoU"),
    CUMULATIVE_IOU,
    *(pooled(f"Prec@{threshold}") for threshold in THRESHOLDS),
    *DIAGNOSTICS,
)


def frame_scores(frames: Columns) -> Columns:
    return {"J": region_j(frames), "F": boundary_f(frames)}


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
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


def diagnostics(frames: Columns, tracks: Tracks) -> Columns:
    """Return this project's own measures of temporal consistency."""
    overlap = box_iou(boxes(frames, "truth"), boxes(frames, "pred"))
    return {"J_jitter": tracks.jitter(frames["J"]), "box_IoU": tracks.mean(overlap, ~np.isnan(overlap))}
