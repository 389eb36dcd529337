"""pHOTA: HOTA with each phrase of each video as a sequence of its own. All its scores are functions of sums."""

import functools

import numpy as np

from ray_eval.benchmarks.saco_veval.overlaps import Overlaps
from ray_eval.scores.frames import Columns, ratio
from ray_eval.scores.subsets import SummedScore

CONFIDENCE_TO_EXCEED = 0.5
_LEVELS = np.arange(1, 20)  # of IoU, in twentieths
SUMS = "hota_sums"  # the column that holds a row of sums for each phrase


def sums(kept: Overlaps, true_present: np.ndarray, predicted_present: np.ndarray) -> list[float]:
    """Return a phrase's row. Presence is given by frame and track.

    The row has the numbers of tracks, of true masks and of predicted masks. Then come, each for all levels, the
    matches, their three sums of association, and the sum of their IoUs.
    """
    tracks = true_present.shape[1], predicted_present.shape[1]
    totals = [float(sum(tracks)), float(true_present.sum()), float(predicted_present.sum())]
    if not kept.common.any():  # as in most phrases, so it pays to know early
        return totals + [0.0] * (5 * len(_LEVELS))
    common, union = kept.common * predicted_present[:, None], np.maximum(kept.unions(), 1)
    true_masks, predicted_masks, ious = true_present.sum(0)[:, None], predicted_present.sum(0), common / union
    earned = ratio(ious, ious.sum(1, keepdims=True) + ious.sum(2, keepdims=True) - ious, 0).sum(0)
    alignment = ratio(earned, true_masks + predicted_masks - earned, 0)
    assigned = _assigned(alignment * ious, true_present, predicted_present)

    _, truths, predictions = assigned.nonzero()
    reached = 20 * common[assigned] // union[assigned]  # the highest level at which a pair is a match in its frame
    by_reach = np.zeros((len(_LEVELS) + 2, *tracks), np.int64)
    np.add.at(by_reach, (reached, truths, predictions), 1)
    matches = by_reach[::-1].cumsum(0)[::-1][_LEVELS]  # by level, true track and prediction
    shares = (true_masks + predicted_masks - matches, true_masks, predicted_masks)
    by_level = [matches.sum((1, 2)), *(ratio(matches**2, share, 0).sum((1, 2)) for share in shares)]
    located = ((reached >= _LEVELS[:, None]) * ious[assigned]).sum(1)
    return np.hstack([totals, *by_level, located]).tolist()


def _assigned(fit: np.ndarray, true_present: np.ndarray, predicted_present: np.ndarray) -> np.ndarray:
    """Return, by frame, true track and prediction, which pairs are in the frame's best assignment."""
    from scipy.optimize import linear_sum_assignment

    # Where no track overlaps two others, all that overlap are assigned.
    overlapping = fit > 0
    is_contested = (overlapping.sum(1) > 1).any(1) | (overlapping.sum(2) > 1).any(1)
    assigned = overlapping & ~is_contested[:, None, None]
    costs, is_complete = -fit, np.logical_and(true_present.all(1), predicted_present.all(1))
    for frame in np.flatnonzero(is_contested).tolist():
        # Only the present tracks, and the true ones as rows, as the official evaluator has them: that decides ties.
        if is_complete[frame]:
            assigned[frame][linear_sum_assignment(costs[frame])] = True
        else:
            [truths], [predictions] = true_present[frame].nonzero(), predicted_present[frame].nonzero()
            rows, columns = linear_sum_assignment(costs[frame].take(truths, 0).take(predictions, 1))
            assigned[frame][truths[rows], predictions[columns]] = True
    return assigned


def _by_level(totals: np.ndarray) -> Columns:
    """Return each score by level, from sums of rows. Those lie along the first axis."""
    true_masks, predicted_masks = totals[1:3]
    matches, association, recall, precision, located = np.split(totals[3:], 5)
    detection, association = ratio(matches, true_masks + predicted_masks - matches, 0), ratio(association, matches, 0)
    return {
        "pHOTA": np.sqrt(detection * association),
        "pDetA": detection,
        "pAssA": association,
        "pDetRe": ratio(matches, true_masks, 0),
        "pDetPr": ratio(matches, predicted_masks, 0),
        "pAssRe": ratio(recall, matches, 0),
        "pAssPr": ratio(precision, matches, 0),
        "pLocA": ratio(located, matches, 1),
    }


def _terms(phrases: Columns) -> list[np.ndarray]:
    return [np.ones(len(phrases[SUMS])), *phrases[SUMS].T]


def _pooled(name: str, totals: np.ndarray) -> np.ndarray:
    """It is undefined only without any phrase."""
    return np.where(totals[0] > 0, _by_level(totals[1:])[name].mean(0), np.nan)


def _alone(name: str, totals: np.ndarray) -> np.ndarray:
    """It is undefined without any track: a phrase that is rightly left unanswered is no failure."""
    return np.where(totals[1] > 0, _pooled(name, totals), np.nan)


def of_each_phrase(rows: np.ndarray) -> Columns:
    return {name: _alone(name, np.array(_terms({SUMS: rows}))) for name in ("pHOTA", "pDetA", "pAssA")}


def _score(name: str) -> SummedScore:
    alone = SummedScore(name, _terms, functools.partial(_alone, name))
    return SummedScore(name, _terms, functools.partial(_pooled, name), alone)


SCORES = tuple(map(_score, ("pHOTA", "pDetA", "pAssA", "pDetRe", "pDetPr", "pAssRe", "pAssPr", "pLocA")))
