"""Reading single frames' masks again, by the rules that they were scored by."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ray_eval.benchmarks import Benchmark
from ray_eval.benchmarks.clips import Clip, Target
from ray_eval.driver.request import Request
from ray_eval.driver.tasks import Tasks
from ray_eval.driver.truths import Truth, Truths, clips_and_images
from ray_eval.errors import RayEvalError
from ray_eval.execution import Compute, Engine
from ray_eval.masks.runs import START, STOP, VALUE, Masks, Y, without
from ray_eval.report.page.study import WorstFrame
from ray_eval.runs.manifest import read_manifest
from ray_eval.runs.run import Run
from ray_eval.runs.settings import Settings
from ray_eval.stages.measure.batches import walk
from ray_eval.stages.measure.predicted_masks import PredictionReader
from ray_eval.stages.pair.dumps import find_dump
from ray_eval.stages.pair.pairing import PairedClip, Prediction, pair
from ray_eval.storage import Tree


@dataclass(frozen=True)
class Scene:
    model: str
    frame: WorstFrame
    truth: np.ndarray
    pred: np.ndarray
    photo: bytes | None


def scenes(run: Run, wanted: Mapping[str, Sequence[WorstFrame]]) -> Iterator[Scene]:
    """Those of each model's frames whose masks are still there, and still give the stored counts."""
    manifest, videos = read_manifest(run.uri), {frame.video for some in wanted.values() for frame in some}
    if manifest is None or not videos:
        return
    settings = manifest.settings
    with tempfile.TemporaryDirectory(prefix="ray-eval-") as scratch, Engine(Compute("local")) as engine:
        request, tasks = Request(settings, manifest.truth, {}, scratch, videos=tuple(sorted(videos))), Tasks(engine)
        try:
            truth = engine.drive(Truths(tasks, scratch).survey(request))
            clips, images = engine.drive(clips_and_images(truth, settings, tasks))
            # Which objects a clip has can only be told from all its frames.
            clips = [_with_objects(clip, settings.protocol) for clip in clips]
        except RayEvalError:
            return
        for model, frames in wanted.items():
            own = [clip for clip in clips if any(frame.video == clip.video for frame in frames)]
            try:
                paired = _paired(own, manifest.models[model].uri, truth, request) if own else []
                for frame in frames:
                    if masks := _read(frame, paired, settings):
                        yield Scene(model, frame, *masks, _photo(images, frame, settings))
            except RayEvalError:
                continue


def _paired(clips: list[Clip], uri: str, truth: Truth, request: Request) -> list[tuple[Clip, tuple[Prediction, ...]]]:
    dump = find_dump(uri, truth.outlines, request.settings, request.work)
    return list(zip(clips, pair(clips, dump, request.settings).predictions, strict=True))


def _with_objects(clip: Clip, protocol: Benchmark) -> Clip:
    if clip.objects is not None:
        return clip
    [(work, _)] = walk([PairedClip(clip, {})], protocol)
    return work.clip


def _read(
    frame: WorstFrame, paired: Sequence[tuple[Clip, tuple[Prediction, ...]]], settings: Settings
) -> tuple[np.ndarray, np.ndarray] | None:
    for clip, predictions in paired:
        if clip.video == frame.video and frame.frame in clip.frames:
            for prediction in predictions:
                if settings.protocol.frames_are_tracks or _holds(prediction.target, frame.track):
                    at = clip.frames.index(frame.frame)
                    return _pixels(frame, PairedClip(clip, {"": (prediction,)}).take(slice(at, at + 1)), settings)
    return None


def _holds(target: Target, track: str) -> bool:
    return target.track == track if target.track is not None else track.removeprefix(target.prefix).isdecimal()


def _pixels(frame: WorstFrame, one_frame: PairedClip, settings: Settings) -> tuple[np.ndarray, np.ndarray] | None:
    height, width, *areas = frame.counts
    for work, batches in walk([one_frame], settings.protocol):
        batch = next(batches)
        [prediction] = batch.predictions[""]
        target = prediction.target
        pred = PredictionReader(settings).read(prediction, batch.fetched, batch.truth.sizes, work.clip)
        truth, true_value = batch.truth.masks_for(target)
        if side := settings.protocol.network_side:
            truth = batch.truth.shrunk(target, (pred.sizes == side).all(1) & (batch.truth.sizes != side).any(1), side)
        pred = without(pred, batch.truth.void) if batch.truth.void else pred
    values = true_value, 1
    if target.track is None:
        label = int(frame.track.removeprefix(target.prefix))
        values = label, label if frame.proposal is None else frame.proposal
    if any(len(masks.runs) and masks.sizes[0].tolist() != [height, width] for masks in (truth, pred)):
        return None
    sides = _paint(truth, values[0], height, width), _paint(pred, values[1], height, width)
    return sides if [np.count_nonzero(side) for side in (*sides, sides[0] & sides[1])] == areas else None


def _paint(masks: Masks, value: int, height: int, width: int) -> np.ndarray:
    """Unlike Masks.pixels, this lets runs overlap."""
    runs, edges = masks.runs[masks.runs[:, VALUE] == value], np.zeros((height, width + 1), np.int16)
    np.add.at(edges, (runs[:, Y], runs[:, START]), 1)
    np.add.at(edges, (runs[:, Y], runs[:, STOP]), -1)
    return edges.cumsum(1, np.int16)[:, :-1] > 0


def _photo(images: Tree | None, frame: WorstFrame, settings: Settings) -> bytes | None:
    path = frame.video if settings.protocol.frames_are_tracks else f"{frame.video}/{frame.frame}"
    try:
        return images.read(f"{path}.jpg") if images else None
    except RayEvalError:
        return None
