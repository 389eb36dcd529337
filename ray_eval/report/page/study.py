"""What the page keeps of one model's frames, which are read once."""

from dataclasses import dataclass

import numpy as np

from ray_eval.benchmarks.clips import TrackKey
from ray_eval.report.comparison.fairness import object_keys
from ray_eval.report.comparison.losses import Frames, Losses, losses_of, read_frames
from ray_eval.report.comparison.ranking import Place, Ranking
from ray_eval.scores import causes
from ray_eval.scores.frames import Columns
from ray_eval.scores.rounds import ROUNDS

_CURVES = ("J", "IoU", "F", "S")
COUNTS = ("height", "width", "truth_area", "pred_area", "intersection")


@dataclass(frozen=True)
class WorstFrame:
    video: str
    track: str
    key: TrackKey  # as the page names its track
    frame: str
    proposal: int | None
    counts: tuple[int, ...]  # COUNTS, as stored
    score: tuple[str, float]
    cause: str | None


@dataclass(frozen=True)
class Study:
    place: Place
    losses: Losses
    rows: dict[TrackKey, int]  # among its tracks; with rounds, that of the last one
    starts: np.ndarray  # of each track in `curves`
    lengths: np.ndarray
    means: Columns  # of each curve, by track
    curves: Columns  # whole percent, by frame; `absent` is 100 where the object is not there
    worst: list[WorstFrame]


def study(ranking: Ranking, pictures: int) -> tuple[list[Study], dict[TrackKey, list[str]]]:
    """Also each track's frame names. Where models start it at different frames, those of the earliest."""
    studies, names = [], dict[TrackKey, list[str]]()
    for place in ranking.places:
        frames, tracks = read_frames(place), place.subset.tracks
        final = tracks["last_round"] == ROUNDS if "round" in tracks else np.ones(len(tracks["track"]), bool)
        rows = {key: row for row, key in enumerate(object_keys(tracks)) if final[row]}
        starts, lengths = frames.tracks.starts.tolist(), frames.tracks.lengths.tolist()
        for key, row in rows.items():
            if len(names.get(key, ())) < lengths[row]:
                names[key] = frames.names.slice(starts[row], lengths[row]).to_pylist()
        scores = {name: frames.columns[name] for name in _CURVES if name in frames.columns}
        scores = {name: column for name, column in scores.items() if not np.isnan(column).all()}
        curves = scores | {"absent": frames.columns["truth_area"] == 0}
        studies.append(
            Study(
                place,
                losses_of(place.subset, ranking.score, frames),
                rows,
                frames.tracks.starts,
                frames.tracks.lengths,
                {name: frames.tracks.mean(column) for name, column in scores.items()},
                {name: np.rint(100 * np.nan_to_num(column)).astype(np.uint8) for name, column in curves.items()},
                _worst_frames(frames, tracks, rows, next(iter(scores)), pictures),
            )
        )
    return studies, names


def _worst_frames(
    frames: Frames, tracks: Columns, rows: dict[TrackKey, int], score: str, most: int
) -> list[WorstFrame]:
    """The worst frame of the worst track, for each of the worst videos: one failure's frames all look alike."""
    columns = frames.columns
    wrong_pixels = columns["truth_area"] + columns["pred_area"] - 2 * columns["intersection"]
    # A frame without a file or without a wrong pixel has nothing to show.
    badness = (columns[score] if score == "S" else 1 - columns[score]) * ~columns["missing"] * (wrong_pixels > 0)
    by_track, worst = frames.tracks.mean(badness), dict[str, WorstFrame]()
    for key, row in sorted(rows.items(), key=lambda item: -by_track[item[1]]):
        if len(worst) == most or not by_track[row] > 0:
            break
        if key[0] not in worst:
            own = slice(start := frames.tracks.starts[row], start + frames.tracks.lengths[row])
            at = int(start + np.lexsort((wrong_pixels[own], badness[own]))[-1])
            lost = causes.frame_causes({name: column[at : at + 1] for name, column in columns.items()})
            worst[key[0]] = WorstFrame(
                key[0],
                tracks["track"][row],
                key,
                frames.names[at].as_py(),
                int(tracks["proposal"][row]) if "proposal" in tracks else None,
                tuple(int(columns[name][at]) for name in COUNTS),
                (score, float(columns[score][at])),
                None if score == "S" else max(lost, key=lambda name: lost[name][0]),
            )
    return list(worst.values())
