"""What the page keeps of one model's frames, which are read once.

A take is one of the model's rows of tracks.parquet. Most tracks have one; a model that refines its masks has several.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ray_eval.protocol.clips import TrackKey
from ray_eval.report.comparison.contests import Entry
from ray_eval.report.comparison.losses import TrackMeans, read_frames
from ray_eval.report.frames.stored import worst_positions
from ray_eval.scores.frames import Columns, rows_of


@dataclass(frozen=True, eq=False)
class ModelFrames:
    entry: Entry
    names: list[str]  # by take
    keys: list[TrackKey]  # by take, the track as all models know it
    final: dict[TrackKey, int]  # each track's last take
    takes_in: dict[str, np.ndarray]  # by subset, the take of each of its rows
    track_means: TrackMeans
    starts: np.ndarray  # of each take in `curves`
    lengths: np.ndarray
    worst: np.ndarray  # the place of each take's worst frame among its own
    means: Columns  # of each curve, by take
    evidence: Columns  # by take
    curves: Columns  # whole percent, by frame; `absent` is 100 where the object is not there

    def earlier_takes(self, subset: str) -> dict[TrackKey, int]:
        """Return the takes that count in a subset in the place of their tracks' last."""
        if len(self.final) == len(self.keys):
            return {}
        counting = self.takes_in[subset][self.entry.subsets[subset].shares()[0] > 0].tolist()
        return {self.keys[take]: take for take in counting if self.final.get(self.keys[take]) != take}


def read_model(entry: Entry, subsets: Sequence[str], frame_names: dict[TrackKey, list[str]]) -> ModelFrames:
    """Return its takes in any of the subsets. `frame_names` gains each track's, from its earliest start so far."""
    tracks, takes_in = _takes(entry, subsets)
    frames, metrics, keys = read_frames(entry, tracks), entry.metrics, entry.subjects(tracks)
    columns, starts, lengths = frames.columns, frames.tracks.starts, frames.tracks.lengths
    for key, start, length in zip(keys, starts.tolist(), lengths.tolist(), strict=True):
        if len(frame_names.get(key, ())) < length:
            frame_names[key] = frames.names.slice(start, length).to_pylist()
    defined = [curve for curve in metrics.curves if not np.isnan(columns[curve.name]).all()] or metrics.curves[:1]
    scores = {curve.name: columns[curve.name] for curve in defined}
    curves = scores | {"absent": columns["truth_area"] == 0}
    is_unread = metrics.unread(columns) if metrics.unread else np.zeros(len(frames.names), bool)
    return ModelFrames(
        entry,
        tracks["track"].tolist(),
        keys,
        {keys[take]: take for take in np.flatnonzero(tracks["is_final"]).tolist()},
        takes_in,
        TrackMeans.of(entry, frames),
        starts,
        lengths,
        worst_positions(columns, defined[0], is_unread, frames.tracks),
        {name: frames.tracks.mean(column) for name, column in scores.items()},
        {score.name: tracks[score.name] for score in metrics.evidence},
        {name: np.rint(100 * np.nan_to_num(column)).astype(np.uint8) for name, column in curves.items()},
    )


def _takes(entry: Entry, subsets: Sequence[str]) -> tuple[Columns, dict[str, np.ndarray]]:
    """Return the rows of all these subsets, each once; and for each subset, where its own are among them."""
    places, takes_in, parts = dict[TrackKey, int](), {}, []
    kept = ["video", "track", "frames", *(score.name for score in entry.metrics.evidence)]
    for name in subsets:
        tracks, known = entry.subsets[name].tracks, len(places)
        takes_in[name] = np.array([places.setdefault(key, len(places)) for key in rows_of(tracks, "video", "track")])
        columns = {column: tracks[column] for column in kept}
        columns["is_final"] = entry.metrics.subsets.final_rows(tracks)
        parts.append({column: cells[takes_in[name] >= known] for column, cells in columns.items()})
    return {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}, takes_in
