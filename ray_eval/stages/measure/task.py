"""The measuring task: one piece of a shard, for some models. It reads, decodes and counts, and writes nothing."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import deflate

from ray_eval.benchmarks.clips import Clip
from ray_eval.masks.decoded import Fault
from ray_eval.problems import Problems
from ray_eval.runs.frame_rows import Track
from ray_eval.runs.settings import Settings
from ray_eval.runs.shard_files import ShardRemarks, track_rows
from ray_eval.stages.measure.batches import Batch, walk
from ray_eval.stages.measure.predicted_masks import PredictionReader
from ray_eval.stages.measure.tally import Tally, is_missing
from ray_eval.stages.measure.true_masks import TrueBatch
from ray_eval.stages.pair.pairing import PairedClip

_NO_OBJECT = Fault("videos left out, as their scored true frames show no object", "", "")


@dataclass
class Counts:
    """One model's counts for one piece."""

    remarks: ShardRemarks
    tracks: list[Track] = field(default_factory=list)
    rivals: dict[str, list[str]] = field(default_factory=dict)  # by video, tracks whose ids a model could mix up


def measure(
    piece: Sequence[PairedClip], models: Sequence[str], settings: Settings, device: str
) -> tuple[dict[str, Problems], list[dict[str, Counts]]]:
    """Return the faults by model, and as the only part the counts of the others, which those do not disturb."""
    readers = {name: PredictionReader(settings) for name in models}
    counts = {name: Counts(ShardRemarks(readers[name].notes)) for name in models}
    piece = [replace(paired, predictions={name: paired.predictions[name] for name in models}) for paired in piece]
    for paired, batches in walk(piece, settings.protocol):
        _measure_clip(paired, batches, readers, counts, settings, device)
    faults = {name: reader.faults for name, reader in readers.items() if reader.faults}
    return faults, [{name: counts[name] for name in models if name not in faults}]


def _measure_clip(
    paired: PairedClip,
    batches: Iterator[Batch],
    readers: dict[str, PredictionReader],
    counts: dict[str, Counts],
    settings: Settings,
    device: str,
) -> None:
    clip, digest = paired.clip, 0
    has_tracks = clip.values == "binary" or bool(clip.objects)
    tallies = {
        name: [Tally(settings.protocol, clip, one.target, device) for one in predictions]
        for name, predictions in paired.predictions.items()
    }
    frames = clip.frames
    for batch in batches:
        digest += _truth_digest(batch.truth, clip, frames[batch.frames])
        for name, predictions in batch.predictions.items():
            reader = readers[name]
            for prediction, tally in zip(predictions, tallies[name], strict=True):
                masks = reader.read(prediction, batch.fetched, batch.truth.sizes, clip)
                absent = reader.absent(prediction, clip, frames[batch.frames])
                if has_tracks and not reader.faults:
                    tally.add(batch.truth, masks, absent)
    for name, reader in readers.items():
        counts[name].remarks.truth_digest += digest
        if not has_tracks:
            reader.notes.add(_NO_OBJECT, clip.video)
        elif not reader.faults:
            _keep(counts[name], clip, [tally.tracks() for tally in tallies[name]], settings)


def _keep(counts: Counts, clip: Clip, by_target: list[list[Track]], settings: Settings) -> None:
    tracks = [track for some in by_target for track in some]
    if not tracks:
        counts.remarks.notes.add(_NO_OBJECT, clip.targets[0].folder)
    elif settings.missing == "skip" and is_missing(tracks):
        counts.remarks.skipped += track_rows(tracks)
    else:
        counts.tracks += tracks
        if clip.values == "ids" and len(by_target[-1]) > 1 and not settings.protocol.assigned_by:
            counts.rivals[clip.video] = [track.name for track in by_target[-1]]


def _truth_digest(truth: TrueBatch, clip: Clip, frames: list[str]) -> int:
    """Of the true pixels, whatever their files' form. It is a sum over frames, so sharding cannot change it."""
    seed = zlib.crc32(f"{clip.video}/{clip.targets[0].track}".encode(errors="replace"))
    weights = [2 * zlib.crc32(frame.encode(errors="replace"), seed) + 1 for frame in frames]
    digest = 0
    for number, source in enumerate(truth.sources, 1):
        runs, bounds = source.runs.reshape(-1).data, (source.starts * source.runs.shape[1]).tolist()
        stretches = zip(bounds, bounds[1:], weights, strict=False)
        digest += number * sum((deflate.crc32(runs[start:stop]) + 1) * weight for start, stop, weight in stretches)
    return digest
