"""Where one model loses J, from its stored frames: in all, by size, by video and by track."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ray_eval.errors import InputError
from ray_eval.report.comparison.contests import Entry
from ray_eval.report.comparison.ranking import RankedModel, mean_if_defined
from ray_eval.runs import arrow
from ray_eval.runs.run import frame_tables
from ray_eval.scores import causes, sizes
from ray_eval.scores.frames import Columns, ratio, select
from ray_eval.scores.subsets import Score, Subset
from ray_eval.scores.tracks import Tracks

if TYPE_CHECKING:
    import pyarrow as pa

_NUMBERS = ("height", "width", "missing", "truth_area", "pred_area", "intersection")


@dataclass(frozen=True)
class Frames:
    """One model's frame rows for some tracks, track by track in the order asked for."""

    columns: Columns
    names: "pa.ChunkedArray"
    tracks: Tracks


@dataclass(frozen=True)
class Breakdown:
    """A subset cut into videos or objects: each one's score, and its lost J by cause."""

    places: dict[Any, int]  # in the arrays, by video or by video and track
    values: np.ndarray
    causes: Columns  # empty where there is no J


@dataclass(frozen=True)
class Losses:
    causes: dict[str, float]  # empty where there is no J
    sizes: dict[str, float | None]
    videos: Breakdown
    tracks: Breakdown


@dataclass(frozen=True)
class TrackMeans:
    """All that losses need of some tracks' frames."""

    causes: Columns
    has_j: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, entry: Entry, frames: Frames) -> "TrackMeans":
        j, tracks = frames.columns[entry.metrics.curves[0].name], frames.tracks
        lost = {name: tracks.mean(column) for name, column in causes.frame_causes(frames.columns, j).items()}
        return cls(lost, tracks.sum(~np.isnan(j)) > 0, sizes.track_sizes(frames.columns, tracks))

    def narrowed(self, rows: np.ndarray) -> "TrackMeans":
        return TrackMeans(select(self.causes, rows), self.has_j[rows], self.sizes[rows])


def read_frames(entry: Entry, tracks: Columns) -> Frames:
    """`tracks` has the `video`, the `track` and the number of `frames` of each."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def keys(video: Any, track: Any) -> Any:
        return pc.binary_join_element_wise(video, track, arrow.array(["\0"])[0])

    names = ["video", "track", "frame", *_NUMBERS, *(curve.name for curve in entry.metrics.curves)]
    table = pa.concat_tables(shard.select(names) for shard in frame_tables(entry.run, entry.model))
    wanted = keys(arrow.array(tracks["video"]), arrow.array(tracks["track"]))
    places = arrow.column_of(pc.index_in(keys(table["video"], table["track"]), wanted))
    owners = np.nan_to_num(places, nan=-1).astype(np.intp)
    order = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
    if not np.array_equal(np.bincount(owners[order], minlength=len(wanted)), tracks["frames"]):
        raise InputError(f"{entry.run.uri} changed while it was read. Wait until its scoring has finished.")
    table = table.drop_columns(["video", "track"]).take(arrow.array(order))
    starts = np.cumsum(tracks["frames"]) - tracks["frames"]
    return Frames(arrow.columns(table.drop_columns(["frame"])), table["frame"], Tracks(starts, len(order)))


def losses_of(entry: Entry, subset: Subset, score: Score, means: TrackMeans) -> Losses:
    lost, weights = causes.track_causes(subset, means.causes)
    if not means.has_j.any():
        lost = {}

    def breakdown(keys: Sequence[Hashable]) -> Breakdown:
        places: dict[Any, int] = {}
        owners = np.array([places.setdefault(key, len(places)) for key in keys])
        total = np.bincount(owners, weights)
        by_cause = {name: ratio(np.bincount(owners, column), total) for name, column in lost.items()}
        return Breakdown(places, score.of_parts(subset, owners), by_cause)

    return Losses(
        {name: float(column.sum() / weights.sum()) for name, column in lost.items()},
        sizes.scores_by_size(subset, score, means.sizes),
        breakdown(subset.tracks["video"].tolist()),
        breakdown(entry.subjects(subset.tracks)),
    )


def mean_losses(ranked: RankedModel, score: Score) -> Losses:
    """Return a model's losses, or the mean of a group's seeds'. Only one model's frames are in memory at a time."""
    subsets = {seed: seed.subsets[ranked.subset_name] for seed in ranked.contender.seeds}
    each = [
        losses_of(seed, subset, score, TrackMeans.of(seed, read_frames(seed, subset.tracks)))
        for seed, subset in subsets.items()
    ]
    if len(each) == 1:
        return each[0]
    return Losses(
        {name: float(np.mean([one.causes[name] for one in each])) for name in each[0].causes},
        {name: mean_if_defined([one.sizes.get(name) for one in each]) for name in each[0].sizes},
        _mean_breakdown([one.videos for one in each]),
        _mean_breakdown([one.tracks for one in each]),
    )


def _mean_breakdown(each: Sequence[Breakdown]) -> Breakdown:
    keys = [key for key in each[0].places if all(key in one.places for one in each)]
    rows = [np.array([one.places[key] for key in keys], np.intp) for one in each]

    def mean(columns: Sequence[np.ndarray]) -> np.ndarray:
        return np.mean([column[own] for column, own in zip(columns, rows, strict=True)], 0)

    by_cause = {name: mean([one.causes[name] for one in each]) for name in each[0].causes}
    return Breakdown({key: at for at, key in enumerate(keys)}, mean([one.values for one in each]), by_cause)


def causes_shown(losses: Sequence[Losses]) -> list[str]:
    """Return the common causes, and the others where they cost some model anything."""
    found = {name for one in losses for name, lost in one.causes.items() if lost or name in causes.COMMON_CAUSES}
    return [name for name in causes.CAUSES if name in found]
