"""The columns of the main table: one for each run, subset and score."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from ray_eval.report.comparison.contests import Contest
from ray_eval.report.comparison.ranking import RankedModel, Ranking
from ray_eval.report.comparison.sources import WHOLE_RUN


@dataclass(frozen=True, eq=False)
class Column:
    contest: Contest
    ranking: Ranking | None  # None if no model has scores
    models: dict[str, RankedModel]

    @property
    def heading(self) -> tuple[str, str]:
        """What was scored, and by which score."""
        return (self.ranking.title, self.ranking.score.name) if self.ranking else (self.contest.title, "")

    @property
    def title(self) -> str:
        return " ".join(filter(None, self.heading))

    def status(self, model: str) -> str | None:
        """Return None if the model did not take part."""
        if self.contest.is_pending(model):
            return "pending"
        if model in self.models:
            return self.models[model].contender.status
        unscored = self.contest.unscored
        return unscored.get(model) or unscored.get(WHOLE_RUN)


def columns_of(contests: Sequence[Contest], rankings: Sequence[Ranking]) -> list[Column]:
    columns = []
    for contest in contests:
        own = [one for one in rankings if one.contest is contest]
        columns += [Column(contest, one, {ranked.name: ranked for ranked in one.models}) for one in own]
        if not contest.entries:
            columns.append(Column(contest, None, {}))
    return columns


def models_of(columns: Sequence[Column]) -> list[str]:
    """Return them by mean rank, as benchmarks' scores cannot be averaged. Having no score ranks last."""
    names = dict.fromkeys(name for column in columns for name in (*column.models, *column.contest.unscored))
    names.pop(WHOLE_RUN, None)

    def rank(name: str, column: Column) -> int:
        return (column.models[name].rank if name in column.models else None) or len(names)

    return sorted(names, key=lambda name: mean(rank(name, column) for column in columns))
