"""A subset's scores. Each is a function of sums over tracks, so resampling videos recomputes it exactly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ray_eval.scores.frames import Columns, ratio

# Tables show scores as percent, except these, which get so many decimals.
PLAIN_SCORES = {"S": 3, "S_official": 3, "seconds": 1, "count": 0}


def _first_over_second(sums: np.ndarray) -> np.ndarray:
    return ratio(sums[0], sums[1])


@dataclass(frozen=True)
class Score:
    """`terms` gives columns to sum over a subset's tracks. `value` takes their sums, along its first axis."""

    name: str
    terms: Callable[[Columns], Sequence[np.ndarray]]
    value: Callable[[np.ndarray], np.ndarray] = _first_over_second
    lower_is_better: bool = False


@dataclass(frozen=True)
class Subset:
    """Some tracks, in order, and the scores that they get. The first score is the headline."""

    name: str
    tracks: Columns
    scores: tuple[Score, ...]

    @property
    def headline(self) -> Score:
        return self.scores[0]

    def terms(self, score: Score) -> np.ndarray:
        return np.array(score.terms(self.tracks), np.float64)

    def value(self, score: Score) -> float | None:
        value = score.value(self.terms(score).sum(1)).item()
        return None if np.isnan(value) else value


def select(tracks: Columns, members: np.ndarray) -> Columns:
    return {name: column[members] for name, column in tracks.items()}


def mean_of(name: str, *, lower_is_better: bool = False) -> Score:
    """The mean over the tracks for which the column is defined."""
    return Score(
        name, lambda tracks: (np.nan_to_num(tracks[name]), ~np.isnan(tracks[name])), lower_is_better=lower_is_better
    )


def pooled(name: str) -> Score:
    """The mean over frames, of a column that holds each track's mean over its frames."""
    return Score(name, lambda tracks: (tracks[name] * tracks["frames"], tracks["frames"]))


CUMULATIVE_IOU = Score("cum_IoU", lambda tracks: (tracks["intersection"], tracks["union"]))
