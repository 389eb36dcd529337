"""`--fail-if-worse POINTS`: where a model falls that far below the baseline, or cannot be shown not to."""

import functools
import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ray_eval.errors import InputError
from ray_eval.report.comparison.columns import Column, models_of
from ray_eval.report.comparison.contests import Contest
from ray_eval.report.comparison.sources import WHOLE_RUN, Source
from ray_eval.scores.subsets import Score

log = logging.getLogger("ray_eval")

_ROUNDING = 1e-9  # in points: 0.3 less 0.2 is a little under 0.1


@dataclass(frozen=True)
class Regression:
    title: str
    subset: str | None  # None, as the score is, for a whole job, or a run in which no model has scores
    score: str | None
    model: str
    difference: float | None  # the model's less the baseline's; None if it has no score
    message: str


def require_usable(points: float, baseline: str | None) -> None:
    if baseline is None:
        raise InputError("--fail-if-worse needs a model to hold the others to. Name it with --baseline.")
    if not 0 <= points < math.inf:
        raise InputError(f"--fail-if-worse cannot be {points:g}. Give the drop that fails, in points, such as 0.5.")


def regressions_of(columns: Sequence[Column], baseline: str, points: float) -> list[Regression]:
    """Return them column by column. A model that is pending wherever it is named is not judged yet."""
    models = models_of(columns)
    waiting = [name for name in models if {column.status(name) for column in columns} <= {"pending", None}]
    if waiting:
        log.warning("--fail-if-worse does not judge what is still pending: %s", ", ".join(waiting))
    judged = [name for name in models if name not in waiting]
    found = [one for column in columns for one in _in_column(column, judged, baseline, points)]
    if not found and judged == [baseline]:
        raise InputError(
            f"--fail-if-worse has no model to set against {baseline}. Add a run or a model that is scored."
        )
    return found


def dropped_baseline(sources: Sequence[Source], contests: Sequence[Contest], baseline: str) -> list[Regression]:
    """Return one if the last job has lost the baseline, which an earlier job has beside some of the same models.

    Lined up, two jobs fill each other's gaps, so no column shows that. A job with no model in common with the last
    is no older version of it, and may well be there only to supply the baseline.
    """
    by_job = defaultdict[str, set[str]](set)
    for source in sources:
        if source.job:
            by_job[source.job].update(source.models)
    if not by_job:
        return []
    own = {model for one in contests for name, model in one.models.items() if one.row_of(name) == baseline}
    job, newest = by_job.popitem()
    if own & newest or not any(own & models and newest & models for models in by_job.values()):
        return []
    message = f"{baseline} has no score in {job}: it is not in that job."
    return [Regression(job.rpartition("/")[2], None, None, baseline, None, message)]


def _in_column(column: Column, models: Sequence[str], baseline: str, points: float) -> Iterator[Regression]:
    ranking = column.ranking
    subset, score = (ranking.subset, ranking.score.name) if ranking else (None, None)
    regression = functools.partial(Regression, column.contest.title, subset, score)
    base = column.models[baseline].value if baseline in column.models else None
    lacks = {name: _lack(column, name) for name in models}
    if WHOLE_RUN in column.contest.failed and not any(lacks.values()):
        lacks[WHOLE_RUN] = "one job's run failed"
    for name, lack in lacks.items():
        ranked = column.models.get(name)
        if lack:
            yield regression(name, None, f"{name} has no score on {column.title}: {lack}.")
        elif ranking and ranked and ranked.value is not None and base is not None:
            drop = _drop(ranking.score, ranked.value - base)
            if drop > _ROUNDING and drop >= points - _ROUNDING:
                message = f"{name} is {drop:.4g} worse than {baseline} on {column.title}, and the limit is {points:g}."
                yield regression(name, ranked.value - base, message)


def _lack(column: Column, name: str) -> str:
    """Return why the model has no score in the column; empty if it has one."""
    ranked = column.models.get(name)
    if ranked is None or column.contest.is_pending(name):
        return {"failed": "it failed", "pending": "it is pending"}.get(
            column.status(name) or "", "it is not in that run"
        )
    if ranked.value is None:
        return "that score is undefined for it"
    shortage = ranked.contender.seed_shortage
    return f"only {shortage} have one" if shortage else ""


def _drop(score: Score, difference: float) -> float:
    """Return how much worse a difference makes a model, in the unit that tables show."""
    if not score.has_direction:
        return 0.0
    worse = difference if score.lower_is_better else -difference
    return worse * 100 if score.decimals is None else worse
