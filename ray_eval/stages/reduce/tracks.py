"""One model's frame rows to its tracks, and its tracks to scores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ray_eval.benchmarks import Benchmark
from ray_eval.benchmarks.clips import TrackKey
from ray_eval.runs import arrow
from ray_eval.runs.shard_files import TrackRows
from ray_eval.scores import bootstrap, rounds
from ray_eval.scores.frames import Columns, pixels
from ray_eval.scores.subsets import Subset, select
from ray_eval.scores.tracks import Tracks
from ray_eval.stages.reduce.user_subsets import UserSubsets

_ROWS_AT_ONCE = 200_000

Rows = tuple[Sequence[TrackRows], Columns]


@dataclass(frozen=True)
class Grouping:
    """Which subsets there are beside `all`, and which tracks they hold."""

    own: Sequence[str] = ()
    tags: Mapping[TrackKey, tuple[str, ...]] = field(default_factory=dict)
    users: UserSubsets = field(default_factory=UserSubsets)

    @property
    def names(self) -> list[str]:
        return [*self.own, *self.users.names]


def reduce_frames(shards: Iterable[Rows], protocol: Benchmark) -> Columns | None:
    """A row per track, from shards in the truth's order. None if they hold no rows."""
    return joined([_reduce(whole_videos, protocol) for whole_videos in _gather(shards)])


def joined(parts: Sequence[Columns]) -> Columns | None:
    """Return the rows of all the parts, or None if there are no parts."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts else None


def _gather(shards: Iterable[Rows]) -> Iterator[list[Rows]]:
    waiting, rows = list[Rows](), 0
    for listed, frames in shards:
        if not listed:
            continue
        if rows >= _ROWS_AT_ONCE and listed[0][0] != waiting[-1][0][-1][0]:
            yield waiting
            waiting, rows = [], 0
        waiting.append((listed, frames))
        rows += len(frames["missing"])
    if waiting:
        yield waiting


def _reduce(shards: list[Rows], protocol: Benchmark) -> Columns:
    frames = {name: np.concatenate([columns[name] for _, columns in shards]) for name in shards[0][1]}
    numbers: dict[TrackKey, int] = {}
    pieces = [(numbers.setdefault((v, t), len(numbers)), rows) for listed, _ in shards for v, t, rows in listed]
    owners = np.repeat(*np.array(pieces).T)
    if len(pieces) > len(numbers):  # format 1 cut long videos over several files
        order = np.argsort(owners, kind="stable")
        frames, owners = select(frames, order), owners[order]
    tracks = Tracks(np.flatnonzero(np.diff(owners, prepend=-1)), len(owners))
    return {
        "video": arrow.objects([video for video, _ in numbers]),
        "track": arrow.objects([track for _, track in numbers]),
        **protocol.scoring.track_scores(frames, tracks),
        **({"proposal": frames["proposal"][tracks.starts]} if protocol.assigned_by else {}),
        "frames": tracks.lengths,
        "missing_frames": tracks.total(frames["missing"]),
        "pixels": tracks.total(pixels(frames)),
        **{name: tracks.total(frames[name]) for name in ("truth_area", "pred_area", "intersection", "union")},
    }


def with_subsets(tracks: Columns, protocol: Benchmark, grouping: Grouping, timings: rounds.Timings | None) -> Columns:
    """Adds what subsets are made from, and puts tracks in the index's order where that has one."""
    if grouping.tags:
        places = {key: place for place, key in enumerate(grouping.tags)}
        tracks = select(tracks, np.argsort([places[key] for key in zip(tracks["video"], tracks["track"], strict=True)]))
    if protocol.has_rounds:
        tracks = rounds.with_rounds(tracks, timings)
    if not (grouping.tags or grouping.users.names or protocol.scoring.derived_subset):
        return tracks | {"subsets": arrow.objects([()] * len(tracks["track"]))}
    keys, derive = list(zip(tracks["video"], tracks["track"], strict=True)), protocol.scoring.derived_subset
    derived = [(name,) for name in derive(tracks)] if derive else [()] * len(keys)
    tags = [
        (*grouping.tags.get(key, ()), *more, *(sorted({*grouping.users.of(*key)}) if grouping.users.names else ()))
        for key, more in zip(keys, derived, strict=True)
    ]
    return tracks | {"subsets": arrow.objects(tags)}


def summarise(subsets: Sequence[Subset]) -> dict[str, Any]:
    """A model's `scores` and `intervals`, as scores.json has them."""
    intervals = zip(subsets, bootstrap.headline_intervals(subsets), strict=True)
    return {
        "scores": {subset.name: {score.name: subset.value(score) for score in subset.scores} for subset in subsets},
        "intervals": {subset.name: {subset.headline.name: ends and list(ends)} for subset, ends in intervals},
    }
