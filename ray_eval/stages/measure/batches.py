"""Walking through clips in batches of frames, with every file requested in the order in which it is needed."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ray_eval import storage
from ray_eval.benchmarks import Benchmark
from ray_eval.benchmarks.clips import Clip, Polygons
from ray_eval.execution import stop_if_cancelled
from ray_eval.masks.files import BATCH_PIXELS, claimed_pixels
from ray_eval.masks.runs import Masks
from ray_eval.stages.measure.predicted_masks import Contents
from ray_eval.stages.measure.true_masks import TrueBatch, objects_among, read_source
from ray_eval.stages.pair.pairing import PairedClip, Prediction
from ray_eval.storage import Files

_MOST_FRAMES, _FEW_FRAMES = 96, 10
_KEPT_BYTES = 64 << 20


@dataclass(frozen=True)
class Batch:
    """Whoever takes a batch must read all its predictions from `fetched`, in order, before taking the next."""

    frames: slice
    truth: TrueBatch
    predictions: dict[str, tuple[Prediction, ...]]
    fetched: Iterator[Contents]


def walk(paired_clips: Sequence[PairedClip], protocol: Benchmark) -> Iterator[tuple[PairedClip, Iterator[Batch]]]:
    """Each clip, now with its objects known, and its batches."""
    cuts = [
        [(frames, paired.take(frames)) for frames in _slices(len(paired.clip), length)]
        for paired, length in zip(paired_clips, _batch_lengths([paired.clip for paired in paired_clips]), strict=True)
    ]
    with contextlib.closing(storage.fetch(_requests(cuts))) as fetched:
        for paired, parts in zip(paired_clips, cuts, strict=True):
            clip, decoded = paired.clip, dict[int, Masks]()
            if clip.objects is None:
                clip, decoded = _find_objects(clip, [part.clip for _, part in parts], protocol)
            yield replace(paired, clip=clip), _batches(clip, parts, decoded, fetched, protocol)


def _batches(
    clip: Clip,
    parts: list[tuple[slice, PairedClip]],
    decoded: dict[int, Masks],
    fetched: Iterator[Contents],
    protocol: Benchmark,
) -> Iterator[Batch]:
    for index, (frames, part) in enumerate(parts):
        stop_if_cancelled()
        sources = []
        for source in part.clip.sources:
            contents = next(fetched) if isinstance(source, Files) else []
            sources.append(decoded.pop(index) if index in decoded else read_source(source, contents, clip, protocol))
        yield Batch(frames, TrueBatch.of(sources, len(part.clip), clip, protocol), part.predictions, fetched)


def _requests(cuts: list[list[tuple[slice, PairedClip]]]) -> Iterator[Files]:
    for _, part in (cut for parts in cuts for cut in parts):
        yield from (source for source in part.clip.sources if isinstance(source, Files))
        for predictions in part.predictions.values():
            yield from (stream.files for one in predictions for stream in one.streams if stream.files)


def _slices(frames: int, longest: int) -> list[slice]:
    count = -(-frames // longest)
    return [slice(frames * index // count, frames * (index + 1) // count) for index in range(count)]


def _batch_lengths(clips: Sequence[Clip]) -> list[int]:
    """By the size of the first true mask, so that memory follows neither the frames' size nor their number."""
    probes = {
        index: clip.sources[0].take(slice(0, 1))
        for index, clip in enumerate(clips)
        if len(clip) > _FEW_FRAMES and clip.sources and isinstance(clip.sources[0], Files)
    }
    pixels = {
        index: claimed_pixels([content], probe.joined) if isinstance(content, bytes) else 0
        for (index, probe), [content] in zip(probes.items(), storage.fetch(probes.values()), strict=True)
    }
    for index, clip in enumerate(clips):
        if clip.sources and isinstance(source := clip.sources[0], Polygons):
            pixels[index] = source.height * source.width
    lengths = {index: min(max(BATCH_PIXELS // size, 1), _MOST_FRAMES) for index, size in pixels.items() if size}
    return [lengths.get(index, _FEW_FRAMES) for index in range(len(clips))]


def _find_objects(clip: Clip, parts: list[Clip], protocol: Benchmark) -> tuple[Clip, dict[int, Masks]]:
    """A first pass over the truth. What it decoded is kept for the second, as far as memory allows."""
    sources = [source for part in parts for source in part.sources if isinstance(source, Files)]
    ids, kept, room = set(clip.end_ids), {}, _KEPT_BYTES
    for index, (source, contents) in enumerate(zip(sources, storage.fetch(sources), strict=True)):
        stop_if_cancelled()
        masks = read_source(source, contents, clip, protocol)
        ids.update(masks.values())
        if (room := room - masks.runs.nbytes) >= 0:
            kept[index] = replace(masks, runs=masks.runs.copy())  # not the lent buffer, which is far larger
    objects, white = objects_among(ids, protocol)
    return replace(clip, objects=objects, white_is_object=white), kept
