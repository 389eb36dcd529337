"""Simulated studies of methods, each trained with several seeds and scored on the same videos."""

import numpy as np

from ray_eval.protocol.instances.ranking import SCORES
from ray_eval.scores.average_precision import Group, Overlap, ScoredTrack, TrueTrack
from ray_eval.scores.balanced import IN_FIRST_HALF, BalancedSubset, balanced
from ray_eval.scores.ranked import RankedSubset
from ray_eval.scores.subsets import CUMULATIVE_IOU, Subset, mean_of

J = mean_of("J")


def _mean(videos, j, sizes):
    return Subset("all", {"video": videos, "J": j}, (J,))


def _pooled(videos, j, sizes):
    return Subset("all", {"video": videos, "intersection": np.rint(j * sizes), "union": sizes}, (CUMULATIVE_IOU,))


def _balanced(videos, j, sizes):
    return BalancedSubset("all", {"video": videos, "J": j, IN_FIRST_HALF: videos % 3 > 0}, (balanced(J),))


def _ranked(videos, j, sizes):
    """Each true track has one prediction, whose confidence loosely follows its overlap."""
    groups, tracks = {}, np.arange(len(videos))
    for track, video, iou, size in zip(tracks.tolist(), videos.tolist(), j.tolist(), sizes.tolist(), strict=True):
        prediction = ScoredTrack(iou + size / 50_000, 1, [Overlap(0, round(iou * 1000), 1000)])
        own = groups.setdefault(video, {})
        own[len(own)] = Group([TrueTrack(track, False)], [prediction])
    categories = np.array([category for own in groups.values() for category in own])
    return RankedSubset("all", {"video": videos, "track": tracks, "category": categories}, SCORES[:1], groups)


KINDS = {"mean": _mean, "pooled": _pooled, "balanced": _balanced, "AP": _ranked}


def study(rng, kind, seeds, of_seeds, of_videos, gain=0.0, videos=30):
    """A subset for each seed of each method. The methods are equal in truth, but for the first one's `gain`.

    `of_seeds` is how much a seed moves all of a model's scores, and `of_videos` how much a video suits one method.
    """
    owners = np.repeat(np.arange(videos), rng.integers(1, 4, videos))
    ease, sizes = rng.beta(5, 2.5, videos), rng.integers(1_000, 20_000, len(owners))
    methods = []
    for count in seeds:
        suited = ease + rng.normal(0, of_videos, videos) + (0 if methods else gain)
        by_seed = suited + rng.normal(0, of_seeds, (count, 1)) + rng.normal(0, 0.04, (count, videos))
        by_track = np.clip(by_seed[:, owners] + rng.normal(0, 0.03, (count, len(owners))), 0, 1)
        methods.append([kind(owners, j, sizes) for j in by_track])
    return methods
