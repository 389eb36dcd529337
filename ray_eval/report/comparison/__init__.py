"""`ray-eval compare`: which model won, whether the gap is real, and what went wrong."""

from collections.abc import Collection, Sequence

from ray_eval.report.comparison import records, tables
from ray_eval.report.comparison.contests import gather
from ray_eval.report.comparison.findings import explain
from ray_eval.report.comparison.main_table import main_table
from ray_eval.report.comparison.ranking import rank_all
from ray_eval.report.comparison.ranking_tables import explanations, leaderboard
from ray_eval.report.comparison.sources import Source, of_run
from ray_eval.runs.run import Run

_SETTERS = {"table": tables.as_terminal, "markdown": tables.as_markdown, "latex": tables.as_latex}


def comparison_text(runs: Sequence[Run]) -> str:
    """What `ray-eval compare` prints for these runs by default."""
    return compare([of_run(run) for run in runs])


def compare(
    sources: Sequence[Source],
    form: str = "table",
    *,
    score: str | None = None,
    subset: str | None = None,
    baseline: str | None = None,
    models: Collection[str] = (),
) -> str:
    """A job gets its main table alone. Runs get their rankings, after a main table if their benchmarks differ."""
    contests = gather(sources, models)
    rankings, is_job = rank_all(contests, score, subset, baseline), any(source.job for source in sources)
    if form == "json":
        return records.as_json(contests, rankings)
    if form == "csv":
        return records.main_csv(contests, rankings) if is_job else records.rankings_csv(rankings)
    shown = [main_table(contests, rankings)] if is_job or len(contests) > 1 else []
    for ranking in [] if is_job else rankings:
        shown.append(leaderboard(ranking))
        if form != "latex":
            shown += explanations(ranking, explain(ranking))
    return "\n\n".join(map(_SETTERS[form], shown))
