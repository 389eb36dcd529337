"""cgF1: how well a model says whether a phrase applies at all, times its F1 on the phrases that do.

Everything follows from `counts`: each phrase's numbers of true and predicted tracks, and of hits at each threshold.
"""

import functools

import numpy as np

from ray_eval.benchmarks.saco_veval.overlaps import Overlaps
from ray_eval.scores.average_precision import THRESHOLDS
from ray_eval.scores.frames import Columns, ratio
from ray_eval.scores.subsets import SummedScore

LEAST_CONFIDENCE = 0.5  # which is enough
COUNTS = "cgf1_counts"  # the column that holds a row of counts for each phrase
_EPSILON, _MCC_EPSILON = 1e-4, 1e-6  # the official code's. The first moves the fifth decimal
_THRESHOLDS_BY_SUFFIX = {"": slice(None), "_50": slice(0, 1), "_75": slice(5, 6)}


def counts(kept: Overlaps) -> list[int]:
    """Return a phrase's row, from its confident predictions and its true tracks that are no crowd."""
    from scipy.optimize import linear_sum_assignment

    common, union = kept.track_ious()
    # Predictions as rows, as the official evaluator has them: that decides ties.
    predictions, truths = linear_sum_assignment(-(common / union).T)
    twentieths = (20 * common // union)[truths, predictions].tolist()
    return [*common.shape, *(sum(reached >= threshold for reached in twentieths) for threshold in THRESHOLDS)]


def of_each_phrase(rows: np.ndarray, thresholds: slice = slice(None)) -> Columns:
    """Return each phrase's TP, FP, FN and F1, as means over the thresholds."""
    truths, predictions, hits = rows[:, 0], rows[:, 1], rows[:, 2:][:, thresholds].mean(1)
    return {"TP": hits, "FP": predictions - hits, "FN": truths - hits, "F1": ratio(2 * hits, truths + predictions, 1)}


def _terms(phrases: Columns) -> list[np.ndarray]:
    """Return which phrases are true and false positives and false and true negatives; then F1's own terms."""
    truths, predictions, *hits = phrases[COUNTS].T
    applies, claimed = truths > 0, predictions > 0
    kinds = applies & claimed, ~applies & claimed, applies & ~claimed, ~applies & ~claimed
    return [*kinds, truths, predictions * applies, *hits]


def _mcc(sums: np.ndarray) -> np.ndarray:
    tp, fp, fn, tn = sums[:4]
    correlation = (tp * tn - fp * fn) / (np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) + _MCC_EPSILON)
    return np.where(sums[:4].any(0), correlation, np.nan)


def _pmf1(sums: np.ndarray, thresholds: slice) -> np.ndarray:
    truths, predictions, hits = sums[4], sums[5], sums[6:][thresholds]
    precision, recall = hits / (predictions + _EPSILON), hits / (truths + _EPSILON)
    return np.where(sums[:4].any(0), (2 * precision * recall / (precision + recall + _EPSILON)).mean(0), np.nan)


def _cgf1(sums: np.ndarray, thresholds: slice) -> np.ndarray:
    return _pmf1(sums, thresholds) * _mcc(sums) + 0.0  # the sum turns a negative zero into 0


def _mean_f1(thresholds: slice) -> SummedScore:
    """What one video or phrase is judged by: a correlation needs phrases of both kinds."""
    return SummedScore(
        "F1", lambda phrases: (of_each_phrase(phrases[COUNTS], thresholds)["F1"], np.ones(len(phrases[COUNTS])))
    )


_ACCURACY = SummedScore("accuracy", _terms, lambda sums: ratio(sums[0] + sums[3], sums[:4].sum(0)))
SCORES = (
    *(
        SummedScore(name + suffix, _terms, functools.partial(value, thresholds=some), _mean_f1(some), by_size=False)
        for name, value in (("cgF1", _cgf1), ("pmF1", _pmf1))
        for suffix, some in _THRESHOLDS_BY_SUFFIX.items()
    ),
    SummedScore("IL_MCC", _terms, _mcc, _ACCURACY, by_size=False),
)
