"""Whether a gap between models would hold on other videos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ray_eval.scores.bootstrap import resample
from ray_eval.scores.frames import ratio
from ray_eval.scores.subsets import Score, Subset

LEVEL = 0.05


@dataclass(frozen=True)
class Gaps:
    """Square arrays: [i, j] is about model i less model j. NaN where that cannot be said."""

    difference: np.ndarray
    margin: np.ndarray  # half the width of the 95% interval, which excludes 0 exactly where p < LEVEL
    p: np.ndarray


def paired_gaps(subsets: Sequence[Subset], score: Score) -> Gaps:
    """Return the gaps between models, given one subset for each, all of the same videos.

    The bootstrap gives each difference's standard error, and Student's t the rest. Counting draws instead could
    give no p below one in DRAWS, which no correction for many models would leave standing.
    """
    values = np.array([subset.value(score) for subset in subsets], float)
    drawn = np.array(resample([(subset, score) for subset in subsets]), float)
    counts = np.array([subset.videos_behind(score) for subset in subsets])
    videos = np.minimum.outer(counts, counts)
    freedom = np.where(videos > 1, videos - 1, np.nan)
    error = np.sqrt(np.array([variance_of_rows(drawn - one) for one in drawn]) * videos / freedom)
    return student_gaps(np.subtract.outer(values, values), error, freedom)


def student_gaps(difference: np.ndarray, error: np.ndarray, freedom: np.ndarray) -> Gaps:
    """Return what Student's t makes of differences, given their standard errors and degrees of freedom."""
    from scipy.special import stdtr, stdtrit

    t = np.where(difference == 0, 0, ratio(np.abs(difference), error, np.inf))
    p = np.where(np.isnan(difference + error), np.nan, 2 * stdtr(freedom, -t))
    return Gaps(difference, stdtrit(freedom, 1 - LEVEL / 2) * error, p)


def variance_of_rows(rows: np.ndarray) -> np.ndarray:
    """Return each row's variance, leaving out NaN."""
    defined = (~np.isnan(rows)).sum(1)
    means = ratio(np.nansum(rows, 1), defined)
    return ratio(np.nansum((rows - means[:, None]) ** 2, 1), defined)


def holm(p: np.ndarray) -> np.ndarray:
    """Return a family of p-values under Holm's correction. NaN is no member of the family."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return corrected


def corrected(p: np.ndarray, baseline: int | None) -> tuple[np.ndarray, int]:
    """Return the corrected p-values in the same square, and the number of comparisons.

    A baseline that was named beforehand makes one comparison per other model. One that is picked for its score
    makes all pairs count: the best of many equal models is ahead of some by luck alone.
    """
    first, second = np.triu_indices(len(p), 1)
    if baseline is not None:
        involved = (first == baseline) | (second == baseline)
        first, second = first[involved], second[involved]
    square = np.full(p.shape, np.nan)
    square[first, second] = square[second, first] = holm(p[first, second])
    return square, int(np.count_nonzero(~np.isnan(p[first, second])))
