"""Whether some of a model's tracks score lower than its others by more than luck."""

from collections.abc import Sequence

import numpy as np

from ray_eval.scores.differences import holm, student_gaps

FEWEST_VIDEOS = 5  # with tracks of a group, and with others


def lower_than_the_rest(values: np.ndarray, videos: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    """Return each group's one-sided p, under Holm's correction. It is NaN for a group in too few videos.

    `values` and `videos` have each track's score and its video's number, and a group is some of their rows.

    The tracks of a video move together, so the variance of a contrast is taken between videos. A few videos can
    agree by luck, so it is never taken to be less than it would be for tracks like all the others.
    """
    sizes = np.bincount(videos)
    residuals = values - values.mean()
    totals, variance = np.bincount(videos, residuals), residuals.var()
    pairs = (sizes * (sizes - 1)).sum()
    shared = np.clip(((totals**2).sum() - (residuals**2).sum()) / max(pairs, 1), 0, variance)

    def contrast(rows: np.ndarray) -> tuple[float, float, float]:
        inside, sums = (np.bincount(videos[rows], weights, len(sizes)) for weights in (None, residuals[rows]))
        outside = sizes - inside
        count = min(np.count_nonzero(inside), np.count_nonzero(outside))
        if count < FEWEST_VIDEOS:
            return np.nan, np.nan, np.nan
        own, rest = len(rows), len(values) - len(rows)
        own_mean, rest_mean = sums.sum() / own, -sums.sum() / rest
        influence = (sums - inside * own_mean) / own - (totals - sums - outside * rest_mean) / rest
        observed = (influence**2).sum() * count / (count - 1)
        usual = (variance - shared) * (1 / own + 1 / rest) + shared * ((inside / own - outside / rest) ** 2).sum()
        return own_mean - rest_mean, np.sqrt(max(observed, usual)), count - 1

    if not groups or np.allclose(residuals, 0):
        return np.full(len(groups), np.nan)
    difference, error, freedom = np.array([contrast(rows) for rows in groups]).T
    half = student_gaps(difference, error, freedom).p / 2
    return holm(np.where(difference < 0, half, 1 - half))
