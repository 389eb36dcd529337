"""How far a score would move on another sample of videos. Videos are resampled whole: their tracks move together."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from ray_eval.scores.subsets import Score, Subset

DRAWS = 2000
_SEED = 2017
_GRID = 2.0**20


def resample(wanted: Sequence[tuple[Subset, Score]], draws: int = DRAWS) -> list[np.ndarray]:
    """Each score under the same seeded draws, so differences are paired. NaN where a draw misses the subset."""
    videos = {name: at for at, name in enumerate(sorted({v for subset, _ in wanted for v in subset.tracks["video"]}))}
    if not videos:
        return [np.full(draws, np.nan) for _ in wanted]
    sums = []
    for subset, score in wanted:
        places = np.fromiter(map(videos.__getitem__, subset.tracks["video"]), np.intp)
        sums.append([np.bincount(places, term, len(videos)) for term in subset.terms(score)])
    # On a binary grid the products below are exact, so they do not depend on the machine's BLAS or its threads.
    by_video = np.round(np.concatenate(sums) * _GRID) / _GRID
    # Few draws at a time stay in the cache, but many terms want large products. The draws are the same either way.
    step = max(1, min(len(by_video) << 13, 1 << 18) // len(videos))
    rng, blocks = np.random.default_rng(_SEED), []
    for first in range(0, draws, step):
        picks = rng.integers(len(videos), size=(min(step, draws - first), len(videos)))
        if len(picks) > 1:  # several draws share one count, each in a stretch of its own
            picks += np.arange(len(picks))[:, None] * len(videos)
        blocks.append(by_video @ np.bincount(picks.ravel(), minlength=picks.size).astype(float).reshape(picks.shape).T)
    totals = np.split(np.concatenate(blocks, 1), np.cumsum([len(terms) for terms in sums])[:-1])
    return [score.value(total) for (_, score), total in zip(wanted, totals, strict=True)]


def interval(values: np.ndarray, videos: int) -> tuple[float, float] | None:
    """A 95% interval from resampled values; None for a single video.

    Plain percentiles are too narrow for a few dozen videos, so they are widened as Student's t widens a normal.
    """
    values = np.sort(values[~np.isnan(values)])
    if videos < 2 or not len(values):
        return None
    freedom = videos - 1
    student = 1.95996 + 2.37227 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3
    tail = int(NormalDist().cdf(-student * math.sqrt(videos / freedom)) * len(values))
    return float(values[tail]), float(values[-1 - tail])


def headline_intervals(subsets: Sequence[Subset]) -> list[tuple[float, float] | None]:
    drawn = resample([(subset, subset.headline) for subset in subsets])
    return [interval(values, len(set(subset.tracks["video"]))) for subset, values in zip(subsets, drawn, strict=True)]
