"""Scoring arrays in memory, as during training. They take the same path as files do."""

import logging
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from typing_extensions import Self

from ray_eval.api.arrays.clips import VideoInClips
from ray_eval.api.arrays.video import ArrayVideo, ScoredVideo
from ray_eval.errors import InputError
from ray_eval.masks.arrays import Arrays
from ray_eval.protocol import index_entries
from ray_eval.protocol.array_rules import Addition, ArrayRules
from ray_eval.protocol.frame_names import natural_key
from ray_eval.protocol.metrics import ModelTracks
from ray_eval.protocol.truth.catalogue import Labels
from ray_eval.runs import arrow
from ray_eval.runs.settings import make_settings
from ray_eval.scores.frames import joined, rows_of
from ray_eval.stages.reduce.tracks import Grouping, model_tracks

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger("ray_eval")
_Key = tuple[str, str, int]  # video, track and repeat


class Evaluator:
    """Gives the scores that files would, from arrays: with no files, no Ray and no GPU.

    Of a whole video it keeps a few numbers per track and no masks, so it is cheap to send between processes.
    """

    def __init__(
        self,
        benchmark: str | os.PathLike[str],
        *,
        threshold: float | None = None,
        resize: bool = False,
        all_frames: bool = False,
        tolerance: str | float | None = None,
        void: int | None = None,
    ) -> None:
        self._settings = make_settings(
            benchmark, threshold=threshold, resize=resize, tolerance=tolerance, void=void, all_frames=all_frames
        )
        if self._settings.benchmark.arrays is None:
            raise InputError(
                f"{benchmark} scores tracks with confidences, not arrays. Write them as JSON, and use score."
            )
        self._scored: dict[_Key, ScoredVideo] = {}
        self._in_clips: dict[_Key, VideoInClips] = {}  # each is scored when scores are asked for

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
        declined: bool | None = None,
        start: int | None = None,
    ) -> None:
        """Score one video: all its frames, as NumPy arrays or CPU tensors of (frames, height, width).

        Adding the same `video` and `track` again replaces it. With `start`, the arrays are one clip of the video, which
        begins at that frame. `subsets` are those that it belongs to, and `objects` its ids, where an index lists them.
        docs/python.md says which of the other arguments each benchmark needs.
        """
        video, track, row, seconds, declined, start = map(_scalar, (video, track, row, seconds, declined, start))
        video, rules = str(video), self._rules
        names = [subsets] if isinstance(subsets, str) else dict.fromkeys(str(_scalar(name)) for name in subsets)
        for name in self._settings.benchmark.metrics.subsets.reserved.intersection(names):
            raise InputError(f"{video}: the name `{name}` is taken by a built-in subset. Choose another.")
        own_first = tuple(sorted(names, key=lambda name: name not in rules.one_of))  # as an index has them
        if declined not in (None, False, True):
            raise InputError(f"{video}: `declined` cannot be {declined!r}. Give True or False.")
        flag = None if declined is None else bool(declined)
        added = Addition(video, None if track is None else str(track), own_first, row, seconds, flag)
        target, others = rules.target(added), other_masks or {}
        if others.keys() != set(rules.other_masks):
            raise InputError(f"{video}: `other_masks` must hold: {', '.join(rules.other_masks) or 'nothing'}.")
        given = {"truth": truth, **{name: others[name] for name in rules.other_masks}} if target.sources else {}
        true = {name: Arrays.of(masks, f"the {name} of {video}") for name, masks in given.items()}
        predicted = Arrays.of(pred, f"the prediction of {video}", self._settings.threshold if target.track else None)
        for masks in (masks for masks in true.values() if len(masks) != len(predicted)):
            raise InputError(
                f"{video}: {len(predicted)} predicted frames for {len(masks)} true ones. Give all of both."
            )
        if rules.single_frame and (len(predicted) != 1 or start):
            raise InputError(f"{video}: {self._settings.benchmark_name} takes one image per track, as (height, width).")
        listed = index_entries.object_ids([*map(_scalar, objects)], video)
        arrays = ArrayVideo(added, target, true, predicted, listed)
        key = video, target.track or str(target.variant or ""), rules.repeat(added)
        if start is None:
            self._take_whole(key, arrays.scored(self._settings))
        elif isinstance(start, int) and start >= 0:
            self._take_clips(key, VideoInClips.of(arrays, start))
        else:
            raise InputError(f"{video}: `start` cannot be {start!r}. Give the clip's first frame, counted from 0.")

    def merge(self, *others: "Evaluator") -> Self:
        """Take in what others have scored, such as those of other ranks. A video that both hold counts once."""
        for other in others:
            if other._settings != self._settings:
                raise InputError("these evaluators differ in their benchmark or settings, and cannot be merged.")
            for key, clips in other._in_clips.items():
                self._take_clips(key, clips)
            for key in other._scored.keys() - other._in_clips.keys():
                self._take_whole(key, other._scored[key])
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

    def _take_whole(self, key: _Key, video: ScoredVideo) -> None:
        if (key in self._scored or key in self._in_clips) and self._truth_digest(key) != video.truth_digest:
            _warn_of_replacing(key, "with another truth")
        self._in_clips.pop(key, None)
        self._scored[key] = video

    def _take_clips(self, key: _Key, clips: VideoInClips) -> None:
        earlier = self._in_clips.get(key)
        self._in_clips[key] = earlier.joined(clips, self._rules) if earlier else clips
        was_scored = self._scored.pop(key, None)
        if earlier and earlier.contradicts(clips):
            _warn_of_replacing(key, "with another truth")
        elif was_scored and not earlier:
            _warn_of_replacing(key, "as a whole video")

    def _truth_digest(self, key: _Key) -> int | None:
        """Return that of a video which was added; None if its clips cannot be scored, as when they leave a gap."""
        try:
            return (self._scored.get(key) or self._in_clips[key].whole().scored(self._settings)).truth_digest
        except InputError:
            return None

    def _tracks(self) -> ModelTracks:
        for key, clips in self._in_clips.items():
            if key not in self._scored:
                self._scored[key] = clips.whole().scored(self._settings)
        # In a fixed order, so that sums do not depend on which process scored what.
        keys = sorted(self._scored, key=lambda key: (self._scored[key].added.row or 0, *map(natural_key, key[:2]), key))
        scored = [(one, one.tracks) for one in map(self._scored.__getitem__, keys) if one.tracks]
        if not scored:
            raise InputError("this evaluator has nothing to score yet. Call `add` first.")
        tracks, attributes = self._rules.combined(
            [(one.added, one.target) for one, _ in scored], joined([own for _, own in scored])
        )
        if two_sizes := self._settings.benchmark.measure.two_sizes:
            two_sizes.name_for(tracks, "this evaluator")
        subsets = (one.added.subsets for one, own in scored for _ in own["track"])
        grouping = Grouping(labels=Labels(dict(zip(rows_of(tracks, "video", "track"), subsets, strict=True))))
        return model_tracks(tracks, {}, attributes, grouping, self._settings.benchmark.metrics.subsets)


def _scalar(value: Any) -> Any:
    """Return the only element of a tensor, an array, a list or a tuple, as a data loader wraps values in those."""
    is_sequence = isinstance(value, list | tuple)
    if not is_sequence and not hasattr(value, "item"):
        return value
    if (len(value) if is_sequence else math.prod(value.shape)) != 1:
        raise InputError(f"{value!r:.60} is not one value. Add the videos of a batch one at a time.")
    return _scalar(value[0]) if is_sequence else value.item()


def _warn_of_replacing(key: _Key, how: str) -> None:
    name = "/".join(filter(None, key[:2]))
    log.warning(
        "%s was added before %s, which is now dropped. For clips of one video, pass each its `start`.", name, how
    )
