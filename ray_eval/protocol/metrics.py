"""The metrics part: from the numbers of each frame to the scores of frames, tracks and subsets."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ray_eval.problems import counted, samples
from ray_eval.scores import j_and_f
from ray_eval.scores.balanced import IN_FIRST_HALF, BalancedSubset, balanced
from ray_eval.scores.frames import Columns, select
from ray_eval.scores.subsets import Score, Subset, SummedScore, mean_of
from ray_eval.scores.tracks import Tracks

ALL = "all"
Members = dict[str, np.ndarray]  # the rows of each named subset


def is_among(subset: str, names: Collection[str]) -> bool:
    """Return whether the subset has one of these names. `a/` stands for every `a/b`."""
    first, slash, _ = subset.partition("/")
    return subset in names or first + slash in names


@dataclass(frozen=True)
class ModelTracks:
    """One model's row per track, with what its match kept of each video beside those."""

    columns: Columns
    details: Mapping[str, Any] = field(default_factory=dict)
    trackless: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the user's subsets of videos without rows


@dataclass(frozen=True)
class SubsetRules:
    """`all` and each named subset, every one with all the scores. Other rules derive from these."""

    leading: tuple[str, ...] = (ALL,)  # those that results are quoted for
    hidden: frozenset[str] = frozenset()  # in scores.json, but too many for the screen. `a/` hides every `a/b`
    derived: Callable[[Columns], Sequence[str]] | None = None  # one more for each track, from its row
    reserved: frozenset[str] = frozenset([ALL])  # names that the user's own cannot have. `a/` takes every `a/b`
    needs_details: bool = False

    def is_shown(self, name: str) -> bool:
        return not is_among(name, self.hidden)

    def arranged(self, tracks: ModelTracks, members: Members, scores: tuple[Score, ...]) -> list[Subset]:
        named = {ALL: tracks.columns} | {name: select(tracks.columns, rows) for name, rows in members.items()}
        return [Subset(name, own, scores) for name, own in named.items()]

    def made_of(self, name: str) -> tuple[str, ...]:
        """Return the other subsets whose members decide this one's scores."""
        return ()

    def added_columns(self, tracks: ModelTracks, attributes: Any) -> Columns:
        """Return the columns that follow from the details, or from the `attributes` of the model's dump."""
        return {}

    def subject_of(self, track: str) -> str:
        """Return what a track is about, by a name that all models share. Several tracks may have one subject."""
        return track

    def final_rows(self, tracks: Columns) -> np.ndarray:
        """Return which tracks are a model's last word on their subject."""
        return np.ones(len(tracks["track"]), bool)


@dataclass(frozen=True, kw_only=True)
class Balanced(SubsetRules):
    """Each score of `all` is the mean of its scores in two subsets. Tracks in neither are not in `all`."""

    halves: tuple[str, str]

    def arranged(self, tracks: ModelTracks, members: Members, scores: tuple[Score, ...]) -> list[Subset]:
        first, second = (members[name] for name in self.halves)
        rows = np.union1d(first, second)
        both = select(tracks.columns, rows) | {IN_FIRST_HALF: np.isin(rows, first)}
        means = tuple(balanced(score) for score in scores if isinstance(score, SummedScore))
        return [BalancedSubset(ALL, both, means), *super().arranged(tracks, members, scores)[1:]]

    def made_of(self, name: str) -> tuple[str, ...]:
        return self.halves if name == ALL else ()


@dataclass(frozen=True)
class Lack:
    """Something that a dump may come without. It then has no such `score`, and has not had quite the others' test."""

    score: str
    mark: str  # a few words, to follow the model's name
    consequence: str

    def applies_to(self, scores: Mapping[str, Mapping[str, float | None]]) -> bool:
        """Return whether a model with these scores, by subset and name, came without it."""
        return scores[ALL][self.score] is None


@dataclass(frozen=True)
class Stages:
    """Subsets that hold the same objects as a model refines them. The report draws `score` over those, and `cost`."""

    noun: str
    subsets: tuple[str, ...]  # in order
    score: str
    cost: str


@dataclass(frozen=True)
class Metrics:
    frame_scores: Callable[[Columns], Columns]
    track_scores: Callable[[Columns, Tracks], Columns]
    scores: tuple[Score, ...]  # all that any subset gets
    shown: tuple[str, ...]  # those in the table on screen, the headline first
    curves: tuple[Score, ...]  # the frames' scores that the report draws. Lost J is shared out from the first
    footnote: str = ""  # how to read the table on screen
    subsets: SubsetRules = field(default_factory=SubsetRules)
    warnings: Callable[[Columns], list[str]] | None = None
    unread: Callable[[Columns], np.ndarray] | None = None  # which frames count as the worst without being read
    added: tuple[SummedScore, ...] = ()  # a plug-in's means, which every subset gets too
    headline: str | None = None  # a plug-in's choice
    caveat: str = ""  # how far the scores can be trusted. It goes wherever they are shown
    noun: str = "video"  # what people call that which the tables' column `video` names
    lack: Lack | None = None
    stages: Stages | None = None
    evidence: tuple[Score, ...] = ()  # tracks' columns that the report lists, where the curves do not explain a score

    @property
    def by_name(self) -> dict[str, Score]:
        return {score.name: score for score in (*self.scores, *self.added)}

    def subsets_of(self, tracks: ModelTracks, names: Sequence[str]) -> list[Subset]:
        """Return every subset that has scores. `names` is the list of subsets in scores.json."""
        rows = defaultdict(list)
        for row, tags in enumerate(tracks.columns["subsets"]):
            for tag in tags:
                rows[tag].append(row)
        members = {name: np.array(rows[name], np.intp) for name in names}
        return [self._with_added(subset) for subset in self.subsets.arranged(tracks, members, self.scores)]

    def _with_added(self, subset: Subset) -> Subset:
        scores = (*subset.scores, *map(subset.adapted, self.added))
        return replace(subset, scores=tuple(sorted(scores, key=lambda score: score.name != self.headline)))


def never_visible(tracks: Columns) -> list[str]:
    """Return a warning of tracks whose truth is empty throughout, such as the 127 in a truth of 0 and 128."""
    unseen = tracks["truth_area"] == 0
    names = [f"{video}/{track}" for video, track in zip(tracks["video"][unseen], tracks["track"][unseen], strict=True)]
    warning = f"the truth of {counted(len(names), 'track')} is empty in every scored frame: {samples(names)}"
    return [warning] if names else []


J_AND_F = Metrics(
    j_and_f.frame_scores,
    j_and_f.track_scores,
    j_and_f.SCORES,
    ("J&F", "J", "J_recall", "J_decay", "F", "F_recall", "F_decay"),
    (mean_of("J"), mean_of("F")),
    warnings=never_visible,
)
