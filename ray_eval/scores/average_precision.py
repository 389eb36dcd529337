"""Average precision and recall of scored tracks, as COCO defines them. Nothing here is a mean over videos.

Every function takes a weight for each video, once per resample: a video that is drawn twice counts twice.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ray_eval.scores.frames import ratio

THRESHOLDS = range(10, 20)  # of IoU, in twentieths
MOST_PREDICTIONS = 100  # that are ranked, of one category in one video
HIT, FALSE, DROPPED = range(3)
_LEVELS = 101  # of recall


class TrueTrack(NamedTuple):
    name: str
    is_crowd: bool


class Overlap(NamedTuple):
    truth: int  # its position in the group
    intersection: int
    union: int


class ScoredTrack(NamedTuple):
    confidence: float
    size: float  # its mean area where it is not empty
    overlaps: Sequence[Overlap]  # those above 0, in the truth's order


@dataclass(frozen=True)
class Group:
    """One category in one video. True tracks are in their file's order, and predictions most confident first."""

    truths: Sequence[TrueTrack]
    predictions: Sequence[ScoredTrack]
    # What `taken` gave, by which tracks counted. Most subsets agree on that.
    _taken: dict[tuple[bool, ...], np.ndarray] = field(default_factory=dict, init=False, compare=False, repr=False)

    @classmethod
    def of(cls, truths: Sequence[Any], predictions: Sequence[Any]) -> "Group":
        """Return the group from its two sides, as JSON gives them back."""
        return cls([TrueTrack(*one) for one in truths], [ScoredTrack(*one) for one in predictions])

    def taken(self, counting: Container[str]) -> np.ndarray:
        """Return, by threshold and prediction, the position of the true track that it takes, or -1.

        A prediction prefers a track that is `counting`, then the highest IoU, then the last in the file.
        """
        counts = tuple(one.name in counting for one in self.truths)
        if counts not in self._taken:
            self._taken[counts] = self._match(counts)
        return self._taken[counts]

    def _match(self, counts: Sequence[bool]) -> np.ndarray:
        taken = np.full((len(THRESHOLDS), len(self.predictions)), -1)
        used: list[set[int]] = [set() for _ in THRESHOLDS]
        for place, prediction in enumerate(self.predictions):
            candidates = [
                (counts[truth], common / union, truth, 20 * common // union)
                for truth, common, union in prediction.overlaps
                if 20 * common >= THRESHOLDS[0] * union
            ]
            candidates.sort(reverse=True)
            for level, threshold in enumerate(THRESHOLDS if candidates else ()):
                for _, _, truth, reached in candidates:
                    if reached >= threshold and truth not in used[level]:
                        taken[level, place] = truth
                        if not self.truths[truth].is_crowd:
                            used[level].add(truth)
                        break
        return taken

    def outcomes(self, counting: Container[str]) -> np.ndarray:
        """Return HIT, FALSE or DROPPED by threshold and prediction, whatever the predictions' sizes."""
        # The official code notes a match by the true track's id, and so takes a match with id 0 for none.
        verdicts = [DROPPED if one.name not in counting else FALSE if one.name == "0" else HIT for one in self.truths]
        return np.array([*verdicts, FALSE])[self.taken(counting)]


@dataclass(frozen=True)
class Ranking:
    """One category's predictions in all videos, most confident first. Videos are given by number."""

    outcomes: np.ndarray  # by threshold and prediction
    videos: np.ndarray
    places_in_group: np.ndarray
    true_videos: np.ndarray  # of each true track that counts

    def precision(self, weights: np.ndarray, thresholds: Sequence[int]) -> np.ndarray:
        """Return the mean average precision for each column of `weights`, which has a row per video."""
        from ray_eval.scores.precision_kernel import add_precisions

        truths, draws = weights[self.true_videos].sum(0), weights.shape[1]
        scratch, totals = (np.empty((2, draws), np.int32), np.empty(draws)), np.zeros(draws)
        is_hit, is_judged, at_least_one = self.outcomes == HIT, self.outcomes != DROPPED, np.maximum(truths, 1.0)
        for level in map(THRESHOLDS.index, thresholds):
            judged = is_judged[level]
            add_precisions(is_hit[level][judged], self.videos[judged], weights, at_least_one, *scratch, totals)
        return np.where(truths > 0, totals / (_LEVELS * len(thresholds)), np.nan)

    def recall(self, weights: np.ndarray, most: int) -> np.ndarray:
        """Return the share of true tracks that the first `most` predictions of each group hit, over the thresholds."""
        hits = (self.outcomes == HIT).sum(0) * (self.places_in_group < most)
        found = np.flatnonzero(hits)
        return ratio(hits[found] @ weights[self.videos[found]], len(THRESHOLDS) * weights[self.true_videos].sum(0))


def rank(groups: Sequence[tuple[int, Group, Container[str]]], sizes: tuple[float, float]) -> Ranking:
    """Return the ranking of one category, from each group with its video and its counting tracks.

    Equal confidences keep the order of the groups. Only predictions of these sizes can be false.
    """
    lengths = [len(group.predictions) for _, group, _ in groups]
    predictions = [one for _, group, _ in groups for one in group.predictions]
    outcomes, first = np.full((len(THRESHOLDS), len(predictions)), FALSE), 0
    for (_, group, counting), length in zip(groups, lengths, strict=True):
        if group.truths and length:  # most groups have no true track
            outcomes[:, first : first + length] = group.outcomes(counting)
        first += length
    is_other_size = np.array([not sizes[0] <= one.size <= sizes[1] for one in predictions], bool)
    outcomes[(outcomes == FALSE) & is_other_size] = DROPPED
    order = np.argsort([-one.confidence for one in predictions], kind="stable")
    return Ranking(
        outcomes[:, order],
        np.repeat([video for video, _, _ in groups], lengths)[order],
        np.concatenate([np.arange(length) for length in lengths])[order],
        np.array([video for video, group, counting in groups for one in group.truths if one.name in counting]),
    )
