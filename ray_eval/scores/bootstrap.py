"""How far a score would move on another sample of videos. Videos are resampled whole: their tracks move together."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from statistics import NormalDist

import numpy as np

from ray_eval.scores.ranked import RankedScore
from ray_eval.scores.subsets import Score, Subset, SummedScore

DRAWS = 2000
_SEED = 2017
_GRID = 2.0**20


def resample(wanted: Sequence[tuple[Subset, Score]], draws: int = DRAWS) -> list[np.ndarray]:
    """Return each score under the same seeded draws, so differences are paired. NaN where a draw misses the subset."""
    videos = sorted(set[str]().union(*(subset.videos for subset, _ in wanted)))
    if not videos:
        return [np.full(draws, np.nan) for _ in wanted]
    strata = {video: kind for subset, _ in wanted for video, kind in subset.strata.items()}
    kinds, places = [strata.get(video) for video in videos], {video: place for place, video in enumerate(videos)}
    sums = [_sums_by_video(subset, score, places) for subset, score in wanted]
    by_video = np.concatenate(sums)
    # Few draws at a time stay in the cache, but many terms want large products. The draws are the same either way.
    step = max(1, min(len(by_video) << 13 or 1 << 18, 1 << 18) // len(videos))
    totals, weights = [], []
    for block in _weights(kinds, draws, step):
        totals.append(by_video @ block.astype(float).T)
        if any(isinstance(score, RankedScore) for _, score in wanted):
            weights.append(block.astype(np.int32))
    by_score = np.split(np.concatenate(totals, 1), np.cumsum([len(terms) for terms in sums])[:-1])
    drawn = np.concatenate(weights).T if weights else np.empty(0)
    values = []
    for (subset, score), total in zip(wanted, by_score, strict=True):
        assert isinstance(score, SummedScore | RankedScore)
        values.append(score.value(total) if isinstance(score, SummedScore) else score.resampled(subset, videos, drawn))
    return values


def _sums_by_video(subset: Subset, score: Score, places: Mapping[str, int]) -> np.ndarray:
    """Return a row for each of the score's terms. A ranked score has none."""
    if not isinstance(score, SummedScore):
        return np.empty((0, len(places)))
    owners = np.fromiter(map(places.__getitem__, subset.tracks["video"]), np.intp)
    sums = np.array([np.bincount(owners, term, len(places)) for term in score.terms_of(subset)])
    # On a binary grid their products with the weights are exact, whatever the machine's BLAS or its threads.
    return np.round(sums * _GRID) / _GRID


def _weights(kinds: Sequence[Hashable], draws: int, step: int) -> Iterator[np.ndarray]:
    """Yield, for `step` draws at a time, how often each video was drawn. Each kind is drawn from its own videos."""
    strata = [np.flatnonzero([kind == own for own in kinds]) for kind in dict.fromkeys(kinds)]
    generators = [np.random.default_rng(_SEED + number) for number in range(len(strata))]
    for first in range(0, draws, step):
        counts = [
            _counts(generator.integers(len(stratum), size=(min(step, draws - first), len(stratum))))
            for stratum, generator in zip(strata, generators, strict=True)
        ]
        yield counts[0] if len(strata) == 1 else np.hstack(counts)[:, np.concatenate(strata).argsort()]


def _counts(picks: np.ndarray) -> np.ndarray:
    """Return how often each number occurs in each row."""
    if len(picks) > 1:  # the rows share one count, each in a stretch of its own
        picks += np.arange(len(picks))[:, None] * picks.shape[1]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)


def interval(values: np.ndarray, videos: int) -> tuple[float, float] | None:
    """Return a 95% interval from resampled values; None for a single video.

    Plain percentiles are too narrow for a few dozen videos, so they are widened as Student's t widens a normal.
    """
    values = np.sort(values[~np.isnan(values)])
    if videos < 2 or not len(values):
        return None
    freedom = videos - 1
    student = 1.95996 + 2.37227 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3
    tail = int(NormalDist().cdf(-student * math.sqrt(videos / freedom)) * len(values))
    return float(values[tail]), float(values[-1 - tail])


def intervals(wanted: Sequence[tuple[Subset, Score]]) -> list[tuple[float, float] | None]:
    """Return each score's 95% interval."""
    return [
        interval(_centred(values, subset, score), subset.videos_behind(score))
        for (subset, score), values in zip(wanted, resample(wanted), strict=True)
    ]


def headline_intervals(subsets: Sequence[Subset]) -> list[tuple[float, float] | None]:
    return intervals([(subset, subset.headline) for subset in subsets])


def _centred(values: np.ndarray, subset: Subset, score: Score) -> np.ndarray:
    """Return a ranked score's resamples with their median moved to the score, within 0 to 1; and others as they are.

    Repeated videos make the curve of precision more jagged, and AP takes its peaks, so most resamples score too high.
    """
    if not isinstance(score, RankedScore) or np.isnan(values).all():
        return values
    return np.clip(values - np.nanmedian(values) + score.of(subset), 0, 1)
