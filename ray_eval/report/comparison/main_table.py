"""Models by benchmarks: a paper's main table."""

from collections.abc import Sequence

from ray_eval.report.comparison.columns import Column, columns_of, models_of
from ray_eval.report.comparison.contests import Contest
from ray_eval.report.comparison.published import PublishedModel
from ray_eval.report.comparison.ranking import Ranking
from ray_eval.report.comparison.ranking_tables import group_notes, shortfalls, with_deviation
from ray_eval.report.comparison.tables import Table, signed
from ray_eval.report.score_table import number
from ray_eval.scores.differences import LEVEL


def main_table(
    contests: Sequence[Contest], rankings: Sequence[Ranking], published: Sequence[PublishedModel] = ()
) -> Table:
    columns = columns_of(contests, rankings)
    models = models_of(columns)
    rows = [[model, *(_cell(model, column) for column in columns)] for model in models]
    rows += [[one.label, *(_published_cell(one, column) for column in columns)] for one in published]
    best = frozenset((y, x) for x, column in enumerate(columns, 1) for y in _best_rows(column, models, published))
    notes = [f"Lower is better: {one.title} {one.score.name}." for one in rankings if one.score.lower_is_better]
    if named := [one.baseline.name for one in rankings if one.baseline_is_named]:
        notes.append(f"In brackets: the difference from {named[0]}, with * where its corrected p is below {LEVEL}.")
    notes += group_notes(rankings) + left_out(contests, rankings)
    notes += [line for contest in contests for line in shortfalls(contest)]
    caveats = [line for contest in dict.fromkeys(column.contest for column in columns) for line in contest.caveats]
    return Table(
        "Models by benchmarks, in order of mean rank",
        ["model", *(column.title for column in columns)],
        rows,
        notes=notes,
        best=best,
        caveats=caveats + _published_caveats(published),
        split_header=[("", "model"), *(column.heading for column in columns)],
        rules=frozenset([len(models)]),
    )


def left_out(contests: Sequence[Contest], rankings: Sequence[Ranking]) -> list[str]:
    ranked = {ranking.contest for ranking in rankings}
    titles = [contest.title for contest in contests if contest.entries and contest not in ranked]
    return [f"Left out, having no such score or subset: {', '.join(titles)}."] if titles else []


def _cell(model: str, column: Column) -> str:
    if column.ranking is None or model not in column.models:
        return column.status(model) or "-"
    ranked, score = column.models[model], column.ranking.score
    cell = with_deviation(ranked, score)
    if column.ranking.baseline_is_named and ranked.gap:
        cell += f" ({signed(score, ranked.gap.difference)}{'' if ranked.gap.verdict == 'unclear' else '*'})"
    return ranked.contender.marked(cell)


def _published_cell(published: PublishedModel, column: Column) -> str:
    return number(column.ranking.score, published.values.get(column.ranking)) if column.ranking else "-"


def _best_rows(column: Column, models: Sequence[str], published: Sequence[PublishedModel]) -> list[int]:
    """Published numbers count here, as bold type on a lesser one would mislead."""
    if column.ranking is None or not column.ranking.score.has_direction:
        return []
    values = [column.models[model].value if model in column.models else None for model in models]
    values += [one.values.get(column.ranking) for one in published]
    choose = min if column.ranking.score.lower_is_better else max
    best = choose((value for value in values if value is not None), default=None)
    return [y for y, value in enumerate(values) if value is not None and value == best]


def _published_caveats(published: Sequence[PublishedModel]) -> list[str]:
    if not published:
        return []
    caveats = ["Published numbers were not scored here, and their protocol may differ. They are not ranked or tested."]
    if sources := [f"{one.name}: {one.source}" for one in published if one.source]:
        caveats.append(f"Sources. {'; '.join(sources)}")
    return caveats
