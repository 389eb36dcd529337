"""Whether a gap between methods would hold with other training seeds, on other videos.

A method's score is the mean over its seeds, and has two sources of error. The spread of the seeds shows one, and the
bootstrap over videos the other. Both also hold each seed's luck on single videos, which must count only once. This is
the model of Obuchowski and Rockette for studies with several readers and cases, with seeds for readers.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ray_eval.scores.bootstrap import resample
from ray_eval.scores.differences import Gaps, paired_gaps, student_gaps, variance_of_rows
from ray_eval.scores.subsets import Score, Subset


@dataclass(frozen=True)
class _Method:
    seeds: int
    videos: int
    mean: float
    drawn: np.ndarray  # the mean under each draw of videos
    spread: float  # the variance between its seeds; 0 for a single one
    luck: float  # the part of that which the draws show too


def method_gaps(methods: Sequence[Sequence[Subset]], score: Score) -> tuple[Gaps, np.ndarray]:
    """Return the gaps between methods, given one subset for each seed, and half the width of each mean's 95% interval.

    Seeds are not paired across methods. A single model is taken to vary as much as the seeds that it is set against,
    and two single models get the test over videos alone.
    """
    if all(len(seeds) == 1 for seeds in methods):
        return paired_gaps([seeds[0] for seeds in methods], score), np.full(len(methods), np.nan)
    draws = iter(resample([(subset, score) for seeds in methods for subset in seeds]))
    found = [_method(seeds, np.array([next(draws) for _ in seeds], float), score) for seeds in methods]
    means = np.array([one.mean for one in found])
    of_pairs = np.array([[_error_of_gap(first, second) for second in found] for first in found])
    of_means = np.array([_error(one.drawn, one.videos, [(one, 1 / one.seeds)]) for one in found])
    gaps = student_gaps(np.subtract.outer(means, means), of_pairs[..., 0], of_pairs[..., 1])
    return gaps, student_gaps(means, of_means[:, 0], of_means[:, 1]).margin


def _method(seeds: Sequence[Subset], drawn: np.ndarray, score: Score) -> _Method:
    values, mean_drawn = np.array([subset.value(score) for subset in seeds], float), drawn.mean(0)
    others = max(len(seeds) - 1, 1)
    return _Method(
        len(seeds),
        min(subset.videos_behind(score) for subset in seeds),
        values.mean(),
        mean_drawn,
        np.square(values - values.mean()).sum() / others,
        variance_of_rows(drawn - mean_drawn).sum() / others,
    )


def _error_of_gap(first: _Method, second: _Method) -> tuple[float, float]:
    if min(first.seeds, second.seeds) == 1:
        weights = [(one, 1 / one.seeds + 1) for one in (first, second)]
    else:
        weights = [(one, 1 / one.seeds) for one in (first, second)]
    return _error(first.drawn - second.drawn, min(first.videos, second.videos), weights)


def _error(drawn: np.ndarray, videos: int, weights: Sequence[tuple[_Method, float]]) -> tuple[float, float]:
    """Return a standard error and its degrees of freedom. `weights` says how much of each method's spread it holds."""
    if videos < 2:
        return np.nan, np.nan
    weights = [(one, weight) for one, weight in weights if one.seeds > 1]
    unbiased = videos / (videos - 1)
    of_videos = variance_of_rows(drawn[None]).item() * unbiased
    counted_twice = sum(one.luck * weight for one, weight in weights) * unbiased
    beyond_luck = np.maximum(of_videos - counted_twice, 0)
    of_seeds = sum(one.spread * weight for one, weight in weights)
    variance = beyond_luck + of_seeds
    if variance == 0:
        return 0, videos - 1
    # Welch's degrees of freedom for the seeds, then their harmonic mean with the videos', weighted by variance.
    # Satterthwaite's rule for all three parts raises too many alarms when two or three seeds happen to agree.
    squares = sum((one.spread * weight) ** 2 / (one.seeds - 1) for one, weight in weights)
    return np.sqrt(variance), variance / (beyond_luck / (videos - 1) + (squares / of_seeds if of_seeds else 0))
