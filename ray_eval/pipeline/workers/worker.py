"""The counting task: one shard, for some models. It reads, decodes, counts, and writes one file per model."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import deflate

from ray_eval.benchmarks.clips import Clip
from ray_eval.masks.decoded import Fault
from ray_eval.pipeline.engines import stop_if_cancelled
from ray_eval.pipeline.folder import shard_files
from ray_eval.pipeline.folder.shard_files import Facts
from ray_eval.pipeline.problems import Problems
from ray_eval.pipeline.request import Settings
from ray_eval.pipeline.workers.batches import Batch, Work, walk
from ray_eval.pipeline.workers.predicted_masks import PredictionReader
from ray_eval.pipeline.workers.tally import Tally, Track, is_missing, looks_permuted
from ray_eval.pipeline.workers.true_masks import TrueBatch

_NO_OBJECT = Fault("videos left out, as their scored true frames show no object", "", "")


@dataclass(frozen=True)
class Task:
    settings: Settings
    out: str
    works: list[Work]
    keys: dict[str, str]  # of the file to write, by model
    masks: int  # predicted ones, for the progress bar


@dataclass
class Outcome:
    masks: int
    written: dict[tuple[str, str], str] = field(default_factory=dict)  # paths, by model and key
    faults: dict[str, Problems] = field(default_factory=dict)


@dataclass
class _Model:
    reader: PredictionReader
    facts: Facts
    tracks: list[Track] = field(default_factory=list)


def count_shard(task: Task, device: str) -> Outcome:
    """A model with a fault gets no file. The others are not disturbed by it."""
    protocol = task.settings.protocol
    readers = {name: PredictionReader(task.settings) for name in task.keys}
    models = {name: _Model(reader, Facts(notes=reader.notes)) for name, reader in readers.items()}
    truth_digest = 0
    for work, batches in walk(task.works, protocol):
        truth_digest += _count_clip(work, batches, models, task.settings, device)
    outcome = Outcome(task.masks)
    for name, model in models.items():
        if model.reader.faults:
            outcome.faults[name] = model.reader.faults
        else:
            model.facts.truth_digest = truth_digest % 2**64
            key = task.keys[name]
            stop_if_cancelled()
            outcome.written[name, key] = shard_files.write(task.out, name, key, model.tracks, model.facts, protocol)
    return outcome


def _count_clip(
    work: Work, batches: Iterator[Batch], models: dict[str, _Model], settings: Settings, device: str
) -> int:
    clip, digest = work.clip, 0
    has_tracks = clip.values == "binary" or bool(clip.objects)
    tallies = {
        name: [Tally(settings.protocol, clip, one.target, device) for one in predictions]
        for name, predictions in work.predictions.items()
    }
    frames = clip.frames
    for batch in batches:
        digest += _truth_digest(batch.truth, clip, frames[batch.frames])
        for name, predictions in batch.predictions.items():
            reader = models[name].reader
            for prediction, tally in zip(predictions, tallies[name], strict=True):
                masks = reader.read(prediction, batch.fetched, batch.truth.sizes, clip)
                absent = reader.absent(prediction, clip, frames[batch.frames])
                if has_tracks and not reader.faults:
                    tally.add(batch.truth, masks, absent)
    for name, model in models.items():
        if not has_tracks:
            model.reader.notes.add(_NO_OBJECT, clip.video)
        elif not model.reader.faults:
            _keep(model, clip, [tally.tracks() for tally in tallies[name]], settings)
    return digest


def _keep(model: _Model, clip: Clip, by_target: list[list[Track]], settings: Settings) -> None:
    tracks = [track for some in by_target for track in some]
    if not tracks:
        model.reader.notes.add(_NO_OBJECT, clip.targets[0].folder)
    elif settings.missing == "skip" and is_missing(tracks):
        model.facts.skipped += [(track.video, track.name, len(track.frames)) for track in tracks]
    else:
        model.tracks += tracks
        if clip.values == "ids" and len(by_target[-1]) > 1 and not settings.protocol.assigned_by:
            model.facts.permuted[clip.video] = looks_permuted(by_target[-1])


def _truth_digest(truth: TrueBatch, clip: Clip, frames: list[str]) -> int:
    """Of the true pixels, whatever their files' form. It is a sum over frames, so sharding cannot change it."""
    seed = zlib.crc32(f"{clip.video}/{clip.targets[0].track}".encode(errors="replace"))
    weights = [2 * zlib.crc32(frame.encode(errors="replace"), seed) + 1 for frame in frames]
    return sum(
        (deflate.crc32(source[frame]) + 1) * weight * number
        for number, source in enumerate(truth.sources, 1)
        for frame, weight in enumerate(weights)
    )
