"""A benchmark: how to read it, and the frozen rules that it is scored by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ray_eval.benchmarks.clips import Catalogue, Selection
from ray_eval.counting import Tolerance
from ray_eval.scores import rounds, video
from ray_eval.scores.frames import Columns
from ray_eval.scores.subsets import Score, Subset, select
from ray_eval.scores.tracks import Tracks
from ray_eval.storage import Tree

SubsetScores = dict[str, dict[str, float | None]]
# From the tracks, and the rows of each named subset.
SubsetMaker = Callable[[Columns, dict[str, np.ndarray]], list[Subset]]
# From a model's tracks, its scores and the split, to file names and contents.
OfficialFiles = Callable[[Columns, SubsetScores, str], dict[str, bytes]]


@dataclass(frozen=True)
class Scoring:
    """From counts to scores."""

    tolerance: Tolerance
    frame_scores: Callable[[Columns], Columns]
    track_scores: Callable[[Columns, Tracks], Columns]
    scores: tuple[Score, ...]  # all that any subset gets
    shown: tuple[str, ...]  # the scores in the table on screen
    footnote: str = ""
    arrange: SubsetMaker | None = None  # where it is not `all` and each named subset, with all scores
    parts: tuple[str, ...] = ()  # subsets that are never merged: each track is in one, and there is no `all`
    hidden_subsets: frozenset[str] = frozenset()  # in scores.json, but too many for the screen
    derived_subset: Callable[[Columns], Sequence[str]] | None = None  # one more for each track, from its row

    def subsets(self, tracks: Columns, members: dict[str, np.ndarray]) -> list[Subset]:
        if self.arrange:
            return self.arrange(tracks, members)
        named = {"all": tracks} | {name: select(tracks, rows) for name, rows in members.items()}
        return [Subset(name, own, self.scores) for name, own in named.items()]


DAVIS = Scoring(
    Tolerance.DAVIS,
    video.davis_frames,
    video.davis_tracks,
    video.DAVIS_SCORES,
    ("J&F", "J", "J_recall", "J_decay", "F", "F_recall", "F_decay"),
)
REFERRING = replace(DAVIS, shown=("J&F", "J", "F", "mean_IoU", "cum_IoU", "Prec@0.5", "J_jitter"))
INTERACTIVE = replace(
    DAVIS, scores=rounds.SCORES, arrange=rounds.round_subsets, shown=("AUC", "J&F@60s", "J&F", "seconds")
)
MOSE = Scoring(
    Tolerance.MOSE,
    video.mose_frames,
    video.mose_tracks,
    video.MOSE_SCORES,
    ("J&Fdot", "J", "Fdot", "J&Fdot_d", "J&Fdot_r", "F", "J&F"),
)


@dataclass(frozen=True)
class Manual:
    """Shown by `ray-eval benchmarks NAME` and in docs/benchmarks.md, as Markdown."""

    summary: str
    truth: str
    prediction: str
    rules: str
    checked_against: str
    ours: str = ""  # rules that no official program settles


@dataclass(frozen=True)
class Benchmark:
    name: str
    manual: Manual
    read: Callable[[Tree, Selection], Catalogue]
    scoring: Scoring
    split: str | None  # the default; None if it has no splits
    official: OfficialFiles | None = None
    options: frozenset[str] = frozenset()  # beyond those that every benchmark takes

    objects: Literal["binary", "first frame", "any frame"] = "binary"  # which ids are objects, absent an index
    skips_ends: bool = False  # the first and last frames are not scored
    other_ids: Literal["refused", "ignored"] = "refused"  # predicted ids that are no object
    assigned_by: str | None = None  # predicted ids are proposals, assigned by J and this score
    clears_void: bool = False  # a true 255 is cut out of both masks
    white_is_id: bool = False  # a true 255 is an id like any other
    starts_late: bool = False  # a track starts where either mask first shows it
    has_rounds: bool = False
    frames_are_tracks: bool = False  # an image's phrases stand where a video's frames do
    network_side: int | None = None  # a square prediction of this side is scored against shrunken truth
    takes_json: bool = False  # predictions may be one JSON file of RLE
    track_argument: tuple[str, str] = "", "none"  # a pattern for Evaluator.add's `track`, and the same in words
    upload_folder: str = ""  # where the benchmark's server wants the videos in an archive
