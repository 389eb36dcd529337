"""Subsets of phrases, which are scored from what the match stored of each."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ray_eval.benchmarks.saco_veval import cgf1, hota
from ray_eval.protocol.metrics import ALL, Members, ModelTracks, SubsetRules
from ray_eval.scores.average_precision import THRESHOLDS, Group, Ranking, rank
from ray_eval.scores.frames import Columns, rows_of, select
from ray_eval.scores.ranked import ANY_SIZE, RankedScore, RankedSubset
from ray_eval.scores.subsets import Score, Subset

_Judged = tuple[int, Group, set[str]]  # a video's number, a group of it, and the true tracks that count


class PhraseSubset(RankedSubset):
    """Its tracks are phrases, and only their predictions are ranked."""

    @functools.cached_property
    def rankings(self) -> list[Ranking]:
        """One for each listed phrase in which a true track counts."""
        by_category = defaultdict(list)
        for category, judged in self._judged(self.tracks["is_listed"]):
            by_category[category].append(judged)
        return [ranking for _, groups in sorted(by_category.items()) for ranking in _ranking_if_any(groups)]

    @functools.cached_property
    def joint_ranking(self) -> list[Ranking]:
        """All phrases as one category; or nothing, if no true track counts."""
        return _ranking_if_any([judged for _, judged in self._judged(slice(None))])

    def _judged(self, rows: np.ndarray | slice) -> list[tuple[int, _Judged]]:
        """Return these phrases' categories and groups in the order that settles ties: by video id, then category."""
        keys = zip(self.tracks["video"][rows], map(int, self.tracks["track"][rows]), strict=True)
        found = []
        for number, category, video in sorted((self.video_numbers[video], category, video) for video, category in keys):
            group = self.groups[video][category]
            found.append((category, (number, group, {one.name for one in group.truths if not one.is_crowd})))
        return found


def _ranking_if_any(groups: Sequence[_Judged]) -> list[Ranking]:
    return [rank(groups, ANY_SIZE)] if any(counting for *_, counting in groups) else []


@dataclass(frozen=True)
class PhraseRules(SubsetRules):
    needs_details: bool = True

    def arranged(self, tracks: ModelTracks, members: Members, scores: tuple[Score, ...]) -> list[Subset]:
        stored = _stored(tracks)
        columns = tracks.columns | _rows(stored) | {"is_listed": np.array([one["is_listed"] for one in stored], bool)}
        groups = {
            video: {int(track): Group.of(*phrase["group"]) for track, phrase in details["phrases"].items()}
            for video, details in sorted(tracks.details.items(), key=lambda item: item[1]["id"])
        }
        subsets: list[Subset] = [PhraseSubset(ALL, columns, scores, groups)]
        for name, rows in members.items():
            own = select(columns, rows)
            videos = {*own["video"], *(video for video, names in tracks.trackless.items() if name in names)}
            subsets.append(
                PhraseSubset(name, own, scores, {video: groups[video] for video in groups if video in videos})
            )
        return subsets

    def added_columns(self, tracks: ModelTracks, attributes: object) -> Columns:
        """Return each phrase's own scores, its `text`, its `video_id` and its number of `targets`."""
        stored = _stored(tracks)
        rows = _rows(stored)
        return {
            **cgf1.of_each_phrase(rows[cgf1.COUNTS]),
            **hota.of_each_phrase(rows[hota.SUMS]),
            "text": np.array([one["text"] for one in stored], object),
            "video_id": np.array([tracks.details[video]["id"] for video in tracks.columns["video"]]),
            "targets": rows[cgf1.COUNTS][:, 0].astype(np.int64),
        }


def _stored(tracks: ModelTracks) -> list[dict[str, Any]]:
    return [tracks.details[video]["phrases"][track] for video, track in rows_of(tracks.columns, "video", "track")]


def _rows(stored: Sequence[dict[str, Any]]) -> Columns:
    """Return the two columns whose cells are rows of numbers. They are too wide for tracks.parquet."""
    return {name: np.array([one[name] for one in stored], float) for name in (cgf1.COUNTS, hota.SUMS)}


def _phrase_ap(name: str, thresholds: Sequence[int]) -> RankedScore:
    return RankedScore(
        name, lambda ranking, weights: ranking.precision(weights, thresholds), lambda subset: subset.joint_ranking
    )


RANKED_SCORES = (
    RankedScore("AP", lambda ranking, weights: ranking.precision(weights, THRESHOLDS)),
    _phrase_ap("phrase_AP", THRESHOLDS),
    _phrase_ap("phrase_AP50", [10]),
    _phrase_ap("phrase_AP75", [15]),
)
