"""The scores of benchmarks on images, whose every track has one frame."""

import operator
from collections.abc import Callable

import numpy as np

from ray_eval.scores.frames import Columns, ratio
from ray_eval.scores.subsets import SummedScore
from ray_eval.scores.tracks import Tracks

MEAN_IOU = SummedScore("mean_IoU", lambda tracks: (tracks["IoU"], tracks["frames"]))
COUNT = SummedScore(
    "count", lambda tracks: [tracks["frames"]], lambda sums: sums[0].astype(np.int64), decimals=0, has_direction=False
)


def frame_scores(frames: Columns) -> Columns:
    """Two empty masks score 0."""
    return {"IoU": ratio(frames["intersection"], frames["union"], 0)}


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
    return {"IoU": tracks.mean(frames["IoU"])}


def share(name: str, threshold: float, passes: Callable[[np.ndarray, float], np.ndarray] = operator.ge) -> SummedScore:
    """Return `<name>@<threshold>`, the share of tracks whose IoU passes it."""
    return SummedScore(f"{name}@{threshold}", lambda tracks: (passes(tracks["IoU"], threshold), tracks["frames"]))
