"""The Parquet files under frames/. Each holds one model's rows for one shard of the truth."""

import itertools
import json
from dataclasses import dataclass, field
from typing import Any

from ray_eval.problems import Problems
from ray_eval.protocol.benchmark import Benchmark
from ray_eval.protocol.frame_rows import Track
from ray_eval.runs import arrow
from ray_eval.scores.frames import Columns

_NAMES = ["model", "video", "track", "frame"]
_WARNINGS = "notes"  # their key in every format

TrackRows = tuple[str, str, int]  # video, track, rows


@dataclass
class ShardRemarks:
    """What measuring found beside the rows. It lies in the file's metadata."""

    warnings: Problems = field(default_factory=Problems)
    skipped: list[TrackRows] = field(default_factory=list)
    permuted: dict[str, bool] = field(default_factory=dict)  # by video of several objects
    truth_digest: int = 0  # a sum over frames
    details: dict[str, Any] = field(default_factory=dict)  # by video, where the benchmark's match keeps any
    taken_as_empty: int = 0  # missing masks
    truth_warnings: Problems = field(default_factory=Problems)

    def update(self, more: "ShardRemarks") -> None:
        self.warnings.update(more.warnings)
        self.truth_warnings.update(more.truth_warnings)
        self.skipped += more.skipped
        self.taken_as_empty += more.taken_as_empty
        self.permuted |= more.permuted
        self.details |= more.details
        self.truth_digest = (self.truth_digest + more.truth_digest) % 2**64


def track_rows(tracks: list[Track]) -> list[TrackRows]:
    return [(track.video, track.name, len(track.frames)) for track in tracks]


def encode(model: str, tracks: list[Track], frames: Columns, remarks: ShardRemarks, benchmark: Benchmark) -> bytes:
    """Return the file. `frames` are the rows of the tracks, in their order."""
    unused = benchmark.measure.unused_columns | (set() if benchmark.match.has_proposals else {"proposal"})
    lengths = [len(track.frames) for track in tracks]
    columns = {
        "model": arrow.repeated([model], [sum(lengths)]),
        "video": arrow.repeated([track.video for track in tracks], lengths),
        "track": arrow.repeated([track.name for track in tracks], lengths),
        "frame": list(itertools.chain.from_iterable(track.frames for track in tracks)),
        **{name: frames[name] for name in ("height", "width", "missing")},
        **{name: column for name, column in frames.items() if name not in unused},
    }
    metadata = vars(remarks) | {_WARNINGS: remarks.warnings.to_json(), "tracks": track_rows(tracks)}
    metadata["truth_warnings"] = remarks.truth_warnings.to_json()
    del metadata["warnings"]
    return arrow.parquet_bytes(arrow.table(columns), _NAMES, json.dumps(metadata))


def decode(data: bytes) -> tuple[list[TrackRows], Columns, ShardRemarks]:
    """Return an intact file's tracks, its columns of numbers, and its remarks."""
    table, metadata = arrow.read_intact(data, without=_NAMES)
    remarks = json.loads(metadata)
    tracks, warnings = remarks.pop("tracks"), Problems.from_json(remarks.pop(_WARNINGS))
    remarks["truth_warnings"] = Problems.from_json(remarks.get("truth_warnings", []))
    return tracks, arrow.columns(table), ShardRemarks(warnings, **remarks)
