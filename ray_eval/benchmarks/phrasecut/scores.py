"""PhraseCut's scores. A track is one phrase on one image."""

import operator
from collections.abc import Callable

import numpy as np

from ray_eval.scores.frames import Columns, ratio
from ray_eval.scores.j_and_f import THRESHOLDS
from ray_eval.scores.subsets import CUMULATIVE_IOU, SummedScore
from ray_eval.scores.tracks import Tracks


def frame_scores(frames: Columns) -> Columns:
    return {"IoU": ratio(frames["intersection"], frames["union"], 0)}


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
    return {"IoU": tracks.mean(frames["IoU"])}


def _share(name: str, passes: Callable[[np.ndarray, float], np.ndarray], threshold: float) -> SummedScore:
    return SummedScore(f"{name}@{threshold}", lambda tracks: (passes(tracks["IoU"], threshold), tracks["frames"]))


SCORES = (
    SummedScore("mean_IoU", lambda tracks: (tracks["IoU"], tracks["frames"])),
    CUMULATIVE_IOU,
    *(_share("Pr", operator.ge, threshold) for threshold in THRESHOLDS),
    *(_share("acc", operator.gt, threshold) for threshold in THRESHOLDS),
    SummedScore("count", lambda tracks: [tracks["frames"]], lambda sums: sums[0].astype(np.int64), decimals=0),
)
