"""Models by benchmarks: a paper's main table."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from ray_eval.report.comparison.contests import Contest
from ray_eval.report.comparison.ranking import RankedModel, Ranking
from ray_eval.report.comparison.ranking_tables import shortfalls
from ray_eval.report.comparison.sources import WHOLE_RUN
from ray_eval.report.comparison.tables import Table, signed
from ray_eval.report.score_table import number
from ray_eval.scores.differences import LEVEL


@dataclass(frozen=True)
class Column:
    title: str
    contest: Contest
    ranking: Ranking | None  # None if every model failed
    models: dict[str, RankedModel]

    def status(self, model: str) -> str | None:
        """Return None if the model did not take part."""
        if model in self.models:
            return "partial" if self.models[model].entry.partial else "ok"
        return "failed" if {model, WHOLE_RUN} & self.contest.failed.keys() else None


def columns_of(contests: Sequence[Contest], rankings: Sequence[Ranking]) -> list[Column]:
    columns = []
    for contest in contests:
        columns += [
            Column(f"{one.title} {one.score.name}", contest, one, {ranked.entry.name: ranked for ranked in one.models})
            for one in rankings
            if one.contest is contest
        ]
        if not contest.entries:
            columns.append(Column(contest.title, contest, None, {}))
    return columns


def models_of(columns: Sequence[Column]) -> list[str]:
    """Return them by mean rank, as benchmarks' scores cannot be averaged. Having no score ranks last."""
    names = dict.fromkeys(name for column in columns for name in (*column.models, *column.contest.failed))
    names.pop(WHOLE_RUN, None)

    def rank(name: str, column: Column) -> int:
        return (column.models[name].rank if name in column.models else None) or len(names)

    return sorted(names, key=lambda name: mean(rank(name, column) for column in columns))


def main_table(contests: Sequence[Contest], rankings: Sequence[Ranking]) -> Table:
    columns = columns_of(contests, rankings)
    models = models_of(columns)
    best = frozenset(
        (y, x)
        for y, model in enumerate(models)
        for x, column in enumerate(columns, 1)
        if model in column.models and column.models[model].rank == 1
    )
    notes = [f"Lower is better: {one.title} {one.score.name}." for one in rankings if one.score.lower_is_better]
    if named := [one.baseline.entry.name for one in rankings if one.baseline_is_named]:
        notes.append(f"In brackets: the difference from {named[0]}, with * where its corrected p is below {LEVEL}.")
    notes += left_out(contests, rankings) + [line for contest in contests for line in shortfalls(contest)]
    rows = [[model, *(_cell(model, column) for column in columns)] for model in models]
    header = ["model", *(column.title for column in columns)]
    caveats = [line for contest in dict.fromkeys(column.contest for column in columns) for line in contest.caveats]
    return Table("Models by benchmarks, in order of mean rank", header, rows, 1, notes, best, caveats)


def left_out(contests: Sequence[Contest], rankings: Sequence[Ranking]) -> list[str]:
    ranked = {ranking.contest for ranking in rankings}
    titles = [contest.title for contest in contests if contest.entries and contest not in ranked]
    return [f"Left out, having no such score or subset: {', '.join(titles)}."] if titles else []


def _cell(model: str, column: Column) -> str:
    if column.ranking is None or model not in column.models:
        return column.status(model) or "-"
    ranked, score = column.models[model], column.ranking.score
    cell = number(score, ranked.value)
    if column.ranking.baseline_is_named and ranked.gap:
        cell += f" ({signed(score, ranked.gap.difference)}{'' if ranked.gap.verdict == 'unclear' else '*'})"
    return f"{cell} (partial)" if ranked.entry.partial else cell
