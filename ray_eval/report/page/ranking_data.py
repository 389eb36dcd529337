"""One ranking as the data that the page's script draws from."""

import base64
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ray_eval.protocol.clips import TrackKey
from ray_eval.report.comparison.findings import subsets_within
from ray_eval.report.comparison.losses import Breakdown, causes_shown
from ray_eval.report.comparison.ranking import Ranking
from ray_eval.report.page.model_frames import ModelFrames
from ray_eval.report.page.steps import series_of
from ray_eval.report.score_table import coverage_line
from ray_eval.scores import differences

_UNIT, _UNDEFINED = 10_000, 65_535  # of the fractions in the table of tracks, as unpack.js reads them


@dataclass(frozen=True)
class RankingPage:
    ranking: Ranking
    models: list[ModelFrames]
    frame_names: dict[TrackKey, list[str]]
    pictures: dict[str, list[dict[str, Any]]]

    @property
    def keys(self) -> list[TrackKey]:
        return list(dict.fromkeys(key for one in self.models for key in one.losses.tracks.places))


@dataclass(frozen=True)
class Detail:
    """How much of the tracks fits into the page."""

    points: int  # per curve
    tracks: int  # per page


def page_data(page: RankingPage, detail: Detail) -> dict[str, Any]:
    ranking, all_keys = page.ranking, page.keys
    keys, subsets = _hardest(page, all_keys, detail.tracks), [ranking.subset, *subsets_within(ranking)]
    causes, known = causes_shown([one.losses for one in page.models]), ranking.baseline.entry.subsets
    name_lists: dict[tuple[str, ...], int] = {}
    lists = [name_lists.setdefault(tuple(page.frame_names.get(key, ())), len(name_lists)) for key in keys]
    videos = list(dict.fromkeys(video for video, _ in keys))  # as the script groups the tracks
    corrected, comparisons = differences.corrected(ranking.gaps.p, None)
    return {
        "title": ranking.title,
        "score": ranking.score.name,
        "lowerIsBetter": {score.name: score.lower_is_better for name in subsets for score in known[name].scores},
        "decimals": {name: score.decimals for name, score in ranking.baseline.entry.metrics.by_name.items()},
        "videos": ranking.videos,
        "caveats": ranking.contest.caveats,
        "failed": list(ranking.contest.failed.items()),
        "comparisons": comparisons,
        "margins": _rounded(ranking.gaps.margin),
        "p": _rounded(ranking.gaps.p),
        "corrected": _rounded(corrected),
        "subsets": [{"name": name, "videos": len(set(known[name].tracks["video"]))} for name in subsets],
        "causes": causes,
        "series": [
            [title, [*steps.items()]] for title, steps in series_of(p.entry.name for p in ranking.models).items()
        ],
        "tracks": keys,
        "allTracks": len(all_keys),
        "frameLists": list(name_lists),
        "frameListOf": lists,
        "points": detail.points,
        "models": [
            _model(one, subsets)
            | _tracks(one, keys, causes, detail.points)
            | {"videoValues": _values(one.losses.videos, videos)}
            | {"pictures": pictures}
            for one, pictures in zip(page.models, page.pictures.values(), strict=True)
        ],
    }


def _hardest(page: RankingPage, keys: list[TrackKey], most: int) -> list[TrackKey]:
    """Return the tracks of whole videos, worst mean score first, as far as they fit."""
    if len(keys) <= most:
        return keys
    sign, merit = -1 if page.ranking.score.lower_is_better else 1, Counter[str]()
    for videos in (one.losses.videos for one in page.models):
        merit.update(dict(zip(videos.places, sign * np.nan_to_num(videos.values), strict=True)))
    ordered = sorted(keys, key=lambda key: (merit[key[0]], key[0]))
    return [key for key in ordered[:most] if key[0] != ordered[most][0]] or ordered[:most]


def _model(own: ModelFrames, subsets: Sequence[str]) -> dict[str, Any]:
    ranked, results = own.ranked, own.ranked.entry.results
    return {
        "name": ranked.entry.name,
        "label": ranked.entry.label,
        "source": {"run": ranked.entry.run.uri, "model": ranked.entry.model},
        "rank": ranked.rank,
        "value": ranked.value,
        "interval": ranked.interval,
        "scores": [results["scores"][name] for name in subsets],
        "lost": own.losses.causes,
        "sizes": own.losses.sizes,
        "signature": results["signature"],
        "coverage": coverage_line(results["coverage"]),
        "warnings": results["warnings"],
        "hasErrors": bool(own.worst),
    }


def _tracks(own: ModelFrames, keys: Sequence[TrackKey], causes: Sequence[str], points: int) -> dict[str, Any]:
    parts = own.losses.tracks
    places, rows = (np.array([index.get(key, -1) for key in keys]) for index in (parts.places, own.rows))
    lengths = np.where(rows < 0, 0, own.lengths[rows])
    return {
        "values": _values(parts, keys),
        "means": {name: _fractions(column, rows) for name, column in own.means.items()},
        "causes": {name: _fractions(parts.causes[name], places) for name in causes},
        "lengths": _packed(lengths.astype("<u4")),
        "curves": _curves(own, own.starts[rows], lengths, points) if lengths.max() > 1 else None,
    }


def _values(parts: Breakdown, keys: Sequence[Any]) -> str:
    """Return the scores of these videos or tracks: finely, so that their differences round as those of `compare` do."""
    places = np.array([parts.places.get(key, -1) for key in keys])
    return _packed(np.where(places < 0, np.nan, parts.values[places]).astype("<f4"))


def _curves(own: ModelFrames, starts: np.ndarray, lengths: np.ndarray, points: int) -> dict[str, str]:
    """Return them track after track. Of n frames shown as k points, point i is the mean of i*n//k to (i+1)*n//k."""
    counts = np.minimum(lengths, points)
    track = np.repeat(np.arange(len(counts)), counts)
    point = np.arange(len(track)) - (np.cumsum(counts) - counts)[track]
    first, stop = (starts[track] + (point + step) * lengths[track] // counts[track] for step in (0, 1))
    sums = {name: np.concatenate([[0], np.cumsum(curve, dtype=np.int64)]) for name, curve in own.curves.items()}
    return {name: _packed(np.rint((s[stop] - s[first]) / (stop - first)).astype(np.uint8)) for name, s in sums.items()}


def _fractions(values: np.ndarray, places: np.ndarray) -> str:
    scaled = np.where(places < 0, np.nan, np.rint(values[places] * _UNIT))
    return _packed(np.nan_to_num(scaled, nan=_UNDEFINED).astype("<u2"))


def _packed(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()


def _rounded(square: np.ndarray) -> list[list[float | None]]:
    return [[None if np.isnan(value) else float(f"{value:.6g}") for value in row] for row in square.tolist()]
