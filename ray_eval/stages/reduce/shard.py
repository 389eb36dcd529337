"""The storing task: it joins a shard's pieces, writes each model's frames, and reduces them to tracks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ray_eval import storage
from ray_eval.protocol.benchmark import Benchmark
from ray_eval.protocol.clips import TrackKey
from ray_eval.protocol.frame_rows import ROW, Track
from ray_eval.runs import paths, shard_files
from ray_eval.runs.manifest import Stamps
from ray_eval.runs.settings import Settings
from ray_eval.runs.shard_files import ShardRemarks
from ray_eval.scores.frames import Columns
from ray_eval.stages.measure.task import Counts
from ray_eval.stages.reduce.likely_mistakes import look_permuted
from ray_eval.stages.reduce.tracks import reduce_frames
from ray_eval.storage import Fence


@dataclass(frozen=True)
class ReducedShard:
    """A row per track of one model, from the shard files named."""

    tracks: Columns | None
    remarks: ShardRemarks
    files: Stamps


def store_shard(
    pieces: Sequence[Mapping[str, Counts]], keys: Mapping[str, str], settings: Settings, out: str, fence: Fence
) -> dict[str, ReducedShard]:
    """Write a file for each model in `keys`, and return its tracks."""
    stored, benchmark = {}, settings.benchmark
    for model, key in keys.items():
        tracks, frames, remarks = join_pieces([piece[model] for piece in pieces], benchmark)
        data = shard_files.encode(model, tracks, frames, remarks, benchmark)
        path = paths.shard_path(model, key, data)
        files = {path: fence.write(storage.join(out, path), data).stamp}
        stored[model] = ReducedShard(
            reduce_frames([(shard_files.track_rows(tracks), frames)], benchmark), remarks, files
        )
    return stored


def join_pieces(pieces: Iterable[Counts], benchmark: Benchmark) -> tuple[list[Track], Columns, ShardRemarks]:
    """Return one model's whole tracks, their rows as columns, and the remarks. None of them shows the cut."""
    stretches: dict[TrackKey, list[Track]] = defaultdict(list)
    remarks, rivals = ShardRemarks(), dict[str, list[str]]()
    for counts in pieces:
        remarks.update(counts.remarks)
        rivals |= counts.rivals
        for track in counts.tracks:
            stretches[track.video, track.name].append(track)
    tracks = {key: _whole(some) for key, some in stretches.items()}
    remarks.permuted = look_permuted({video: [tracks[video, name] for name in rivals[video]] for video in rivals})
    no_rows = np.zeros((0, len(ROW) + len(benchmark.measure.extras)), np.int32)
    rows = np.concatenate([no_rows, *(track.rows for track in tracks.values())])
    return list(tracks.values()), benchmark.frame_columns(rows), remarks


def _whole(stretches: list[Track]) -> Track:
    first = stretches[0]
    if len(stretches) == 1:
        return first
    frames = [frame for stretch in stretches for frame in stretch.frames]
    return Track(first.video, first.name, frames, np.concatenate([stretch.rows for stretch in stretches]))
