"""A board is one tab of the page: a ranking, its subsets, and what lies behind their scores."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ray_eval.protocol.clips import TrackKey
from ray_eval.report.comparison.findings import subsets_within
from ray_eval.report.comparison.losses import Losses, losses_of
from ray_eval.report.comparison.ranking import Ranking, rank, scores_to_rank_by
from ray_eval.report.comparison.wording import WordBreakdowns, breakdowns
from ray_eval.report.page.model_frames import read_model
from ray_eval.scores.subsets import Score, Subset, SummedScore


@dataclass(frozen=True, eq=False)
class Study:
    """What `compare` finds for one subset and score."""

    ranking: Ranking
    losses: list[Losses]  # in the order of the board's models


class Board:
    def __init__(self, ranking: Ranking) -> None:
        self.ranking, entry = ranking, ranking.baseline.entry
        self.subsets = {name: entry.subsets[name] for name in (ranking.subset, *subsets_within(ranking))}
        self.choices = {name: scores_to_rank_by(ranking.contest, one) for name, one in self.subsets.items()}
        self.frame_names: dict[TrackKey, list[str]] = {}
        self.models = [read_model(ranked.entry, [*self.subsets], self.frame_names) for ranked in ranking.models]
        self.wording: list[WordBreakdowns] = [breakdowns(ranking, ranked) for ranked in ranking.models]
        self.main = self.study(ranking)

    @property
    def keys(self) -> list[TrackKey]:
        return list(self.frame_names)

    @functools.cached_property
    def members(self) -> dict[str, set[TrackKey]]:
        """The tracks of each subset, for any model."""
        return {
            name: {own.keys[take] for own in self.models for take in own.takes_in[name].tolist()}
            for name in self.subsets
        }

    def study(self, ranking: Ranking) -> Study:
        name, losses = ranking.subset, []
        for own in self.models:
            subset = own.entry.subsets[name]
            losses.append(losses_of(own.entry, subset, ranking.score, own.track_means.narrowed(own.takes_in[name])))
        return Study(ranking, losses)


def further_studies(boards: Sequence[Board], work: float, most_cells: int) -> list[tuple[Board, Study]]:
    """Return studies of the other subsets and scores, the most wanted first, as far as the two allowances go.

    Work is estimated and not timed, so that the same runs always give the same page.
    """
    found = []
    wanted = [(urgency, board, subset, score) for board in boards for urgency, subset, score in _others(board)]
    for _, board, subset, score in sorted(wanted, key=lambda one: one[0]):
        cells, cost = _size_and_work(len(board.models), subset, score)
        if cells <= most_cells and cost <= work:
            most_cells, work = most_cells - cells, work - cost
            found.append((board, board.study(rank(board.ranking.contest, subset.name, score))))
    return found


def _others(board: Board) -> Iterator[tuple[int, Subset, Score]]:
    """Yield each subset and score but the main one, after a number that is lower the sooner a reader will ask."""
    shown = board.ranking.baseline.entry.metrics.shown
    for name, scores in board.choices.items():
        is_whole = name == board.ranking.subset
        for at, score in enumerate(scores):
            if is_whole and at:
                yield 0 if score.name in shown else 2, board.subsets[name], score
            elif not is_whole:
                yield 1 if not at else 3 if score.name in shown else 4, board.subsets[name], score


def _size_and_work(models: int, subset: Subset, score: Score) -> tuple[int, float]:
    """Return how many numbers a study adds to the page, and roughly the seconds that it takes on one core."""
    videos, tracks = len(subset.videos), len(subset.tracks["video"])
    cells = models * (videos + tracks + 3 * models)
    per_cell = 3e-6 if isinstance(score, SummedScore) else 3e-4  # a ranked score is ranked afresh for each part
    return cells, 2e-3 * (models + 1) + 6e-5 * videos + per_cell * cells
