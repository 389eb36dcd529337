"""Scores by the size of the object."""

import numpy as np

from ray_eval.scores.frames import Columns, pixels, ratio
from ray_eval.scores.subsets import Score, Subset, SummedScore
from ray_eval.scores.tracks import Tracks

SIZES = {
    "tiny": "under 0.5% of the frame",
    "small": "0.5% to 3% of the frame",
    "medium": "3% to 10% of the frame",
    "large": "10% of the frame or more",
    "absent": "never visible",
}
_EDGES = (0.005, 0.03, 0.1)


def track_sizes(frames: Columns, tracks: Tracks) -> np.ndarray:
    """Return the mean share of the frame that the true object covers while it is there; NaN if it never is."""
    return tracks.mean(ratio(frames["truth_area"], pixels(frames), 0), frames["truth_area"] > 0)


def size_classes(sizes: np.ndarray) -> np.ndarray:
    """Return the place of each in SIZES."""
    return np.where(np.isnan(sizes), len(_EDGES) + 1, np.digitize(sizes, _EDGES))


def scores_by_size(subset: Subset, score: Score, sizes: np.ndarray) -> dict[str, float | None]:
    """Return the score for those of SIZES that have tracks. A ranking has none: a false prediction has no object."""
    if not (isinstance(score, SummedScore) and score.by_size):
        return {}
    classes = size_classes(sizes)
    return {
        name: subset.narrowed(members).value(score) for at, name in enumerate(SIZES) if (members := classes == at).any()
    }
