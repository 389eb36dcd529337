"""The one path from clips to masks, which scoring, checking, arrays and pictures all take.

It walks through clips in batches of frames, with every file requested in the order in which it is needed.
"""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.execution import stop_if_cancelled
from ray_eval.masks import values
from ray_eval.masks.files import BATCH_PIXELS, claimed_pixels, decode
from ray_eval.masks.runs import Masks
from ray_eval.problems import Problems
from ray_eval.protocol.clips import Clip, FilesWithGaps, MaskSource
from ray_eval.protocol.measure import Measure
from ray_eval.protocol.predictions.paired import PairedClip, Prediction
from ray_eval.protocol.true_masks import TrueBatch
from ray_eval.protocol.truth import objects
from ray_eval.protocol.truth.out_of_scale import refuse_out_of_scale
from ray_eval.protocol.truth.soundness import with_smoothed_edges
from ray_eval.stages.measure.predicted_masks import Contents, PredictionReader
from ray_eval.storage import Files

_MOST_FRAMES, _FEW_FRAMES = 96, 10
_KEPT_BYTES = 64 << 20


class Reading(NamedTuple):
    """One prediction's masks for a batch."""

    model: str
    position: int  # among the model's predictions for the clip
    prediction: Prediction
    masks: Masks
    absent: dict[int, np.ndarray]  # the frames without a file, by object id. Id 0 stands for all objects


@dataclass(frozen=True)
class Batch:
    """Whoever takes a batch must go through all its readings before taking the next."""

    frames: list[str]
    truth: TrueBatch
    readings: Iterator[Reading]
    truth_warnings: Problems


def walk(
    paired_clips: Sequence[PairedClip], readers: Mapping[str, PredictionReader], measure: Measure
) -> Iterator[tuple[Clip, Iterator[Batch]]]:
    """Yield each clip, now with its objects known, and its batches. `readers` has one for each model."""
    lengths = _batch_lengths([paired.clip for paired in paired_clips])
    cuts = [[*map(one.take, _slices(len(one.clip), length))] for one, length in zip(paired_clips, lengths, strict=True)]

    def batches(clip: Clip, parts: list[PairedClip], decoded: dict[int, Masks]) -> Iterator[Batch]:
        for index, part in enumerate(parts):
            stop_if_cancelled()
            sources, warnings = [], Problems()
            for source in part.clip.sources:
                contents = next(fetched) if _files_of(source) else []
                known = decoded.pop(index, None)
                sources.append(_true_masks(source, contents, clip, measure, warnings) if known is None else known)
            frames, truth = part.clip.frames, TrueBatch.of(sources, part.clip, clip)
            yield Batch(frames, truth, readings(part, frames, truth), warnings)

    def readings(part: PairedClip, frames: list[str], truth: TrueBatch) -> Iterator[Reading]:
        for model, predictions in part.predictions.items():
            for position, prediction in enumerate(predictions):
                masks = readers[model].read(prediction, fetched, truth)
                yield Reading(model, position, prediction, masks, readers[model].absent(prediction, truth.clip, frames))

    with contextlib.closing(storage.fetch(_requests(cuts))) as fetched:
        for paired, parts in zip(paired_clips, cuts, strict=True):
            clip, decoded = paired.clip, dict[int, Masks]()
            if clip.objects is None:
                clip, decoded = _find_objects(clip, [part.clip.sources[0] for part in parts], measure)
            yield clip, batches(clip, parts, decoded)


def _requests(cuts: list[list[PairedClip]]) -> Iterator[Files]:
    for part in (part for parts in cuts for part in parts):
        predicted = (layer.source for some in part.predictions.values() for one in some for layer in one.layers)
        yield from filter(None, map(_files_of, part.clip.sources))
        yield from (source for source in predicted if isinstance(source, Files) and len(source))


def _files_of(source: MaskSource) -> Files | None:
    """Return the files that must be fetched for a source."""
    if isinstance(source, FilesWithGaps):
        return source.files
    return source if isinstance(source, Files) else None


def _slices(frames: int, longest: int) -> list[slice]:
    count = -(-frames // longest)
    return [slice(frames * index // count, frames * (index + 1) // count) for index in range(count)]


def _batch_lengths(clips: Sequence[Clip]) -> list[int]:
    """Return each clip's frames per batch, so that memory follows neither the frames' size nor their number."""
    pixels = {index: math.prod(clip.size) for index, clip in enumerate(clips) if clip.size}
    probes = {
        index: clip.sources[0].take(slice(0, 1))
        for index, clip in enumerate(clips)
        if len(clip) > _FEW_FRAMES and not clip.size and clip.sources and isinstance(clip.sources[0], Files)
    }
    for (index, probe), [content] in zip(probes.items(), storage.fetch(probes.values()), strict=True):
        pixels[index] = claimed_pixels([content], probe.joined) if isinstance(content, bytes) else 0
    lengths = {index: min(max(BATCH_PIXELS // size, 1), _MOST_FRAMES) for index, size in pixels.items() if size}
    return [lengths.get(index, _FEW_FRAMES) for index in range(len(clips))]


def _find_objects(clip: Clip, sources: Sequence[MaskSource], measure: Measure) -> tuple[Clip, dict[int, Masks]]:
    """Return the clip with the objects that its truth shows; and the decoded batches, as far as memory allows."""
    ids, kept, room = set[int](), {}, _KEPT_BYTES
    fetched = storage.fetch(source for source in sources if isinstance(source, Files))
    for index, source in enumerate(sources):
        stop_if_cancelled()
        masks = _true_masks(source, next(fetched) if isinstance(source, Files) else [], clip, measure, Problems())
        ids.update(masks.values())
        if (room := room - masks.nbytes) >= 0:
            kept[index] = masks.compact()
    return objects.among(clip, ids), kept


def _true_masks(source: MaskSource, contents: Contents, clip: Clip, measure: Measure, warnings: Problems) -> Masks:
    """Return a source's masks. Anything wrong with the truth ends the run: no model could be scored."""
    if isinstance(source, FilesWithGaps):
        if not contents:
            return Masks.empty(len(source.present))
        return _true_masks(source.files, contents, clip, measure, warnings).spread(source.present)
    for content in contents:
        if isinstance(content, InputError):
            raise content
    if isinstance(source, Files):
        refuse_out_of_scale(source, contents, clip.sources)
    decoded = decode(contents, source.joined) if isinstance(source, Files) else source.decode()  # type: ignore[arg-type]
    if clip.values == "ids":
        masks = values.as_ids(decoded)
        decoded.faults.update(with_smoothed_edges(masks))
    else:
        if isinstance(source, Files):
            for at, doubt in measure.doubts(decoded).items():
                warnings.add(doubt, clip.targets[0].folder, source.take([at]).names)
        masks = measure.binary_truth(decoded)
    if decoded.faults and isinstance(source, Files):
        lines = [f"  {source.where(index)}: {fault.detail}" for index, fault in sorted(decoded.faults.items())[:8]]
        fault = decoded.faults[min(decoded.faults)]
        advice = "Copy the data set again." if fault.kind.startswith("unreadable") else fault.advice
        raise InputError("\n".join([f"{fault.kind}, in the truth of {clip.video}", *lines, advice]))
    return masks
