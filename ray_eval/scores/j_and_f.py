"""The J and F family of scores, as DAVIS defines them."""

import numpy as np

from ray_eval.scores.frames import Columns, boundary_f, box_iou, boxes, ratio, region_j
from ray_eval.scores.subsets import CUMULATIVE_IOU, SummedScore, mean_of, pooled
from ray_eval.scores.tracks import Tracks

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)


def statistics_of(name: str) -> tuple[SummedScore, ...]:
    """Return the means over tracks of the three `statistics`."""
    return mean_of(name), mean_of(f"{name}_recall"), mean_of(f"{name}_decay", lower_is_better=True)


DIAGNOSTICS = (mean_of("J_jitter", lower_is_better=True), mean_of("box_IoU"))
SCORES = (
    mean_of("J&F"),
    *statistics_of("J"),
    *statistics_of("F"),
    pooled("mean_IoU"),
    CUMULATIVE_IOU,
    *(pooled(f"Prec@{threshold}") for threshold in THRESHOLDS),
    *DIAGNOSTICS,
)


def frame_scores(frames: Columns) -> Columns:
    return {"J": region_j(frames), "F": boundary_f(frames)}


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
    scores = {"J&F": (tracks.mean(frames["J"]) + tracks.mean(frames["F"])) / 2}
    scores |= statistics("J", frames["J"], tracks) | statistics("F", frames["F"], tracks)
    iou = region_j(frames)
    scores["mean_IoU"] = tracks.mean(iou)
    scores["cum_IoU"] = ratio(tracks.sum(frames["intersection"]), tracks.sum(frames["union"]))
    scores |= {f"Prec@{threshold}": tracks.mean(iou > threshold) for threshold in THRESHOLDS}
    return scores | diagnostics(frames, tracks)


def statistics(name: str, values: np.ndarray, tracks: Tracks) -> Columns:
    """Return each track's mean, recall and decay of a score of its frames."""
    return {
        name: tracks.mean(values),
        f"{name}_recall": tracks.mean(values > 0.5),
        f"{name}_decay": tracks.decay(values),
    }


def diagnostics(frames: Columns, tracks: Tracks) -> Columns:
    """Return this project's own measures of temporal consistency."""
    overlap = box_iou(boxes(frames, "truth"), boxes(frames, "pred"))
    return {"J_jitter": tracks.jitter(frames["J"]), "box_IoU": tracks.mean(overlap, ~np.isnan(overlap))}
