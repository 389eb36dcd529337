"""The Parquet files under frames/: one per model and shard, named <key>-<CRC of the file>.parquet."""

import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ray_eval import storage
from ray_eval.benchmarks import Benchmark
from ray_eval.counting import Tolerance
from ray_eval.pipeline.folder import arrow
from ray_eval.pipeline.problems import Problems
from ray_eval.pipeline.request import short_digest
from ray_eval.pipeline.workers.tally import ROW, Track, columns_of
from ray_eval.scores.frames import Columns

_NAME = re.compile(r"(frames/[^/]+/[0-9a-f]+)-([0-9a-f]{8})\.parquet")
_NAMES = ["model", "video", "track", "frame"]
_FACTS = "ray_eval"

TrackRows = tuple[str, str, int]  # video, track, rows


@dataclass
class Facts:
    """What the aggregation needs beside the rows. It lies in the file's metadata."""

    notes: Problems
    tracks: list[TrackRows] = field(default_factory=list)  # in the order of the rows
    skipped: list[TrackRows] = field(default_factory=list)
    permuted: dict[str, bool] = field(default_factory=dict)  # by video of several objects
    truth_digest: int = 0


def stem(model: str, key: str) -> str:
    """A file's path less its CRC. Readers take `=` in a folder's name for a column and skip a leading `_`."""
    return f"frames/{re.sub('[^A-Za-z0-9]+', '-', model).strip('-')[:40] or 'model'}-{short_digest([model])}/{key}"


def by_stem(paths: Iterable[str]) -> dict[str, str]:
    return {match[1]: path for path in sorted(paths) if (match := _NAME.fullmatch(path))}


def write(out: str, model: str, key: str, tracks: list[Track], facts: Facts, protocol: Benchmark) -> str:
    """Returns the file's path within the run."""
    facts.tracks = [(track.video, track.name, len(track.frames)) for track in tracks]
    metadata = {_FACTS: json.dumps(vars(facts) | {"notes": facts.notes.to_json()})}
    data = arrow.parquet_bytes(arrow.table(frame_columns(model, tracks, protocol)), _NAMES, metadata)
    path = f"{stem(model, key)}-{zlib.crc32(data):08x}.parquet"
    storage.write(storage.join(out, path), data)
    return path


def frame_columns(model: str, tracks: list[Track], protocol: Benchmark) -> dict[str, np.ndarray | list[str]]:
    rows = np.concatenate([np.zeros((0, len(ROW)), np.int32), *(track.rows for track in tracks)])
    unused = {
        Tolerance.NONE: ("_boundary", "_matched", "_dot", "has_truth"),
        Tolerance.DAVIS: ("_dot", "has_truth"),
        Tolerance.MOSE: ("has_truth",),
    }[protocol.scoring.tolerance] + ("proposal",) * (not protocol.assigned_by)
    frames = columns_of(rows, protocol)
    return {
        "model": [model] * len(rows),
        "video": [name for track in tracks for name in [track.video] * len(track.frames)],
        "track": [name for track in tracks for name in [track.name] * len(track.frames)],
        "frame": [name for track in tracks for name in track.frames],
        **{name: frames[name] for name in ("height", "width", "missing")},
        **{name: column for name, column in frames.items() if not name.endswith(unused)},
    }


def is_intact(path: str, data: bytes) -> bool:
    return path.endswith(f"-{zlib.crc32(data):08x}.parquet")


def parse(path: str, data: bytes) -> tuple[Facts, Columns] | None:
    """The columns of numbers. None if the file is not as it was written."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    if not is_intact(path, data):
        return None
    file = pq.ParquetFile(pa.BufferReader(data))
    facts = json.loads(file.metadata.metadata[_FACTS.encode()])
    table = file.read([name for name in file.schema.names if name not in _NAMES], use_threads=False)
    return Facts(**facts | {"notes": Problems.from_json(facts["notes"])}), arrow.columns(table)
