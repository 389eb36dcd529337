"""Reading single frames' masks again, on the path that they were scored by."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ray_eval.driver.dumps import whole_dump
from ray_eval.driver.request import Request
from ray_eval.driver.tasks import Tasks
from ray_eval.driver.truths import Truths, clips_and_images
from ray_eval.errors import RayEvalError
from ray_eval.execution import Compute, Engine
from ray_eval.plugins.plugin import Plugin, described
from ray_eval.plugins.tracks import stored_tracks
from ray_eval.protocol.predictions.paired import PairedClip
from ray_eval.protocol.truth.catalogue import Images
from ray_eval.report.page.model_frames import WorstFrame
from ray_eval.runs import arrow
from ray_eval.runs.manifest import read_manifest
from ray_eval.runs.run import Run, results
from ray_eval.runs.settings import Settings
from ray_eval.stages.measure.batches import walk
from ray_eval.stages.measure.predicted_masks import PredictionReader

_MODEL = ""


@dataclass(frozen=True)
class Scene:
    model: str
    frame: WorstFrame
    truth: np.ndarray
    pred: np.ndarray
    photo: bytes | None
    is_turned: bool = False  # the masks fit the photo as its EXIF orientation turns it


def scenes(run: Run, wanted: Mapping[str, Sequence[WorstFrame]]) -> Iterator[Scene]:
    """Yield those of each model's frames whose masks are still there, and still give the stored counts."""
    manifest, videos = read_manifest(run.uri), {frame.video for some in wanted.values() for frame in some}
    if manifest is None or not videos:
        return
    settings = replace(manifest.settings, plugin=_plugin_without_code(run))
    benchmark = settings.benchmark
    with tempfile.TemporaryDirectory(prefix="ray-eval-") as scratch, Engine(Compute("local")) as engine:
        request, tasks = Request(settings, manifest.truth, {}, scratch, videos=tuple(sorted(videos))), Tasks(engine)
        try:
            truth = engine.drive(Truths(tasks, scratch).survey(request))
            clips, images = engine.drive(clips_and_images(truth, tasks))
            # Which objects a clip has can only be told from all its frames.
            clips = [clip for clip, _ in walk([PairedClip(clip, {}) for clip in clips], {}, benchmark.measure)]
        except RayEvalError:
            return
        for model, frames in wanted.items():
            if not (own := [clip for clip in clips if any(frame.video == clip.video for frame in frames)]):
                continue
            try:
                _, dump = engine.drive(whole_dump(manifest.models[model].uri, truth, settings, tasks, scratch))
                pairs = dump.pair(own, benchmark.match, "zero")
                paired = [PairedClip(clip, {_MODEL: some}) for clip, some in zip(own, pairs.predictions, strict=True)]
                for frame in frames:
                    if masks := _read(frame, paired, settings):
                        yield Scene(model, frame, *masks, _photo(images, frame), bool(images and images.are_turned))
            except RayEvalError:
                continue


def _plugin_without_code(run: Run) -> Plugin | None:
    description = results(run).get("plugin")
    if description is None:
        return None
    tracks = None if description["extends"] else stored_tracks(arrow.columns(run.tracks))
    return Plugin.of(described(description, tracks), run.benchmark)


def _read(frame: WorstFrame, paired: Sequence[PairedClip], settings: Settings) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the frame's true and predicted pixels, unless their counts are no longer the stored ones."""
    for one in (one for one in paired if one.clip.video == frame.video and frame.frame in one.clip.frames):
        for prediction in one.predictions[_MODEL]:
            if ids := settings.benchmark.match.ids_of(one.clip, prediction.target, frame.track, frame.proposal):
                at = one.clip.frames.index(frame.frame)
                truth, pred = _pixels(
                    PairedClip(one.clip, {_MODEL: (prediction,)}).take(slice(at, at + 1)), ids, settings
                )
                counts = *truth.shape, *(np.count_nonzero(side) for side in (truth, pred, truth & pred))
                return (truth, pred) if counts == frame.counts else None
    return None


def _pixels(one_frame: PairedClip, ids: tuple[int, int], settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    measure = settings.benchmark.measure
    [masks] = (
        measure.aligned(batch.truth, reading.prediction.target, reading.masks)
        for _, batches in walk([one_frame], {_MODEL: PredictionReader(settings)}, measure)
        for batch in batches
        for reading in batch.readings
    )
    return masks.truth.pixels_of(0, ids[0]), masks.pred.pixels_of(0, ids[1])


def _photo(images: Images | None, frame: WorstFrame) -> bytes | None:
    try:
        return images.tree.read(images.path.format(video=frame.video, frame=frame.frame)) if images else None
    except RayEvalError:
        return None
