"""One board as the data that the page's scripts draw from. assets/unpack.js says how to find a number in it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ray_eval.protocol.clips import TrackKey
from ray_eval.report.comparison.losses import Breakdown, causes_shown
from ray_eval.report.comparison.ranking import RankedModel
from ray_eval.report.comparison.ranking_tables import shortfalls
from ray_eval.report.comparison.short_names import short_names
from ray_eval.report.comparison.wording import Group, texts_in
from ray_eval.report.page.board import Board, Study
from ray_eval.report.page.model_frames import ModelFrames
from ray_eval.report.page.packing import numbers
from ray_eval.report.page.steps import series_of
from ray_eval.report.score_table import coverage_line
from ray_eval.scores import differences
from ray_eval.scores.sizes import size_classes
from ray_eval.scores.subsets import Score

Json = dict[str, Any]


@dataclass(frozen=True)
class Detail:
    """How much fits into the page."""

    points: int  # per curve
    tracks: int  # per board
    studies: int  # in all, beside each board's main one
    is_exact: bool  # or else tracks' and videos' scores have 7 digits, and their causes 4 decimals


def hardest(board: Board, most: int) -> list[TrackKey]:
    """Return the tracks of whole videos, worst mean score first, as far as they fit."""
    if len(board.keys) <= most:
        return board.keys
    sign, merit = -1 if board.ranking.score.lower_is_better else 1, Counter[str]()
    for videos in (losses.videos for losses in board.main.losses):
        merit.update(dict(zip(videos.places, sign * np.nan_to_num(videos.values), strict=True)))
    ordered = sorted(board.keys, key=lambda key: (merit[key[0]], key[0]))
    return [key for key in ordered[:most] if key[0] != ordered[most][0]] or ordered[:most]


class BoardData:
    """Tracks are known by their places among those that fit. So are a model's last takes; its earlier ones follow."""

    def __init__(self, board: Board, further: Sequence[Study], detail: Detail) -> None:
        self._board, self._ranking, self._studies, self._detail = board, board.ranking, [board.main, *further], detail
        self._places = {key: at for at, key in enumerate(hardest(board, detail.tracks))}
        self._causes = causes_shown(board.main.losses)
        self._earlier = [self._earlier_places(own) for own in board.models]
        self._short = short_names([*(one.name for one in board.ranking.models), *board.ranking.contest.unscored])

    def as_json(self) -> Json:
        board, ranking, contest = self._board, self._ranking, self._ranking.contest
        metrics, texts, name_lists = ranking.baseline.entry.metrics, texts_in(ranking), dict[tuple[str, ...], int]()
        lists = [name_lists.setdefault(tuple(board.frame_names[key]), len(name_lists)) for key in self._places]
        series = series_of(ranked.name for ranked in ranking.models)
        scores = [*metrics.curves, *metrics.evidence]
        scores += [score for subset in board.subsets.values() for score in subset.scores]
        return {
            "title": ranking.title,
            "unit": ranking.noun,
            "runs": list(dict.fromkeys(entry.run.uri for entry in contest.entries)),
            "caveats": contest.caveats,
            "notes": shortfalls(contest),
            "footnote": "" if metrics.subsets.hidden else metrics.footnote,  # it says what the terminal leaves out
            "failed": list(contest.failed.items()),
            "unscored": [
                {"label": name, "short": self._short[name], "status": status}
                for name, status in contest.unscored.items()
            ],
            "scores": {score.name: _kind_of(score) for score in scores},
            "causes": self._causes,
            "series": [[title, [*steps.items()]] for title, steps in series.items()],
            "stages": metrics.stages and asdict(metrics.stages),
            "tracks": list(self._places),
            "texts": [texts.get(key, "") for key in self._places],
            "allTracks": len(board.keys),
            "frameLists": list(name_lists),
            "frameListOf": lists,
            "points": self._detail.points,
            "subsets": [self._subset(name) for name in board.subsets],
            "wording": self._wording(),
            "models": [
                self._model(ranked) | self._takes(own, [*earlier])
                for ranked, own, earlier in zip(ranking.models, board.models, self._earlier, strict=True)
            ],
        }

    def _earlier_places(self, own: ModelFrames) -> dict[int, int]:
        counting = (own.earlier_takes(name).items() for name in self._board.subsets)
        takes = dict.fromkeys(take for some in counting for key, take in some if key in self._places)
        return {take: at for at, take in enumerate(takes, len(self._places))}

    def _model(self, ranked: RankedModel) -> Json:
        entry = ranked.entry
        return {
            "name": entry.name,
            "label": entry.label,
            "short": ranked.contender.marked(self._short[entry.name]),
            "source": {"run": entry.run.uri, "model": entry.model},
            "signature": entry.results["signature"],
            "coverage": coverage_line(entry.results["coverage"], self._ranking.noun),
            "warnings": entry.results["warnings"],
        }

    def _takes(self, own: ModelFrames, earlier: list[int]) -> Json:
        takes = np.array([*(own.final.get(key, -1) for key in self._places), *earlier])
        lengths, kind = np.where(takes < 0, 0, own.lengths[takes]), "f8" if self._detail.is_exact else "u2"
        return {
            "takeNames": [own.names[take] for take in earlier],
            "means": {name: numbers(_picked(column, takes), kind) for name, column in own.means.items()},
            "evidence": {name: numbers(_picked(column, takes), kind) for name, column in own.evidence.items()},
            "sizeClasses": numbers(np.where(takes < 0, 255, size_classes(own.track_means.sizes)[takes]), "u1"),
            "worst": numbers(own.worst[takes], "u4"),
            "lengths": numbers(lengths, "u4"),
            "curves": _curves(own, own.starts[takes], lengths, self._detail.points) if lengths.max() > 1 else None,
        }

    def _subset(self, name: str) -> Json:
        board, subset = self._board, self._board.subsets[name]
        keys = [key for key in self._places if key in board.members[name]]
        parts: dict[str, Sequence[Any]] = {"videos": list(dict.fromkeys(video for video, _ in keys)), "tracks": keys}
        studies = [study for study in self._studies if study.ranking.subset == name]
        had, earlier = {score.name for score in subset.scores}, [own.earlier_takes(name) for own in board.models]
        return {
            "name": name,
            "about": "" if name == "all" else self._ranking.meaning_of(name),
            "videoCount": len(subset.videos),
            "videosWithTracks": len(set(subset.tracks["video"])),
            "tracks": [self._places[key] for key in keys],
            "takes": [
                [places.get(takes.get(key, -1)) for key in keys] if takes else None
                for takes, places in zip(earlier, self._earlier, strict=True)
            ],
            "choices": [score.name for score in board.choices[name]],
            "columns": [score for score in self._ranking.baseline.entry.metrics.shown if score in had],
            "scores": [own.entry.results["scores"][name] for own in board.models],
            "studies": {study.ranking.score.name: self._study(study, parts) for study in studies},
            "losses": self._losses(studies[0], parts) if studies else None,
        }

    def _study(self, study: Study, parts: Mapping[str, Sequence[Any]]) -> Json:
        ranking, kind = study.ranking, "f8" if self._detail.is_exact else "f4"
        places = {ranked.name: at for at, ranked in enumerate(ranking.models)}
        order = [places[ranked.name] for ranked in self._ranking.models]
        corrected, comparisons = differences.corrected(ranking.gaps.p, None)
        squares = {"margins": ranking.gaps.margin, "p": ranking.gaps.p, "corrected": corrected}

        def values(breakdown: Breakdown, keys: Sequence[Any]) -> str:
            return numbers(_picked(breakdown.values, _rows(breakdown, keys)), kind)

        return {
            "comparisons": comparisons,
            "intervals": [ranking.models[at].interval for at in order],
            "sizes": [losses.sizes for losses in study.losses],
            **{name: _rounded(square[np.ix_(order, order)]) for name, square in squares.items()},
            **{unit: [values(getattr(own, unit), keys) for own in study.losses] for unit, keys in parts.items()},
        }

    def _losses(self, study: Study, parts: Mapping[str, Sequence[Any]]) -> list[Json]:
        """Lost J is the same whichever score was studied."""
        kind = "f8" if self._detail.is_exact else "u2"

        def causes(breakdown: Breakdown, keys: Sequence[Any]) -> dict[str, str]:
            rows, nothing = _rows(breakdown, keys), np.full(len(breakdown.values), np.nan)
            return {name: numbers(_picked(breakdown.causes.get(name, nothing), rows), kind) for name in self._causes}

        return [
            {"lost": own.causes} | {unit: causes(getattr(own, unit), keys) for unit, keys in parts.items()}
            for own in study.losses
        ]

    def _wording(self) -> Json | None:
        found = self._board.wording
        groups = {f"{kind}:{one.name}": one for own in found for kind, some in own.by_kind.items() for one in some}
        if not groups and not texts_in(self._ranking):
            return None
        return {
            "score": found[0].score.name,
            "models": [{kind: [*map(_group, some)] for kind, some in own.by_kind.items()} for own in found],
            "members": {
                name: [self._places[key] for key in group.tracks if key in self._places]
                for name, group in groups.items()
            },
        }


def _kind_of(score: Score) -> Json:
    return {"sign": 0 if not score.has_direction else -1 if score.lower_is_better else 1, "decimals": score.decimals}


def _group(group: Group) -> Json:
    return {"name": group.name, "tracks": len(group.tracks), "value": group.value, "p": group.p_corrected}


def _rows(breakdown: Breakdown, keys: Sequence[Any]) -> np.ndarray:
    return np.array([breakdown.places.get(key, -1) for key in keys], np.intp)


def _picked(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.where(rows < 0, np.nan, values[rows])


def _curves(own: ModelFrames, starts: np.ndarray, lengths: np.ndarray, points: int) -> dict[str, str]:
    """Return them take after take. Of n frames shown as k points, point i is the mean of i*n//k to (i+1)*n//k."""
    counts = np.minimum(lengths, points)
    take = np.repeat(np.arange(len(counts)), counts)
    point = np.arange(len(take)) - (np.cumsum(counts) - counts)[take]
    first, stop = (starts[take] + (point + step) * lengths[take] // counts[take] for step in (0, 1))
    sums = {name: np.concatenate([[0], np.cumsum(curve, dtype=np.int64)]) for name, curve in own.curves.items()}
    return {name: numbers(np.rint((s[stop] - s[first]) / (stop - first)), "u1") for name, s in sums.items()}


def _rounded(square: np.ndarray) -> list[list[float | None]]:
    return [[None if np.isnan(value) else float(f"{value:.8g}") for value in row] for row in square.tolist()]
