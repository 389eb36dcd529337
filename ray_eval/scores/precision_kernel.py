"""Average precision under many resamples at once. Every inner loop runs along the resamples, and is vectorised."""

import numpy as np

from ray_eval.compiling.native import helper, kernel


@kernel
def add_precisions(
    is_hit: np.ndarray,
    videos: np.ndarray,
    weights: np.ndarray,
    truths: np.ndarray,
    counts: np.ndarray,
    best: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add to `totals`, for each column of `weights`, the sum of the precisions at the 101 levels of recall.

    `is_hit` and `videos` are of the ranked predictions, and `truths` has each resample's number of true tracks, at
    least 1. `counts`, of two rows, and `best` are scratch space as wide as `weights`.
    """
    ranked, hits, end = counts[0], counts[1], len(is_hit)
    while end and not is_hit[end - 1]:  # precision peaks only at a hit, so what follows the last one plays no part
        end -= 1
    for draw in range(len(best)):
        ranked[draw], hits[draw], best[draw] = 0, 0, 0
    for place in range(end):
        _add(ranked, weights[videos[place]], 1)
        if is_hit[place]:
            _add(hits, weights[videos[place]], 1)
    # From the last place back to the first: a new best precision raises every level that this place reaches.
    for place in range(end - 1, -1, -1):
        if is_hit[place]:
            for draw in range(len(best)):
                precision = max(best[draw], hits[draw] / max(np.float64(ranked[draw]), 1.0))
                totals[draw] += (precision - best[draw]) * _levels_reached(hits[draw] / truths[draw])
                best[draw] = precision
            _add(hits, weights[videos[place]], -1)
        _add(ranked, weights[videos[place]], -1)


@helper
def _add(counts: np.ndarray, weights: np.ndarray, sign: int) -> None:
    for draw in range(len(counts)):
        counts[draw] += sign * weights[draw]


@helper
def _levels_reached(recall: float) -> float:
    """Level j is this very product, which may lie just above j / 100: a recall of 7 in 10 misses level 70."""
    nearest = np.floor(recall * 100 + 0.5)
    return nearest + 1 if nearest * 0.01 <= recall else nearest
