"""Scoring arrays in memory, as during training."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ray_eval.api.in_memory.array_counts import count_arrays
from ray_eval.benchmarks import layout
from ray_eval.benchmarks.accents import composed
from ray_eval.benchmarks.clips import Clip, Target
from ray_eval.benchmarks.frame_names import natural_key
from ray_eval.errors import InputError
from ray_eval.masks.arrays import frames_of
from ray_eval.runs import arrow
from ray_eval.runs.frame_rows import columns_of
from ray_eval.runs.settings import make_settings
from ray_eval.runs.track_rows import subsets_of
from ray_eval.scores.frames import Columns
from ray_eval.stages.reduce.tracks import Grouping, reduce_frames, with_subsets

if TYPE_CHECKING:
    import pyarrow as pa

_Key = tuple[str, str, int]  # video, track, and the row where an index may repeat a track


@dataclass(frozen=True)
class _Added:
    tracks: Columns
    subsets: tuple[str, ...]
    row: int
    seconds: float | None


class Evaluator:
    """Gives the scores that files would, from arrays: with no files, no Ray and no GPU.

    It keeps a few numbers per track and no masks, so it is cheap to pickle and send between processes.
    """

    def __init__(
        self, benchmark: str, *, threshold: float | None = None, resize: bool = False, all_frames: bool = False
    ) -> None:
        self._settings = make_settings(benchmark, threshold=threshold, resize=resize, all_frames=all_frames)
        self._added: dict[_Key, _Added] = {}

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
    ) -> None:
        """Scores one video: all its frames, as NumPy arrays or CPU tensors of (frames, height, width).

        Adding the same `video` and `track` again replaces it. `track` names a binary mask's expression, phrase or
        object, an annotator (`anno_0`) or a round (`start_1/round_2`, which took `seconds`). `subsets` are those that
        it belongs to, and `objects` its ids, where an index lists them. Ref-AVS needs its subset and its `row` in
        metadata.csv; there a null row's `truth` is None.
        """
        protocol, video = self._settings.protocol, str(video)
        names = (subsets,) if isinstance(subsets, str) else tuple(dict.fromkeys(subsets))
        if protocol.scoring.parts and (row is None or len({*names} & {*protocol.scoring.parts}) != 1):
            parts = ", ".join(protocol.scoring.parts)
            raise InputError(f"{video}: {protocol.name} needs `row`, its place in the index, and a subset of: {parts}.")
        if "all" in names:
            raise InputError(f"{video}: the name `all` is taken by a built-in subset. Choose another.")
        names = tuple(sorted(names, key=lambda name: name not in protocol.scoring.parts))  # as an index has them
        has_truth = not (protocol.scoring.parts and "null" in names)
        predicted = frames_of(pred, f"the prediction of {video}")
        true = frames_of(truth, f"the truth of {video}") if has_truth else None
        if true is not None and len(true) != len(predicted):
            raise InputError(f"{video}: {len(predicted)} predicted frames for {len(true)} true ones. Give all of both.")
        if protocol.frames_are_tracks and len(predicted) != 1:
            raise InputError(f"{video}: {protocol.name} takes one image per track, as (height, width).")
        target = self._target(video, None if track is None else str(track), has_truth)
        ends = int(protocol.skips_ends and not self._settings.all_frames)
        frames = "/".join(map(str, range(ends, len(predicted) - ends)))
        kind = "ids" if target.track is None else "binary"
        clip = Clip(video, frames, (), kind, (target,), layout.object_ids(objects, video))  # type: ignore[arg-type]
        tracks = count_arrays(clip, true, predicted, self._settings) if frames else []
        key = video, target.track or target.prefix, (row or 0) if protocol.scoring.parts else 0
        if not tracks:
            self._added.pop(key, None)
            logging.getLogger("ray_eval").warning("%s is left out, having no frame or no object to score", video)
            return
        listed = [(video, target.track or one.name, len(one.rows)) for one in tracks]
        reduced = reduce_frames(
            [(listed, columns_of(np.concatenate([one.rows for one in tracks]), protocol))], protocol
        )
        assert reduced is not None
        self._added[key] = _Added(reduced, names, row or 0, seconds)

    def merge(self, *others: "Evaluator") -> Self:
        """Takes in what others have scored, such as those of other ranks. A video that both hold counts once."""
        for other in others:
            if other._settings != self._settings:
                raise InputError("these evaluators differ in their benchmark or settings, and cannot be merged.")
            self._added |= other._added
        return self

    def scores(self) -> dict[str, dict[str, float | None]]:
        """By subset and score, as fractions. None where a score is undefined."""
        tracks = self._columns()
        present, parts = {name for tags in tracks["subsets"] for name in tags}, self._settings.protocol.scoring.parts
        names = [*(name for name in parts if name in present), *sorted(present - {*parts}, key=natural_key)]
        subsets = subsets_of(tracks, self._settings.protocol, names)
        return {subset.name: {score.name: subset.value(score) for score in subset.scores} for subset in subsets}

    def tracks(self) -> "pa.Table":
        """One row per track, as in tracks.parquet but without a model."""
        return arrow.table(self._columns())

    def _target(self, video: str, track: str | None, has_truth: bool) -> Target:
        protocol = self._settings.protocol
        if protocol.has_rounds and track and track.startswith("round_"):
            track = f"start_1/{track}"
        pattern, example = protocol.track_argument
        if not re.fullmatch(pattern, track or ""):
            raise InputError(f"{video}: for {protocol.name}, `track` cannot be {track!r}. Give {example}.")
        if protocol.objects == "binary" or (track and protocol.starts_late):
            return Target("", track or "1", sources=(0,) * has_truth)
        return Target("", prefix=f"{track}/" if track else "")

    def _columns(self) -> Columns:
        if not self._added:
            raise InputError("this evaluator has nothing to score yet. Add a video first.")
        # In a fixed order, so that sums do not depend on which process scored what.
        keys = sorted(self._added, key=lambda key: (self._added[key].row, *map(natural_key, key[:2]), key))
        added = [self._added[key] for key in keys]
        tracks = {name: np.concatenate([one.tracks[name] for one in added]) for name in added[0].tracks}
        if self._settings.protocol.scoring.parts:
            seen = Counter[str]()
            tracks["track"] = arrow.objects([layout.numbered(name, seen) for name in tracks["track"]])
        subsets = (one.subsets for one in added for _ in one.tracks["track"])
        tags = dict(zip(zip(tracks["video"], tracks["track"], strict=True), subsets, strict=True))
        timings = self._timings(keys) if self._settings.protocol.has_rounds else None
        return with_subsets(tracks, self._settings.protocol, Grouping(tags=tags), timings)

    def _timings(self, keys: list[_Key]) -> dict[str, list[float]] | None:
        timings: dict[str, list[float]] = defaultdict(list)
        timed = any(one.seconds is not None for one in self._added.values())
        for video, prefix, row in keys:
            (start, name, _), seconds = prefix.split("/"), self._added[video, prefix, row].seconds
            times = timings[f"{composed(video)}/{start}"]
            if name != f"round_{len(times) + 1}":
                raise InputError(f"{video} has {start}/{name} but not round_{len(times) + 1}. Add that too.")
            if timed and (seconds is None or not seconds >= 0):
                raise InputError(f"{video}, {start}/{name}: `seconds` is {seconds}. Give it for all rounds or none.")
            times.append(seconds or 0.0)
        if len(timings) < len({video for video, _, _ in keys}) * len({prefix.split("/")[0] for _, prefix, _ in keys}):
            raise InputError("some videos lack a start that others have. Add every start of every video.")
        return timings if timed else None
