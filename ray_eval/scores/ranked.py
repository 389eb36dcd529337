"""Subsets whose scores rank the predictions of all videos together. Each subset and resample is ranked afresh."""

import functools
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ray_eval.scores.average_precision import Group, Ranking, rank
from ray_eval.scores.frames import ratio, select
from ray_eval.scores.subsets import Score, Subset

ANY_SIZE = 0, math.inf


@dataclass(frozen=True)
class RankedSubset(Subset):
    """Its tracks are the true ones that count. Others may still be taken by a prediction, which is then dropped."""

    groups: Mapping[str, Mapping[int, Group]]  # by video and category. The videos' order settles ties
    sizes: tuple[float, float] = ANY_SIZE  # of the predictions that are false if they take nothing

    @property
    def videos(self) -> set[str]:
        """Also those without a track that counts: their predictions can be false."""
        return set(self.groups)

    def narrowed(self, rows: np.ndarray) -> "RankedSubset":
        tracks = select(self.tracks, rows)
        videos = sorted(set(tracks["video"]), key=self.video_numbers.__getitem__)
        return replace(self, tracks=tracks, groups={video: self.groups[video] for video in videos})

    @functools.cached_property
    def rankings(self) -> list[Ranking]:
        """One for each category in which a track counts."""
        counting, by_category = defaultdict(set), defaultdict(list)
        for video, track in zip(self.tracks["video"], self.tracks["track"], strict=True):
            counting[video].add(track)
        categories = set(self.tracks["category"].tolist())
        for video, groups in self.groups.items():
            for category in categories.intersection(groups):
                by_category[category].append((self.video_numbers[video], groups[category], counting[video]))
        return [rank(by_category[category], self.sizes) for category in sorted(categories)]

    @functools.cached_property
    def video_numbers(self) -> dict[str, int]:
        return {video: number for number, video in enumerate(self.groups)}


@dataclass(frozen=True)
class RankedScore(Score):
    """A mean over the categories that have a value. `of_category` takes a ranking and the videos' weights."""

    of_category: Callable[[Ranking, np.ndarray], np.ndarray]
    rankings_of: Callable[[Any], Sequence[Ranking]] = operator.attrgetter("rankings")  # of a RankedSubset

    def of(self, subset: Subset) -> float:
        videos = list(subset.videos)
        return self.resampled(subset, videos, np.ones((len(videos), 1), np.int32)).item()

    def resampled(self, subset: Subset, videos: Sequence[str], weights: np.ndarray) -> np.ndarray:
        """Return the score under each column of `weights`, which says how often each of `videos` was drawn."""
        assert isinstance(subset, RankedSubset)
        rows = {video: row for row, video in enumerate(videos)}
        own = np.ascontiguousarray(weights[[rows[video] for video in subset.groups]], np.int32)
        by_category = [self.of_category(ranking, own) for ranking in self.rankings_of(subset)]
        values = np.reshape(by_category, (-1, weights.shape[1]))
        return ratio(np.nansum(values, 0), (~np.isnan(values)).sum(0))
