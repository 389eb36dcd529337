"""The reducing task: one model's tracks to its scores, which are kept beside its official files."""

import itertools
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.protocol.metrics import ModelTracks
from ray_eval.runs import arrow, paths
from ray_eval.runs.digests import short_digest
from ray_eval.runs.folder import StoredShard
from ray_eval.runs.manifest import CAVEAT, TRACKLESS, ModelRecord, Stamps
from ray_eval.runs.settings import Settings
from ray_eval.runs.shard_files import ShardRemarks
from ray_eval.scores.frames import joined
from ray_eval.stages.reduce.likely_mistakes import likely_mistakes, unmatched_tracks
from ray_eval.stages.reduce.shard import ReducedShard
from ray_eval.stages.reduce.stored import read_shards
from ray_eval.stages.reduce.tracks import Grouping, model_tracks, summarise
from ray_eval.storage import Fence
from ray_eval.version import __version__


@dataclass(frozen=True)
class ReducedModel:
    """With no files and none lost, the model has no track to score."""

    files: Stamps = field(default_factory=dict)  # its shards, its official files and its reduced tracks
    lost: list[str] = field(default_factory=list)  # the paths of shards that are absent or damaged
    refusal: InputError | None = None  # why its tracks cannot be scored together


def reduce_model(
    name: str,
    record: ModelRecord,
    shards: Sequence[ReducedShard | StoredShard],
    grouping: Grouping,
    videos_chosen: int,
    settings: Settings,
    out: str,
    fence: Fence,
) -> ReducedModel:
    """Score a model from its shards, in the truth's order. The settings' split is the one that was found."""
    benchmark, parts, lost = settings.benchmark, list[ReducedShard](), list[str]()
    for is_reduced, run in itertools.groupby(shards, lambda shard: isinstance(shard, ReducedShard)):
        neighbours: list[Any] = list(run)
        if not is_reduced:
            reduced, absent = read_shards(out, dict(neighbours), benchmark, fence)
            neighbours, lost = [reduced], lost + absent
        parts += neighbours
    filled = [part.tracks for part in parts if part.tracks]
    if lost or not filled:
        return ReducedModel(lost=lost)

    remarks, files, metrics = ShardRemarks(), Stamps(), benchmark.metrics
    for part in parts:
        remarks.update(part.remarks)
        files |= part.files
    model = model_tracks(joined(filled), remarks.details, record.attributes, grouping, metrics.subsets)
    tracks, two_sizes = model.columns, benchmark.measure.two_sizes
    try:
        protocol = {"size": two_sizes.name_for(tracks, record.root)} if two_sizes else {}
    except InputError as error:
        return ReducedModel(refusal=error)
    regrouping = grouping.labels.regrouping
    choices = protocol | dict([regrouping.signature] if regrouping else [])
    results: dict[str, Any] = {
        **summarise(metrics.subsets_of(model, grouping.names)),
        **_provenance(model, settings, remarks, choices, videos_chosen),
        **({"protocol": protocol} if protocol else {}),
        **({CAVEAT: regrouping.caveat} if regrouping else {}),
        "truth_digest": f"{remarks.truth_digest:016x}",
        "warnings": [
            *remarks.truth_warnings.messages("the truth"),
            *record.warnings,
            *remarks.warnings.messages(record.root),
            *([] if remarks.details else likely_mistakes(tracks, remarks.permuted)),  # or rows omit predictions
            *(metrics.warnings(tracks) if metrics.warnings else ()),
            *unmatched_tracks(tracks, grouping.users),
        ],
    }
    if model.trackless:
        results[TRACKLESS] = model.trackless
    official = benchmark.official(tracks, results["scores"], settings.split or "all") if benchmark.official else {}
    contents = {f"{paths.official_folder(name)}/{path}": data for path, data in official.items()}
    table = arrow.table({"model": [name] * len(tracks["track"]), **tracks})
    kept = arrow.parquet_bytes(table, ["model", "video", "track"], json.dumps(results))
    for path, data in (contents | {paths.reduced_path(name, kept): kept}).items():
        files[path] = fence.write(storage.join(out, path), data).stamp
    return ReducedModel(files)


def _provenance(
    model: ModelTracks, settings: Settings, remarks: ShardRemarks, choices: dict[str, str], videos_chosen: int
) -> dict[str, Any]:
    """Return a model's signature and coverage. `choices` are those that its predictions or the truth made."""
    tracks = model.columns
    left_out = Counter[tuple[str, str]]()
    for video, track, frames in remarks.skipped:
        left_out[video, track] += frames
    scored = {
        "videos": len(set(tracks["video"])) + len(model.trackless),
        "tracks": len(tracks["track"]),
        "frames": int(tracks["frames"].sum()),
    }
    more = {"videos": len({video for video, _ in left_out}), "tracks": len(left_out), "frames": left_out.total()}
    coverage = {name: {"scored": count, "of": count + more[name]} for name, count in scored.items()}
    coverage["videos"]["of"] = max(coverage["videos"]["of"], videos_chosen)  # with those that had nothing to score
    totals = {"missing_frames": int(tracks["missing_frames"].sum()), "partial": bool(left_out)}
    if settings.missing == "empty":
        totals["taken_as_empty"] = remarks.taken_as_empty
    rows = zip(tracks["video"], tracks["track"], tracks["frames"].tolist(), strict=True)
    parts = {
        "split": settings.split or "none",
        **choices,
        "missing": settings.missing,
        **settings.changes(),
        **({"protocol": "unofficial"} if settings.is_unofficial else {}),
        **({"version": settings.version} if settings.version else {}),
        **({"partial": f"{scored['videos']}/{coverage['videos']['of']}"} if left_out else {}),
        "scored": short_digest(sorted(f"{video}/{track} {frames}" for video, track, frames in rows)),
        "truth": f"{remarks.truth_digest:016x}"[:8],
        "ray-eval": __version__,
    }
    return {
        "signature": "|".join([settings.benchmark_name, *(f"{name}:{value}" for name, value in parts.items())]),
        "coverage": coverage | totals,
    }
