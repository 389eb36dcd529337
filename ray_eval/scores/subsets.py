"""Subsets of tracks, and the scores that they get."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from ray_eval.scores.frames import Columns, ratio, select


@dataclass(frozen=True)
class Score(ABC):
    """A number for a subset. Tables show it as percent, or as it is with so many `decimals`."""

    name: str
    _: KW_ONLY
    lower_is_better: bool = False
    decimals: int | None = None
    has_direction: bool = True  # False for a number that describes the test, such as a count: no value of it is better

    @abstractmethod
    def of(self, subset: "Subset") -> float:
        """Return the subset's score, or NaN where it is undefined."""

    def of_parts(self, subset: "Subset", owners: np.ndarray) -> np.ndarray:
        """Return the score of each part alone. `owners` has, for each track, the number of its part."""
        parts = np.split(np.argsort(owners, kind="stable"), np.bincount(owners).cumsum()[:-1])
        return np.array([self.of(subset.narrowed(rows)) for rows in parts], float)

    def bears_on(self, subset: "Subset") -> np.ndarray:
        """Return which tracks the score rests on: some scores are undefined for many."""
        return np.ones(len(subset.tracks["video"]), bool)


def _first_over_second(sums: np.ndarray) -> np.ndarray:
    return ratio(sums[0], sums[1])


@dataclass(frozen=True)
class SummedScore(Score):
    """A function of sums over tracks, so that resampling videos only has to sum again.

    `terms` gives the columns to sum, and `value` takes their sums along its first axis. Where the terms of a track
    depend on other tracks, `alone` is the score by which one video or track is judged.
    """

    terms: Callable[[Columns], Sequence[np.ndarray]]
    value: Callable[[np.ndarray], np.ndarray] = _first_over_second
    alone: "SummedScore | None" = None
    by_size: bool = True  # whether it means anything for the objects of one size alone

    def terms_of(self, subset: "Subset") -> np.ndarray:
        return np.array(self.terms(subset.tracks), np.float64)

    def of(self, subset: "Subset") -> float:
        return self.value(self.terms_of(subset).sum(1)).item()

    def of_parts(self, subset: "Subset", owners: np.ndarray) -> np.ndarray:
        score = self.alone or self
        return score.value(np.array([np.bincount(owners, term) for term in score.terms_of(subset)])).astype(float)

    def bears_on(self, subset: "Subset") -> np.ndarray:
        return np.nan_to_num(self.terms_of(subset)).any(0)


@dataclass(frozen=True)
class Subset:
    """Some tracks, in order, and the scores that they get. The first score is the headline."""

    name: str
    tracks: Columns
    scores: tuple[Score, ...]

    @property
    def headline(self) -> Score:
        return self.scores[0]

    @property
    def videos(self) -> set[str]:
        """The videos that a resample draws from."""
        return set(self.tracks["video"])

    @property
    def strata(self) -> Mapping[str, Hashable]:
        """The kind of each video, where a resample must keep the number of videos of each kind."""
        return {}

    def value(self, score: Score) -> float | None:
        value = score.of(self)
        return None if np.isnan(value) else value

    def values(self) -> dict[str, float | None]:
        return {score.name: self.value(score) for score in self.scores}

    def videos_behind(self, score: Score) -> int:
        """Return the number of videos by which the score's uncertainty is judged."""
        return len(set(self.tracks["video"][score.bears_on(self)]))

    def narrowed(self, rows: np.ndarray) -> "Subset":
        """Return the subset with only these of its tracks."""
        return replace(self, tracks=select(self.tracks, rows))

    def part(self, rows: np.ndarray) -> "Subset":
        """Return these of its tracks, with the scores that a subset of the user's own would get."""
        return self.narrowed(rows)

    def adapted(self, mean: SummedScore) -> SummedScore:
        """Return a plain mean over tracks, averaged the way that this subset's own scores are."""
        return mean

    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        """Return what a perfect track adds to the numerator of such a mean, and what any adds to its denominator."""
        ones = np.ones(len(self.tracks["video"]))
        return ones, ones


def mean_of(name: str, *, lower_is_better: bool = False, decimals: int | None = None) -> SummedScore:
    """Return the mean over the tracks for which the column is defined."""

    def terms(tracks: Columns) -> tuple[np.ndarray, np.ndarray]:
        return np.nan_to_num(tracks[name]), ~np.isnan(tracks[name])

    return SummedScore(name, terms, lower_is_better=lower_is_better, decimals=decimals)


def pooled(name: str) -> SummedScore:
    """Return the mean over frames, of a column that holds each track's mean over its frames."""
    return SummedScore(name, lambda tracks: (tracks[name] * tracks["frames"], tracks["frames"]))


CUMULATIVE_IOU = SummedScore("cum_IoU", lambda tracks: (tracks["intersection"], tracks["union"]))
