"""Scoring arrays in memory, as during training. They take the same path as files do."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from typing_extensions import Self

from ray_eval.errors import InputError
from ray_eval.masks.arrays import Arrays
from ray_eval.protocol import index_entries
from ray_eval.protocol.array_rules import Addition, ArrayRules
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.frame_names import natural_key
from ray_eval.protocol.metrics import ModelTracks
from ray_eval.protocol.predictions.paired import PRESENT, PairedClip, PredictedMasks, Prediction
from ray_eval.protocol.truth.catalogue import Labels, TruthError
from ray_eval.runs import arrow
from ray_eval.runs.settings import Settings, make_settings
from ray_eval.runs.shard_files import track_rows
from ray_eval.scores.frames import Columns, joined, rows_of
from ray_eval.stages.measure.task import measure
from ray_eval.stages.reduce.shard import join_pieces
from ray_eval.stages.reduce.tracks import Grouping, model_tracks, reduce_frames

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger("ray_eval")
_MODEL = ""


@dataclass(frozen=True)
class _Scored:
    added: Addition
    target: Target
    tracks: Columns


class Evaluator:
    """Gives the scores that files would, from arrays: with no files, no Ray and no GPU.

    It keeps a few numbers per track and no masks, so it is cheap to pickle and send between processes.
    """

    def __init__(
        self,
        benchmark: str | os.PathLike[str],
        *,
        threshold: float | None = None,
        resize: bool = False,
        all_frames: bool = False,
        tolerance: str | float | None = None,
    ) -> None:
        self._settings = make_settings(
            benchmark, threshold=threshold, resize=resize, tolerance=tolerance, all_frames=all_frames
        )
        if self._settings.benchmark.arrays is None:
            raise InputError(
                f"{benchmark} scores tracks with confidences, not arrays. Write them as JSON, and use score."
            )
        self._scored: dict[tuple[str, str, int], _Scored] = {}  # by video, track and repeat

    def add(
        self,
        video: str,
        truth: Any,
        pred: Any,
        *,
        track: str | int | None = None,
        subsets: Iterable[str] = (),
        objects: Sequence[int] = (),
        row: int | None = None,
        seconds: float | None = None,
        other_masks: Mapping[str, Any] | None = None,
    ) -> None:
        """Score one video: all its frames, as NumPy arrays or CPU tensors of (frames, height, width).

        Adding the same `video` and `track` again replaces it. `subsets` are those that it belongs to, and `objects`
        its ids, where an index lists them. docs/python.md says which of the other arguments each benchmark needs.
        """
        video, rules = str(video), self._rules
        names = [subsets] if isinstance(subsets, str) else dict.fromkeys(subsets)
        for name in self._settings.benchmark.metrics.subsets.reserved.intersection(names):
            raise InputError(f"{video}: the name `{name}` is taken by a built-in subset. Choose another.")
        own_first = tuple(sorted(names, key=lambda name: name not in rules.one_of))  # as an index has them
        added = Addition(video, None if track is None else str(track), own_first, row, seconds)
        target, others = rules.target(added), other_masks or {}
        if others.keys() != set(rules.other_masks):
            raise InputError(f"{video}: `other_masks` must hold: {', '.join(rules.other_masks) or 'nothing'}.")
        true = {"truth": truth, **{name: others[name] for name in rules.other_masks}} if target.sources else {}
        predicted = Arrays.of(pred, f"the prediction of {video}", self._settings.threshold if target.track else None)
        tracks = _measured(self._clip(video, target, true, len(predicted), objects), predicted, self._settings)
        key = video, target.track or str(target.variant or ""), rules.repeat(added)
        if tracks is None:
            self._scored.pop(key, None)
            log.warning("%s is left out, having no frame or no object to score", video)
        else:
            self._scored[key] = _Scored(added, target, tracks)

    def merge(self, *others: "Evaluator") -> Self:
        """Take in what others have scored, such as those of other ranks. A video that both hold counts once."""
        for other in others:
            if other._settings != self._settings:
                raise InputError("these evaluators differ in their benchmark or settings, and cannot be merged.")
            self._scored |= other._scored
        return self

    def scores(self) -> dict[str, dict[str, float | None]]:
        """Return fractions by subset and score. None stands where a score is undefined."""
        tracks = self._tracks()
        names = self._rules.subset_names({name for tags in tracks.columns["subsets"] for name in tags})
        return {one.name: one.values() for one in self._settings.benchmark.metrics.subsets_of(tracks, names)}

    def tracks(self) -> "pa.Table":
        """Return one row per track, as in tracks.parquet but without a model."""
        return arrow.table(self._tracks().columns)

    @property
    def _rules(self) -> ArrayRules:
        assert self._settings.benchmark.arrays is not None
        return self._settings.benchmark.arrays

    def _clip(self, video: str, target: Target, true: dict[str, Any], frames: int, objects: Sequence[int]) -> Clip:
        """Return the clip of the scored frames, which are named by their positions in the arrays."""
        sources = tuple(Arrays.of(masks, f"the {name} of {video}") for name, masks in true.items())
        for source in (source for source in sources if len(source) != frames):
            raise InputError(f"{video}: {frames} predicted frames for {len(source)} true ones. Give all of both.")
        if self._rules.single_frame and frames != 1:
            raise InputError(f"{video}: {self._settings.benchmark_name} takes one image per track, as (height, width).")
        listed = index_entries.object_ids(objects, video)
        clip = Clip(
            video,
            "/".join(map(str, range(frames))),
            sources,
            "binary" if target.track else "ids",
            (target,),
            () if target.track else listed or None,
            other_masks=tuple((name, (at,)) for at, name in enumerate(self._rules.other_masks, 1)),
        )
        truth = self._settings.benchmark.truth
        try:
            return truth.scored_frames(truth.settled(clip)) if frames else clip
        except TruthError as error:
            raise InputError(f"the truth of {video}: {error.kind}: {error.detail}. {error.advice}") from None

    def _tracks(self) -> ModelTracks:
        if not self._scored:
            raise InputError("this evaluator has nothing to score yet. Add a video first.")
        # In a fixed order, so that sums do not depend on which process scored what.
        keys = sorted(self._scored, key=lambda key: (self._scored[key].added.row or 0, *map(natural_key, key[:2]), key))
        scored = [self._scored[key] for key in keys]
        tracks, attributes = self._rules.combined(
            [(one.added, one.target) for one in scored], joined([one.tracks for one in scored])
        )
        subsets = (one.added.subsets for one in scored for _ in one.tracks["track"])
        grouping = Grouping(labels=Labels(dict(zip(rows_of(tracks, "video", "track"), subsets, strict=True))))
        return model_tracks(tracks, {}, attributes, grouping, self._settings.benchmark.metrics.subsets)


def _measured(clip: Clip, predicted: Arrays, settings: Settings) -> Columns | None:
    """Return a row for each of the clip's tracks, or None if it has none."""
    if not len(clip) or (clip.values == "ids" and clip.objects == ()):
        return None
    masks = PredictedMasks(clip.video, predicted.take([*map(int, clip.frames)]), bytes([PRESENT]) * len(clip))
    paired = PairedClip(clip, {_MODEL: (Prediction(clip.targets[0], (masks,)),)})
    faults, [counts] = measure([paired], [_MODEL], settings, "cpu")
    if faults:
        fault, frame = faults[_MODEL].first()
        advice = fault.advice.replace("--threshold ", "threshold=").replace("--resize", "resize=True")
        raise InputError(f"{clip.video}, {frame}: {fault.kind}: {fault.detail}. {advice}")
    tracks, frames, remarks = join_pieces(counts.values(), settings.benchmark)
    for warning in remarks.warnings.messages("the arrays") if tracks else ():
        log.warning("%s", warning)
    return reduce_frames([(track_rows(tracks), frames)], settings.benchmark)
