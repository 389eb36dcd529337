"""What the page keeps of one model's frames, which are read once."""

from dataclasses import dataclass

import numpy as np

from ray_eval.protocol.clips import TrackKey
from ray_eval.report.comparison.losses import Frames, Losses, losses_of, read_frames
from ray_eval.report.comparison.ranking import RankedModel, Ranking
from ray_eval.scores import causes
from ray_eval.scores.frames import Columns
from ray_eval.scores.subsets import Score

COUNTS = ("height", "width", "truth_area", "pred_area", "intersection")


@dataclass(frozen=True)
class WorstFrame:
    video: str
    track: str
    key: TrackKey  # as the page names its track
    frame: str
    proposal: int  # 0 where there is none
    counts: tuple[int, ...]  # COUNTS, as stored
    score: tuple[str, float]
    cause: str | None


@dataclass(frozen=True)
class ModelFrames:
    ranked: RankedModel
    losses: Losses
    rows: dict[TrackKey, int]  # among its tracks, that of each subject's final one
    starts: np.ndarray  # of each track in `curves`
    lengths: np.ndarray
    means: Columns  # of each curve, by track
    curves: Columns  # whole percent, by frame; `absent` is 100 where the object is not there
    worst: list[WorstFrame]


def read_models(ranking: Ranking, pictures: int) -> tuple[list[ModelFrames], dict[TrackKey, list[str]]]:
    """Return each model's curves and worst frames, and the frame names of each track from its earliest start."""
    models, names = [], dict[TrackKey, list[str]]()
    for ranked in ranking.models:
        frames, tracks = read_frames(ranked.entry, ranked.subset), ranked.subset.tracks
        metrics = ranked.entry.metrics
        final = metrics.subsets.final_rows(tracks)
        rows = {key: row for row, key in enumerate(ranked.entry.subjects(tracks)) if final[row]}
        starts, lengths = frames.tracks.starts.tolist(), frames.tracks.lengths.tolist()
        for key, row in rows.items():
            if len(names.get(key, ())) < lengths[row]:
                names[key] = frames.names.slice(starts[row], lengths[row]).to_pylist()
        defined = [curve for curve in metrics.curves if not np.isnan(frames.columns[curve.name]).all()]
        scores = {curve.name: frames.columns[curve.name] for curve in defined}
        curves = scores | {"absent": frames.columns["truth_area"] == 0}
        models.append(
            ModelFrames(
                ranked,
                losses_of(ranked.entry, ranked.subset, ranking.score, frames),
                rows,
                frames.tracks.starts,
                frames.tracks.lengths,
                {name: frames.tracks.mean(column) for name, column in scores.items()},
                {name: np.rint(100 * np.nan_to_num(column)).astype(np.uint8) for name, column in curves.items()},
                _worst_frames(frames, tracks, rows, defined[0], pictures),
            )
        )
    return models, names


def _worst_frames(
    frames: Frames, tracks: Columns, rows: dict[TrackKey, int], score: Score, most: int
) -> list[WorstFrame]:
    """Return the worst frame of the worst track of each of the worst videos: one failure's frames all look alike."""
    columns, values = frames.columns, frames.columns[score.name]
    wrong_pixels = columns["truth_area"] + columns["pred_area"] - 2 * columns["intersection"]
    # A frame without a file or without a wrong pixel has nothing to show.
    badness = (values if score.lower_is_better else 1 - values) * ~columns["missing"] * (wrong_pixels > 0)
    by_track, worst = frames.tracks.mean(badness), dict[str, WorstFrame]()
    for key, row in sorted(rows.items(), key=lambda item: -by_track[item[1]]):
        if len(worst) == most or not by_track[row] > 0:
            break
        if key[0] not in worst:
            own = slice(start := frames.tracks.starts[row], start + frames.tracks.lengths[row])
            at = int(start + np.lexsort((wrong_pixels[own], badness[own]))[-1])
            lost = causes.frame_causes(
                {name: column[at : at + 1] for name, column in columns.items()}, values[at : at + 1]
            )
            worst[key[0]] = WorstFrame(
                key[0],
                tracks["track"][row],
                key,
                frames.names[at].as_py(),
                int(tracks["proposal"][row]) if "proposal" in tracks else 0,
                tuple(int(columns[name][at]) for name in COUNTS),
                (score.name, float(values[at])),
                None if score.lower_is_better else max(lost, key=lambda name: lost[name][0]),
            )
    return list(worst.values())
