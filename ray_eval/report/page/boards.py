"""One ranking as the data that the page's script draws from."""

import base64
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ray_eval.benchmarks.clips import TrackKey
from ray_eval.report.comparison.findings import subsets_within
from ray_eval.report.comparison.losses import causes_shown
from ray_eval.report.comparison.ranking import Ranking
from ray_eval.report.page.steps import series_of
from ray_eval.report.page.study import Study
from ray_eval.report.score_table import coverage_line
from ray_eval.scores import differences

_UNIT, _UNDEFINED = 10_000, 65_535  # of the fractions in the table of tracks, as unpack.js reads them


@dataclass(frozen=True)
class Board:
    ranking: Ranking
    studies: list[Study]
    frame_names: dict[TrackKey, list[str]]
    pictures: dict[str, list[dict[str, Any]]]

    @property
    def keys(self) -> list[TrackKey]:
        return list(dict.fromkeys(key for one in self.studies for key in one.losses.tracks.places))


@dataclass(frozen=True)
class Detail:
    """How much of the tracks fits into the page."""

    points: int  # per curve
    tracks: int  # per board


def board_data(board: Board, detail: Detail) -> dict[str, Any]:
    ranking, all_keys = board.ranking, board.keys
    keys, subsets = _hardest(board, all_keys, detail.tracks), [ranking.subset, *subsets_within(ranking)]
    causes, known = causes_shown([one.losses for one in board.studies]), ranking.baseline.entry.subsets
    name_lists: dict[tuple[str, ...], int] = {}
    lists = [name_lists.setdefault(tuple(board.frame_names.get(key, ())), len(name_lists)) for key in keys]
    corrected, comparisons = differences.corrected(ranking.gaps.p, None)
    return {
        "title": ranking.title,
        "score": ranking.score.name,
        "lowerIsBetter": {score.name: score.lower_is_better for name in subsets for score in known[name].scores},
        "videos": ranking.videos,
        "failed": list(ranking.contest.failed.items()),
        "comparisons": comparisons,
        "margins": _rounded(ranking.gaps.margin),
        "p": _rounded(ranking.gaps.p),
        "corrected": _rounded(corrected),
        "subsets": [{"name": name, "videos": len(set(known[name].tracks["video"]))} for name in subsets],
        "causes": causes,
        "series": [
            [title, [*steps.items()]] for title, steps in series_of(p.entry.name for p in ranking.places).items()
        ],
        "tracks": keys,
        "allTracks": len(all_keys),
        "frameLists": list(name_lists),
        "frameListOf": lists,
        "points": detail.points,
        "models": [
            _model(one, subsets) | _tracks(one, keys, causes, detail.points) | {"pictures": pictures}
            for one, pictures in zip(board.studies, board.pictures.values(), strict=True)
        ],
    }


def _hardest(board: Board, keys: list[TrackKey], most: int) -> list[TrackKey]:
    """The tracks of whole videos, worst mean score first, as far as they fit."""
    if len(keys) <= most:
        return keys
    sign, merit = -1 if board.ranking.score.lower_is_better else 1, Counter[str]()
    for videos in (one.losses.videos for one in board.studies):
        merit.update(dict(zip(videos.places, sign * np.nan_to_num(videos.values), strict=True)))
    ordered = sorted(keys, key=lambda key: (merit[key[0]], key[0]))
    return [key for key in ordered[:most] if key[0] != ordered[most][0]] or ordered[:most]


def _model(study: Study, subsets: Sequence[str]) -> dict[str, Any]:
    place, results = study.place, study.place.entry.results
    return {
        "name": place.entry.name,
        "label": place.entry.label,
        "rank": place.rank,
        "value": place.value,
        "interval": place.interval,
        "scores": [results["scores"][name] for name in subsets],
        "lost": study.losses.causes,
        "sizes": study.losses.sizes,
        "signature": results["signature"],
        "coverage": coverage_line(results["coverage"]),
        "warnings": results["warnings"],
        "hasErrors": bool(study.worst),
    }


def _tracks(study: Study, keys: Sequence[TrackKey], causes: Sequence[str], points: int) -> dict[str, Any]:
    parts = study.losses.tracks
    places, rows = (np.array([index.get(key, -1) for key in keys]) for index in (parts.places, study.rows))
    lengths = np.where(rows < 0, 0, study.lengths[rows])
    return {
        # Finer than the rest, so that their differences round as those of `compare` do.
        "values": _packed(np.where(places < 0, np.nan, parts.values[places]).astype("<f4")),
        "means": {name: _fractions(column, rows) for name, column in study.means.items()},
        "causes": {name: _fractions(parts.causes[name], places) for name in causes},
        "lengths": _packed(lengths.astype("<u4")),
        "curves": _curves(study, study.starts[rows], lengths, points) if lengths.max() > 1 else None,
    }


def _curves(study: Study, starts: np.ndarray, lengths: np.ndarray, points: int) -> dict[str, str]:
    """Track after track. Of n frames shown as k points, point i is the mean of frames i*n//k to (i+1)*n//k."""
    counts = np.minimum(lengths, points)
    track = np.repeat(np.arange(len(counts)), counts)
    point = np.arange(len(track)) - (np.cumsum(counts) - counts)[track]
    first, stop = (starts[track] + (point + step) * lengths[track] // counts[track] for step in (0, 1))
    sums = {name: np.concatenate([[0], np.cumsum(curve, dtype=np.int64)]) for name, curve in study.curves.items()}
    return {name: _packed(np.rint((s[stop] - s[first]) / (stop - first)).astype(np.uint8)) for name, s in sums.items()}


def _fractions(values: np.ndarray, places: np.ndarray) -> str:
    scaled = np.where(places < 0, np.nan, np.rint(values[places] * _UNIT))
    return _packed(np.nan_to_num(scaled, nan=_UNDEFINED).astype("<u2"))


def _packed(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()


def _rounded(square: np.ndarray) -> list[list[float | None]]:
    return [[None if np.isnan(value) else float(f"{value:.6g}") for value in row] for row in square.tolist()]
