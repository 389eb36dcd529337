"""The measuring task: one piece of a shard, for some models. It reads, decodes and counts, and writes nothing."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import deflate
import numpy as np

from ray_eval.problems import Problem, Problems
from ray_eval.protocol.benchmark import Benchmark
from ray_eval.protocol.clips import Clip
from ray_eval.protocol.frame_rows import MISSING, Track
from ray_eval.protocol.instances.measure import TrackMeasure
from ray_eval.protocol.match import Matched
from ray_eval.protocol.predictions.paired import PairedClip
from ray_eval.protocol.true_masks import TrueBatch
from ray_eval.runs.settings import Settings
from ray_eval.runs.shard_files import ShardRemarks, track_rows
from ray_eval.stages.measure.batches import Reading, walk
from ray_eval.stages.measure.predicted_masks import PredictionReader
from ray_eval.stages.measure.rle_tracks import measure_tracks

_NO_OBJECT = Problem("videos left out, as their scored true frames show no object")


@dataclass
class Counts:
    """One model's counts for one piece."""

    remarks: ShardRemarks
    tracks: list[Track] = field(default_factory=list)
    rivals: dict[str, list[str]] = field(default_factory=dict)  # by video, tracks whose ids a model could mix up

    def add(self, clip: Clip, matched: Matched, missing: str) -> None:
        if matched.details is not None:
            self.remarks.details[clip.video] = matched.details
        elif not matched.tracks:
            self.remarks.warnings.add(_NO_OBJECT, clip.targets[0].folder)
        if missing == "skip" and any(track.rows[:, MISSING].any() for track in matched.tracks):
            self.remarks.skipped += track_rows(matched.tracks)
            return
        self.tracks += matched.tracks
        if len(matched.rivals) > 1:
            self.rivals[clip.video] = matched.rivals


def measure(
    piece: Sequence[PairedClip], models: Sequence[str], settings: Settings, device: str
) -> tuple[dict[str, Problems], list[dict[str, Counts]]]:
    """Return the faults by model, and as the only part the counts of the others, which those do not disturb."""
    if isinstance(settings.benchmark.measure, TrackMeasure):
        return _measure_tracks(piece, models, settings, settings.benchmark.measure)
    benchmark, readers = settings.benchmark, {name: PredictionReader(settings) for name in models}
    counts = {name: Counts(ShardRemarks(readers[name].warnings)) for name in models}
    piece = [replace(paired, predictions={name: paired.predictions[name] for name in models}) for paired in piece]
    for paired, (clip, batches) in zip(piece, walk(piece, readers, benchmark.measure), strict=True):
        has_tracks, digest, rows = clip.values != "ids" or bool(clip.objects), 0, defaultdict(list)
        for batch in batches:
            digest += _truth_digest(batch.truth, clip, batch.frames)
            for name in models if batch.truth_warnings else ():
                counts[name].remarks.truth_warnings.update(batch.truth_warnings)
            for reading in batch.readings:
                if settings.missing == "empty":
                    counts[reading.model].remarks.taken_as_empty += int(np.sum([*reading.absent.values()]))
                    reading = reading._replace(absent={})
                if has_tracks and not readers[reading.model].faults:
                    rows[reading.model, reading.position].append(_rows(reading, batch.truth, benchmark, device))
        for name, predictions in paired.predictions.items():
            counts[name].remarks.truth_digest += digest
            if not has_tracks:
                readers[name].warnings.add(_NO_OBJECT, clip.video)
            elif not readers[name].faults:
                measured = [(one.target, rows[name, position]) for position, one in enumerate(predictions)]
                counts[name].add(
                    clip, benchmark.match.matched(clip, measured, benchmark.frame_columns), settings.missing
                )
    faults = {name: reader.faults for name, reader in readers.items() if reader.faults}
    return faults, [{name: counts[name] for name in models if name not in faults}]


def _measure_tracks(
    piece: Sequence[PairedClip], models: Sequence[str], settings: Settings, measure: TrackMeasure
) -> tuple[dict[str, Problems], list[dict[str, Counts]]]:
    """Return the same for tracks of RLE, which need no rows of pixels and no GPU."""
    benchmark, readers = settings.benchmark, {name: PredictionReader(settings) for name in models}
    counts = {name: Counts(ShardRemarks(readers[name].warnings)) for name in models}
    piece = [replace(paired, predictions={name: paired.predictions[name] for name in models}) for paired in piece]
    for clip, digest, measured in measure_tracks(piece, readers, measure):
        for name in (name for name in models if not readers[name].faults):
            counts[name].remarks.truth_digest += digest
            counts[name].add(
                clip, benchmark.match.matched(clip, measured[name], benchmark.frame_columns), settings.missing
            )
    faults = {name: reader.faults for name, reader in readers.items() if reader.faults}
    return faults, [{name: counts[name] for name in models if name not in faults}]


def _rows(reading: Reading, truth: TrueBatch, benchmark: Benchmark, device: str) -> np.ndarray:
    """Return a batch's rows by frame, object and candidate."""
    target = reading.prediction.target
    pairs = benchmark.match.pairs(truth.clip, target, reading.masks)
    missing, pred = benchmark.match.missing(pairs, reading.masks, reading.absent)
    rows = benchmark.measure.rows(truth, target, pred, pairs.reshape(-1, 2), device)
    rows = rows.reshape(len(pred), *pairs.shape[:2], -1)
    rows[..., MISSING] = missing[..., None]
    return rows


def _truth_digest(truth: TrueBatch, clip: Clip, frames: list[str]) -> int:
    """Return a digest of the true pixels, whatever their files' form. It is a sum over frames, so no cut changes it."""
    seed = zlib.crc32(f"{clip.video}/{clip.targets[0].track}".encode(errors="replace"))
    weights = [2 * zlib.crc32(frame.encode(errors="replace"), seed) + 1 for frame in frames]
    digest = 0
    for number, source in enumerate(truth.sources, 1):
        runs, bounds = source.runs.reshape(-1).data, (source.starts * source.runs.shape[1]).tolist()
        stretches = zip(bounds, bounds[1:], weights, strict=False)
        digest += number * sum((deflate.crc32(runs[start:stop]) + 1) * weight for start, stop, weight in stretches)
    return digest
