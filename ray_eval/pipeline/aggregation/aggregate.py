"""The final task: it reads the planned shard files, never a glob, and writes the run's results."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.pipeline.aggregation.reduction import Grouping, Rows, reduce_frames, subsets_of, summarise, with_subsets
from ray_eval.pipeline.aggregation.suspicions import suspicions, unmatched_tracks
from ray_eval.pipeline.folder import arrow, run_folder, shard_files
from ray_eval.pipeline.folder.run_folder import Manifest, ModelRecord
from ray_eval.pipeline.folder.shard_files import Facts, TrackRows
from ray_eval.pipeline.planning.survey import chunks
from ray_eval.pipeline.problems import Problems
from ray_eval.pipeline.request import Settings, short_digest
from ray_eval.scores.frames import Columns
from ray_eval.storage import text
from ray_eval.storage.objects import for_each
from ray_eval.version import __version__

_INCOMPLETE = "some of its counts are absent or damaged. Name it with --pred again to finish it."
_ALL_SKIPPED = "nothing is left to score: every video has missing predictions or no object. Check --pred and --truth."


@dataclass(frozen=True)
class Aggregation:
    out: str
    manifest: Manifest
    grouping: Grouping
    recountable: frozenset[str]  # the models whose dumps are at hand


@dataclass
class Aggregated:
    """Either `results` were written as scores.json, or `lost` files are to be counted again, or all models failed."""

    results: dict[str, Any] | None = None
    lost: list[str] = field(default_factory=list)  # as stems
    failed: dict[str, str] = field(default_factory=dict)


def aggregate(task: Aggregation) -> Aggregated:
    manifest, protocol = task.manifest, task.manifest.settings.protocol
    present = run_folder.finished_shards(task.out)
    outcome, models, tables, files = Aggregated(), {}, [], dict[str, bytes]()
    for name, record in manifest.models.items():
        if record.failed is not None:
            outcome.failed[name] = record.failed
            continue
        shards = _Shards(task.out, [shard_files.stem(name, key) for key in record.shards], present)
        tracks = reduce_frames(shards, protocol)
        if shards.lost and name in task.recountable:
            outcome.lost += shards.lost
        elif shards.lost or tracks is None:
            outcome.failed[name] = f"{record.root}: {_INCOMPLETE if shards.lost else _ALL_SKIPPED}"
        else:
            tracks = with_subsets(tracks, protocol, task.grouping, record.timings)
            models[name] = _model_results(tracks, shards.facts, record, task)
            tables.append(arrow.table({"model": [name] * len(tracks["track"]), **tracks}))
            official = protocol.official and protocol.official(tracks, models[name]["scores"], manifest.split or "all")
            files |= {f"{run_folder.official_folder(name)}/{path}": data for path, data in (official or {}).items()}
    if outcome.lost:
        storage.remove(storage.join(task.out, present[stem]) for stem in outcome.lost if stem in present)
    elif models:
        outcome.results = results_of(manifest.settings, manifest.split, task.grouping.names, models, outcome.failed)
        _write(task, outcome.results, tables, files, present)
    else:
        run_folder.tidy(task.out, (), _stems(manifest, outcome.failed))
    return outcome


class _Shards:
    """One model's files, read in the plan's order. Iterating gathers their facts, and notes those that are lost."""

    def __init__(self, out: str, stems: list[str], present: dict[str, str]) -> None:
        self.facts, self.lost = Facts(Problems()), [stem for stem in stems if stem not in present]
        self._out, self._paths = out, {stem: present[stem] for stem in stems if stem in present}

    def __iter__(self) -> Iterator[Rows]:
        for stems in chunks(list(self._paths), 32):
            contents = for_each(_read, [storage.join(self._out, self._paths[stem]) for stem in stems])
            for stem, data in zip(stems, contents, strict=True):
                parsed = shard_files.parse(self._paths[stem], data)
                if parsed is None:
                    self.lost.append(stem)
                    continue
                facts, frames = parsed
                self.facts.notes.update(facts.notes)
                self.facts.skipped += facts.skipped
                self.facts.permuted |= facts.permuted
                self.facts.truth_digest += facts.truth_digest
                yield facts.tracks, frames


def _read(uri: str) -> bytes:
    try:
        return storage.read(uri)
    except InputError:
        if storage.stat(uri):
            raise
        return b""


def _model_results(tracks: Columns, facts: Facts, record: ModelRecord, task: Aggregation) -> dict[str, Any]:
    settings = task.manifest.settings
    warnings = [
        *record.warnings,
        *facts.notes.messages(record.root),
        *suspicions(tracks, facts.permuted, settings.protocol),
        *unmatched_tracks(tracks, task.grouping.users),
    ]
    scored = model_scores(tracks, replace(settings, split=task.manifest.split), task.grouping.names, facts.skipped)
    return scored | {"truth_digest": f"{facts.truth_digest % 2**64:016x}", "warnings": warnings}


def model_scores(
    tracks: Columns, settings: Settings, subsets: Sequence[str], skipped: Sequence[TrackRows] = ()
) -> dict[str, Any]:
    """A model's scores, intervals, signature and coverage."""
    left_out = Counter[tuple[str, str]]()
    for video, track, frames in skipped:
        left_out[video, track] += frames
    scored = {
        "videos": len(set(tracks["video"])),
        "tracks": len(tracks["track"]),
        "frames": int(tracks["frames"].sum()),
    }
    more = {"videos": len({video for video, _ in left_out}), "tracks": len(left_out), "frames": left_out.total()}
    coverage = {name: {"scored": count, "of": count + more[name]} for name, count in scored.items()}
    rows = zip(tracks["video"], tracks["track"], tracks["frames"].tolist(), strict=True)
    parts = {
        "split": settings.split or "none",
        "missing": settings.missing,
        **settings.changes(),
        **({"partial": f"{scored['videos']}/{coverage['videos']['of']}"} if left_out else {}),
        "scored": short_digest(sorted(f"{video}/{track} {frames}" for video, track, frames in rows)),
        "ray-eval": __version__,
    }
    return summarise(subsets_of(tracks, settings.protocol, subsets)) | {
        "signature": "|".join([settings.benchmark, *(f"{name}:{value}" for name, value in parts.items())]),
        "coverage": coverage | {"missing_frames": int(tracks["missing_frames"].sum()), "partial": bool(left_out)},
    }


def results_of(
    settings: Settings, split: str | None, subsets: Sequence[str], models: dict[str, Any], failed: dict[str, str]
) -> dict[str, Any]:
    """What scores.json holds."""
    return {
        "format": run_folder.FORMAT,
        "benchmark": settings.benchmark,
        "split": split,
        "settings": {name: value for name, value in asdict(settings).items() if name not in ("benchmark", "split")},
        "subsets": list(subsets),
        "models": models,
        "failed": failed,
    }


def _write(
    task: Aggregation, results: dict[str, Any], tables: list[Any], files: dict[str, bytes], present: dict[str, str]
) -> None:
    import pyarrow as pa

    files[run_folder.TRACKS] = arrow.parquet_bytes(pa.concat_tables(tables), ["model", "video", "track"])
    by_uri = {storage.join(task.out, path): data for path, data in files.items()}
    for_each(lambda uri: storage.write(uri, by_uri[uri]), list(by_uri))
    scored = {present[stem] for stem in _stems(task.manifest, results["models"])}
    run_folder.tidy(task.out, scored | files.keys(), _stems(task.manifest, results["failed"]))
    storage.write(storage.join(task.out, run_folder.SCORES), text.json_bytes(results))


def _stems(manifest: Manifest, models: Iterable[str]) -> set[str]:
    return {shard_files.stem(name, key) for name in models for key in manifest.models[name].shards}
