"""A subset whose scores are the means of two halves' scores, however many tracks each half has."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ray_eval.scores.frames import Columns, ratio, select
from ray_eval.scores.subsets import Score, Subset, SummedScore

IN_FIRST_HALF = "in_first_half"  # a column that such a subset's tracks have


@dataclass(frozen=True)
class BalancedSubset(Subset):
    @property
    def strata(self) -> Mapping[str, Hashable]:
        """Videos stay whole, so one with tracks of both halves is of a third kind."""
        halves = defaultdict(set)
        for video, is_first in zip(self.tracks["video"], self.tracks[IN_FIRST_HALF].tolist(), strict=True):
            halves[video].add(is_first)
        return {video: frozenset(some) for video, some in halves.items()}

    def videos_behind(self, score: Score) -> int:
        """The half with fewer videos decides, as it weighs as much as the other."""
        counted = score.bears_on(self)
        return min(len(set(self.tracks["video"][counted & half])) for half in _halves(self.tracks))

    def part(self, rows: np.ndarray) -> Subset:
        """Only the whole is balanced."""
        plain = (score.alone for score in self.scores if isinstance(score, SummedScore) and score.alone)
        return Subset(self.name, select(self.tracks, rows), tuple(plain))

    def adapted(self, mean: SummedScore) -> SummedScore:
        return balanced(mean)

    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        first, second = (ratio(half, half.sum(), 0) for half in _halves(self.tracks))
        return first + second, first + second


def balanced(score: SummedScore) -> SummedScore:
    """Return the mean of the score over the two halves. It is undefined if either has no value."""

    def terms(tracks: Columns) -> list[np.ndarray]:
        return [term * half for half in _halves(tracks) for term in score.terms(tracks)]

    def value(sums: np.ndarray) -> np.ndarray:
        first, second = np.split(sums, 2)
        return (score.value(first) + score.value(second)) / 2

    return replace(score, terms=terms, value=value, alone=score)


def _halves(tracks: Columns) -> tuple[np.ndarray, np.ndarray]:
    return tracks[IN_FIRST_HALF], ~tracks[IN_FIRST_HALF]
