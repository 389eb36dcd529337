"""One model's frame rows to its tracks, and its tracks to scores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ray_eval.protocol.benchmark import Benchmark
from ray_eval.protocol.clips import TrackKey
from ray_eval.protocol.metrics import ModelTracks, SubsetRules
from ray_eval.protocol.truth.catalogue import Labels, Wording
from ray_eval.protocol.two_sizes import PROTOCOL_COLUMN
from ray_eval.runs import arrow
from ray_eval.runs.shard_files import TrackRows
from ray_eval.scores import bootstrap
from ray_eval.scores.frames import Columns, joined, pixels, rows_of, select
from ray_eval.scores.subsets import Subset
from ray_eval.scores.tracks import Tracks
from ray_eval.stages.reduce.user_subsets import UserSubsets

_ROWS_AT_ONCE = 200_000

Rows = tuple[Sequence[TrackRows], Columns]


@dataclass(frozen=True)
class Grouping:
    """Which subsets there are beside `all`, and which tracks they hold."""

    own: Sequence[str] = ()
    labels: Labels = field(default_factory=Labels)
    users: UserSubsets = field(default_factory=UserSubsets)

    @property
    def names(self) -> list[str]:
        return [*self.own, *self.users.names]


def reduce_frames(shards: Iterable[Rows], benchmark: Benchmark) -> Columns | None:
    """Return a row per track, from shards in the truth's order; None if they hold no rows."""
    parts = [_reduce(whole_videos, benchmark) for whole_videos in _gather(shards)]
    return joined(parts) if parts else None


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


def _reduce(shards: list[Rows], benchmark: Benchmark) -> Columns:
    frames = joined([columns for _, columns in shards])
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
        **benchmark.metrics.track_scores(frames, tracks),
        **({"proposal": frames["proposal"][tracks.starts]} if benchmark.match.has_proposals else {}),
        **({PROTOCOL_COLUMN: frames[PROTOCOL_COLUMN][tracks.starts]} if benchmark.measure.two_sizes else {}),
        "frames": tracks.lengths,
        "missing_frames": tracks.total(frames["missing"]),
        "pixels": tracks.total(pixels(frames)),
        **{name: tracks.total(frames[name]) for name in ("truth_area", "pred_area", "intersection", "union")},
    }


def model_tracks(
    tracks: Columns, details: Mapping[str, Any], attributes: Any, grouping: Grouping, rules: SubsetRules
) -> ModelTracks:
    """Return the tracks with what subsets are made from, in the index's order where that has one."""
    labels, users = grouping.labels, grouping.users
    if labels.subsets:
        places = {key: place for place, key in enumerate(labels.subsets)}
        tracks = select(tracks, np.argsort([places[key] for key in rows_of(tracks, "video", "track")]))
    tracks = tracks | rules.added_columns(ModelTracks(tracks, details), attributes)
    if not (labels.subsets or labels.wordings or users.names or rules.derived or rules.needs_details):
        return ModelTracks(tracks | {"subsets": arrow.objects([()] * len(tracks["track"]))}, details)
    keys = list(rows_of(tracks, "video", "track"))
    derived = [(name,) for name in rules.derived(tracks)] if rules.derived else [()] * len(keys)
    tags = [(*labels.subsets.get(key, ()), *more, *users.of(*key)) for key, more in zip(keys, derived, strict=True)]
    texts = {name: arrow.objects([by_track[key] for key in keys]) for name, by_track in labels.texts.items()}
    trackless = {video: users.of(video, "") for video in sorted(details.keys() - set(tracks["video"]))}
    words = _word_columns([labels.wordings.get(key, Wording("")) for key in keys]) if labels.wordings else {}
    return ModelTracks(tracks | {"subsets": arrow.objects(tags)} | texts | words, details, trackless)


def _word_columns(wordings: Sequence[Wording]) -> Columns:
    """Return each track's `text`, and its number of `targets` if the index gives that for all."""
    columns = {"text": arrow.objects([one.text for one in wordings])}
    targets = [one.targets for one in wordings]
    return columns if None in targets else columns | {"targets": np.array(targets, np.int64)}


def summarise(subsets: Sequence[Subset]) -> dict[str, Any]:
    """Return a model's `scores` and `intervals`, as scores.json has them."""
    intervals = zip(subsets, bootstrap.headline_intervals(subsets), strict=True)
    return {
        "scores": {subset.name: subset.values() for subset in subsets},
        "intervals": {subset.name: {subset.headline.name: ends and list(ends)} for subset, ends in intervals},
    }
