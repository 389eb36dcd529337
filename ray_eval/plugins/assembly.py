"""From what a plug-in defines to a benchmark like any other."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ray_eval import kit
from ray_eval.benchmarks.registry import BENCHMARKS
from ray_eval.counting import Disk
from ray_eval.plugins.failures import blaming
from ray_eval.plugins.tracks import read_tracks
from ray_eval.protocol.array_rules import ArrayRules
from ray_eval.protocol.benchmark import Benchmark, Manual
from ray_eval.protocol.clips import White
from ray_eval.protocol.frame_rows import ROW
from ray_eval.protocol.match import ByName
from ray_eval.protocol.measure import AlignedMasks, ExtraColumn, Measure
from ray_eval.protocol.metrics import J_AND_F, Metrics
from ray_eval.protocol.predictions.layout import Layout
from ray_eval.protocol.true_masks import TrueBatch
from ray_eval.protocol.truth.objects import in_scored_frames
from ray_eval.protocol.truth.part import Truth
from ray_eval.scores.frames import Columns
from ray_eval.scores.subsets import mean_of
from ray_eval.scores.tracks import Tracks

# Columns that a run's tables may have beside those of any benchmark's scores.
_TAKEN = (
    "model video track frame frames missing_frames pixels subsets text targets round last_round objects "
    "truth_folder truth_ids"
)


def assemble(definition: kit.Benchmark, origin: str) -> Benchmark:
    """Return the benchmark. Raises ValueError if the definition does not fit what it builds on."""
    base = _own_data(definition, origin) if definition.extends is None else _built_in(definition.extends)
    names = [metric.name for metric in definition.metrics]
    taken = [*_TAKEN.split(), *base.metrics.by_name, *_columns_of(base)]
    for name in names:
        if name.lower() in map(str.lower, taken):
            raise ValueError(f"a column is named {name} already, so the metric needs another name")
        taken.append(name)
    if definition.headline not in (None, *names, *base.metrics.by_name):
        raise ValueError(f"the headline {definition.headline!r} is none of its scores")
    extras = [
        ExtraColumn(metric.name, partial(_from_pixels, metric, origin), np.float64)
        for metric in definition.metrics
        if metric.from_pixels
    ]
    return replace(
        base,
        name=definition.name,
        manual=replace(base.manual, summary=definition.summary or f"the plug-in {origin}"),
        measure=replace(base.measure, extras=(*base.measure.extras, *extras)),
        metrics=_with_metrics(base.metrics, definition.metrics, definition.headline, origin),
    )


def _built_in(name: str) -> Benchmark:
    usable = [name for name, benchmark in BENCHMARKS.items() if not benchmark.metrics.subsets.needs_details]
    if name not in usable:
        raise ValueError(f"it cannot extend {name!r}, only one of: {', '.join(usable)}")
    return BENCHMARKS[name]


def _own_data(definition: kit.Benchmark, origin: str) -> Benchmark:
    has_ids = definition.predictions == "ids"
    layout = "`<video>/<frame>.png` with ids." if has_ids else "Binary `<video>/<track>/<frame>.png`."
    return Benchmark(
        definition.name,
        Manual("", "What the plug-in lists.", layout, "J and F on every frame that the plug-in lists.", ""),
        Truth(partial(read_tracks, definition, origin), definition.split, in_scored_frames, white=White.ID),
        Measure(Disk.DAVIS),
        replace(J_AND_F, shown=("J&F", "J", "F")),
        Layout(takes_json=not has_ids),
        ByName(ignores_other_ids=True),
        ArrayRules() if has_ids else ArrayRules(".+", "the track's name"),
    )


def _columns_of(benchmark: Benchmark) -> list[str]:
    """Return the names of the columns of its frames and tracks, by scoring one empty frame."""
    frames = benchmark.frame_columns(np.zeros((1, len(ROW) + len(benchmark.measure.extras)), np.int32))
    return [*frames, *benchmark.metrics.track_scores(frames, Tracks(np.zeros(1, np.intp), 1))]


def _with_metrics(base: Metrics, metrics: Sequence[kit.Metric], headline: str | None, origin: str) -> Metrics:
    def frame_scores(frames: Columns) -> Columns:
        scores = base.frame_scores(frames)
        is_worst = frames["missing"] | (base.unread(frames) if base.unread else False)
        for one in metrics:
            values = _from_counts(one, origin, frames | scores, is_worst) if one.from_counts else frames[one.name]
            scores[one.name] = np.where(is_worst, one.worst or 0.0, values)
        return scores

    def track_scores(frames: Columns, tracks: Tracks) -> Columns:
        means = {one.name: tracks.mean(frames[one.name], ~np.isnan(frames[one.name])) for one in metrics}
        return base.track_scores(frames, tracks) | means

    added = tuple(mean_of(one.name, lower_is_better=one.lower_is_better, decimals=one.decimals) for one in metrics)
    shown = dict.fromkeys(filter(None, [headline, *base.shown, *(one.name for one in metrics)]))
    return replace(
        base, frame_scores=frame_scores, track_scores=track_scores, shown=tuple(shown), added=added, headline=headline
    )


def _from_counts(metric: kit.Metric, origin: str, frames: Columns, ignored: np.ndarray) -> np.ndarray:
    assert metric.from_counts is not None
    # Copies, so that the metric cannot change a count; and wide ones, so that their products do not overflow.
    counts = {
        name: column.astype(np.int64 if column.dtype.kind == "i" else column.dtype) for name, column in frames.items()
    }
    with blaming(origin, f"in its metric {metric.name}"), np.errstate(all="ignore"):
        return _finite(np.asarray(metric.from_counts(counts), np.float64), ignored)


def _from_pixels(
    metric: kit.Metric, origin: str, batch: TrueBatch, masks: AlignedMasks, pairs: np.ndarray
) -> np.ndarray:
    assert metric.from_pixels is not None
    values = np.full((len(masks.truth), len(pairs)), np.nan)
    for frame in np.flatnonzero(masks.truth.sizes.all(1)).tolist():
        for place, (true_id, predicted_id) in enumerate(pairs.tolist()):
            sides = masks.truth.pixels_of(frame, true_id), masks.pred.pixels_of(frame, predicted_id)
            with blaming(origin, f"in its metric {metric.name}, on {batch.clip.video}"), np.errstate(all="ignore"):
                values[frame, place] = _finite(np.float64(float(metric.from_pixels(*sides))), np.False_)
    return values


def _finite(values: np.ndarray | np.float64, ignored: np.ndarray | np.bool_) -> np.ndarray:
    if values.shape != ignored.shape:
        raise ValueError(f"it gives the shape {values.shape} for {ignored.size} frames, not a value for each")
    if (np.isinf(values) & ~ignored).any():
        raise ValueError("it gives infinity. Where a frame has no value, give NaN")
    return np.asarray(values)
