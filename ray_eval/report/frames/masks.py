"""Reading single frames' masks again, on the path that they were scored by."""

import contextlib
import functools
import tempfile
import threading
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from ray_eval.counting import COLUMNS, load_kernels
from ray_eval.driver.dumps import whole_dump
from ray_eval.driver.request import Request
from ray_eval.driver.tasks import Tasks
from ray_eval.driver.truths import Truth, Truths, clips_and_images
from ray_eval.errors import InputError, RayEvalError
from ray_eval.execution import Compute, Engine
from ray_eval.plugins.plugin import Plugin, described
from ray_eval.plugins.tracks import stored_tracks
from ray_eval.protocol.clips import Clip
from ray_eval.protocol.frame_rows import ROW
from ray_eval.protocol.predictions.layout import Dump
from ray_eval.protocol.predictions.paired import PairedClip, Prediction
from ray_eval.protocol.truth.catalogue import Images
from ray_eval.report.frames.stored import StoredTrack
from ray_eval.runs import arrow
from ray_eval.runs.manifest import Manifest
from ray_eval.runs.run import Run, results
from ray_eval.stages.measure.batches import walk
from ray_eval.stages.measure.predicted_masks import PredictionReader

_MODEL = ""
_VIDEOS_KEPT = 256  # with their predictions paired
_OF_TRUTH_ALONE = {f"truth_{name}" for name in ("area", "boundary", "left", "top", "right", "bottom")}
_NO_PROPOSAL = 65_535  # an id that no proposal has, for an object that was given none


class MasksChanged(InputError):
    """A frame's masks cannot be read any more, or are no longer those that were scored."""


@dataclass(frozen=True)
class _Survey:
    """The truth of some videos, and the dumps that have been searched for those."""

    truth: Truth
    clips: dict[str, list[Clip]]  # by video
    images: Images | None
    work: str  # for converted dumps. Those hold only these videos, so each survey has its own
    dumps: dict[str, Dump] = field(default_factory=dict)  # by model


class RunMasks:
    """Keeps the listings of a run's truth and dumps, and any converted copies, until it is closed."""

    def __init__(self, run: Run, manifest: Manifest, all_videos: Collection[str]) -> None:
        self._manifest, self._all_videos, self._has_tried_all = manifest, all_videos, False
        self._settings = replace(manifest.settings, plugin=_plugin_without_code(run))
        measure = self._settings.benchmark.measure
        self._measure = replace(measure, extras=tuple(replace(extra, measure=None) for extra in measure.extras))
        self._exits = contextlib.ExitStack()
        self._scratch = self._exits.enter_context(tempfile.TemporaryDirectory(prefix="ray-eval-"))
        self._engine = self._exits.enter_context(Engine(Compute("local")))
        self._tasks = Tasks(self._engine)
        self._truths = Truths(self._tasks, self._scratch)
        self._surveys: dict[str, _Survey] = {}  # by video
        self._paired = functools.lru_cache(_VIDEOS_KEPT)(self._pair)
        self._clips = functools.lru_cache(_VIDEOS_KEPT)(self._clips_with_objects)
        self._listing = threading.Lock()  # the engine is driven by one thread at a time

    def close(self) -> None:
        self._exits.close()

    def prepare(self, models: Collection[str], videos: Collection[str]) -> None:
        """List these videos and find the models' dumps, all at once. What fails here is met again by `pixels`."""
        if not videos:
            return
        load_kernels()
        with self._listing, contextlib.suppress(RayEvalError):
            first = next(iter(videos))
            if first not in self._surveys or not self._surveys[first].clips.keys() >= set(videos):
                self._survey(videos)
            for model in models:
                with contextlib.suppress(RayEvalError):
                    self._dump(model, self._surveys[first])

    def pixels(self, track: StoredTrack, position: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a frame's true and predicted pixels. Raises MasksChanged unless they give all its stored counts."""
        with contextlib.suppress(RayEvalError):
            return self._checked_pixels(track, position)
        self._list_again(track.video)
        try:
            return self._checked_pixels(track, position)
        except RayEvalError as error:
            raise MasksChanged(
                f"frame {track.frames[position]} of {track.video}/{track.name} cannot be shown as it was scored for "
                f"{track.model}: {error}\nPut the masks back, or score the model again."
            ) from None

    def photo(self, video: str, frame: str) -> tuple[bytes | None, bool]:
        """Return the JPEG file of a frame whose pixels were read, if there is one; and whether EXIF turns it."""
        images = self._surveys[video].images
        if images:
            with contextlib.suppress(RayEvalError):
                return images.tree.read(images.path.format(video=video, frame=frame)), images.are_turned
        return None, False

    def _list_again(self, video: str) -> None:
        """Forget which files answer which frames, as they may have been put back; and survey all videos, once.

        A dump's root is found by the names of the videos, and a few of those may not lead to where all of them did.
        """
        with self._listing, contextlib.suppress(RayEvalError):
            self._paired.cache_clear()
            survey = self._surveys.get(video)
            if not self._has_tried_all and survey and len(survey.clips) < len(self._all_videos):
                self._has_tried_all = True
                self._survey(self._all_videos)

    def _survey(self, videos: Collection[str]) -> None:
        request = Request(self._settings, self._manifest.truth, {}, self._scratch, videos=tuple(sorted(videos)))
        try:
            truth = self._engine.drive(self._truths.survey(request))
            clips, images = self._engine.drive(clips_and_images(truth, self._tasks))
        except RayEvalError:
            self._truths = Truths(self._tasks, self._scratch)  # it would remember the failure
            raise
        survey = _Survey(truth, {video: [] for video in videos}, images, tempfile.mkdtemp(dir=self._scratch))
        for clip in clips:
            survey.clips.setdefault(clip.video, []).append(clip)
        self._surveys |= dict.fromkeys(videos, survey)

    def _dump(self, model: str, survey: _Survey) -> Dump:
        if model not in survey.dumps:
            uri = self._manifest.models[model].uri
            search = whole_dump(uri, survey.truth, self._settings, self._tasks, survey.work)
            _, survey.dumps[model] = self._engine.drive(search)
        return survey.dumps[model]

    def _clips_with_objects(self, video: str) -> list[Clip]:
        """Which objects a clip has can only be told from all its frames."""
        if video not in self._surveys:
            self._survey([video])
        alone = [PairedClip(clip, {}) for clip in self._surveys[video].clips[video]]
        return [clip for clip, _ in walk(alone, {}, self._measure)]

    def _pair(self, model: str, video: str) -> list[PairedClip]:
        if not (clips := self._clips(video)):
            return []
        pairs = self._dump(model, self._surveys[video]).pair(clips, self._settings.benchmark.match, "zero")
        return [PairedClip(clip, {_MODEL: some}) for clip, some in zip(clips, pairs.predictions, strict=True)]

    def _checked_pixels(self, track: StoredTrack, position: int) -> tuple[np.ndarray, np.ndarray]:
        with self._listing:
            paired = self._paired(track.model, track.video)
        stored = {name: column[position] for name, column in track.columns.items()}
        one_frame, ids = self._cut_out(paired, track, position)
        reader = PredictionReader(self._settings)
        [(truth, target, pred)] = (
            (batch.truth, reading.prediction.target, reading.masks)
            for _, batches in walk([one_frame], {_MODEL: reader}, self._measure)
            for batch in batches
            for reading in batch.readings
        )
        row = self._measure.rows(truth, target, pred, np.array([ids]), "cpu")[0, 0]
        counted = dict(zip(ROW, row.tolist(), strict=False))
        is_blank = not (counted["truth_area"] or counted["pred_area"])  # it may have taken its neighbours' size
        names = COLUMNS if is_blank else (*COLUMNS, "height", "width")
        differing = [name for name in names if name in stored and stored[name] != counted[name]]
        dump = self._manifest.models[track.model].uri
        if reader.faults or (stored["pred_area"] and not pred.sizes.any()):
            raise InputError(f"its predicted mask in {dump} is gone, or cannot be read any more.")
        if _OF_TRUTH_ALONE.intersection(differing):
            raise InputError(f"its true mask in {self._manifest.truth} has changed.")
        if differing:
            raise InputError(f"its predicted mask in {dump} has changed.")
        if is_blank:
            nothing = np.zeros((stored["height"], stored["width"]), bool)
            return nothing, nothing
        masks = self._measure.aligned(truth, target, pred)
        return masks.truth.pixels_of(0, ids[0]), masks.pred.pixels_of(0, ids[1])

    def _cut_out(
        self, paired: list[PairedClip], track: StoredTrack, position: int
    ) -> tuple[PairedClip, tuple[int, int]]:
        """Return the one frame with the track's prediction, and the true and the predicted id that it counts."""
        frame, match = track.frames[position], self._settings.benchmark.match
        proposal = int(track.columns["proposal"][position]) if "proposal" in track.columns else 0
        for one in (one for one in paired if frame in one.clip.frames):
            for prediction in one.predictions[_MODEL]:
                if ids := match.ids_of(one.clip, prediction.target, track.name, proposal):
                    if track.columns["missing"][position]:  # a file that has come since then was not scored
                        prediction = Prediction.absent(prediction.target, len(one.clip))
                    at = one.clip.frames.index(frame)
                    whole = PairedClip(one.clip, {_MODEL: (prediction,)})
                    return whole.take(slice(at, at + 1)), (ids[0], ids[1] or _NO_PROPOSAL)
        raise InputError(f"{self._manifest.truth} or {self._manifest.models[track.model].uri} no longer has it.")


def _plugin_without_code(run: Run) -> Plugin | None:
    description = results(run).get("plugin")
    if description is None:
        return None
    tracks = None if description["extends"] else stored_tracks(arrow.columns(run.tracks))
    return Plugin.of(described(description, tracks), run.benchmark)
