"""The metrics for scored tracks: AP and AR, by subset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ray_eval.protocol.instances.all_pairs import groups_of
from ray_eval.protocol.metrics import ALL, Members, ModelTracks, SubsetRules, is_among
from ray_eval.scores.average_precision import THRESHOLDS
from ray_eval.scores.frames import Columns, ratio, region_j, select
from ray_eval.scores.ranked import ANY_SIZE, RankedScore, RankedSubset
from ray_eval.scores.subsets import Score, Subset
from ray_eval.scores.tracks import Tracks


@dataclass(frozen=True, kw_only=True)
class Ranked(SubsetRules):
    """In a subset of the benchmark's own, a prediction in any video can be false; in a user's, only in its videos."""

    own: tuple[str, ...]  # the names of the benchmark's subsets. `a/` stands for every `a/b`
    sizes: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # of the predictions that can be false
    needs_details: bool = True

    def arranged(self, tracks: ModelTracks, members: Members, scores: tuple[Score, ...]) -> list[Subset]:
        groups = groups_of(tracks.details)
        subsets: list[Subset] = [RankedSubset(ALL, tracks.columns, scores, groups)]
        for name, rows in members.items():
            columns, scope = select(tracks.columns, rows), groups
            if not is_among(name, self.own):
                videos = {*columns["video"], *(video for video, names in tracks.trackless.items() if name in names)}
                scope = {video: some for video, some in groups.items() if video in videos}
            subsets.append(RankedSubset(name, columns, scores, scope, self.sizes.get(name, ANY_SIZE)))
        return subsets

    def added_columns(self, tracks: ModelTracks, attributes: object) -> Columns:
        """Return each true track's `recall`, the share of the thresholds at which it is taken; and its `category`."""
        found = {}
        for video, groups in groups_of(tracks.details).items():
            for category, group in groups.items():
                taken = group.taken({one.name for one in group.truths if not one.is_crowd})
                for place, one in enumerate(group.truths):
                    found[video, one.name] = (taken == place).any(1).mean(), category
        keys = zip(tracks.columns["video"], tracks.columns["track"], strict=True)
        recall, categories = zip(*(found[key] for key in keys), strict=True)
        return {"recall": np.array(recall), "category": np.array(categories, np.int64)}


def frame_scores(frames: Columns) -> Columns:
    return {"J": region_j(frames)}


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
    return {"IoU": ratio(tracks.sum(frames["intersection"]), tracks.sum(frames["union"]), 0)}


def nothing_overlaps(tracks: Columns) -> list[str]:
    if tracks["IoU"].any():
        return []
    return ["no prediction overlaps a true track of its category. Are the masks empty, or the category ids another's?"]


def _precision(name: str, thresholds: Sequence[int]) -> RankedScore:
    return RankedScore(name, lambda ranking, weights: ranking.precision(weights, thresholds))


def _recall(most: int) -> RankedScore:
    return RankedScore(f"AR{most}", lambda ranking, weights: ranking.recall(weights, most))


SCORES = (_precision("AP", THRESHOLDS), _precision("AP50", [10]), _precision("AP75", [15]), *map(_recall, (1, 10, 100)))
