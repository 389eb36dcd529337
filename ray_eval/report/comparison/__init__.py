"""`ray-eval compare`: which model won, whether the gap is real, and what went wrong."""

from ray_eval.report.comparison import latex, records, tables
from ray_eval.report.comparison.explanation_tables import explanations
from ray_eval.report.comparison.findings import explain
from ray_eval.report.comparison.main_table import main_table
from ray_eval.report.comparison.ranking_tables import leaderboard
from ray_eval.report.comparison.standings import Standings

_SETTERS = {"table": tables.as_terminal, "markdown": tables.as_markdown, "latex": latex.as_latex}


def as_text(standings: Standings, form: str) -> str:
    """A job gets its main table alone. Runs get their rankings, after a main table where that shows more."""
    if form == "json":
        return records.as_json(standings)
    if form == "csv":
        return records.main_csv(standings) if standings.is_job else records.rankings_csv(standings)
    contests, rankings = standings.contests, standings.rankings
    # A subset's losses are explained once, by its first score.
    explained = {(ranking.contest, ranking.subset): ranking for ranking in reversed(rankings)}.values()
    shown = []
    if standings.is_job or standings.published or len(contests) > 1 or len(rankings) > len(explained):
        shown.append(main_table(contests, rankings, standings.published))
    for ranking in [] if standings.is_job else rankings:
        shown.append(leaderboard(ranking))
        if form != "latex" and ranking in explained:
            shown += explanations(ranking, explain(ranking))
    return "\n\n".join(map(_SETTERS[form], shown))
