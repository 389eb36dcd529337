"""`ray_eval.compare`: what the command finds, as Arrow tables."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ray_eval.errors import InputError
from ray_eval.report.comparison.findings import Finding, explain
from ray_eval.report.comparison.losses import causes_shown
from ray_eval.report.comparison.ranking import RankedModel, Ranking
from ray_eval.report.comparison.rows import Row, group_row, place_of, ranked_row, unranked_rows, unscored_rows
from ray_eval.report.comparison.sources import open_sources
from ray_eval.report.comparison.standings import Standings, standings_of
from ray_eval.report.comparison.wording import breakdowns
from ray_eval.runs import arrow
from ray_eval.runs.run import Run

if TYPE_CHECKING:
    import pyarrow as pa

_Path = str | os.PathLike[str]

# Each table has the same columns and types whatever its rows are, and none is nested.
_PLACE = dict.fromkeys(["title", "subset", "score", "model"], "string")
_RANKING = {
    **_PLACE,
    "rank": "int64",
    "status": "string",
    **dict.fromkeys(["value", "std", "low", "high"], "double"),
    "baseline": "string",
    **dict.fromkeys(["difference", "difference_low", "difference_high", "p", "p_corrected"], "double"),
    "verdict": "string",
    "lower_is_better": "bool",
    **dict.fromkeys(["seeds", "missing_frames"], "int64"),
    "signature": "string",
}
_MOVES = {
    **_PLACE,
    **dict.fromkeys(["baseline", "unit", "video", "track"], "string"),
    **dict.fromkeys(["value", "baseline_value", "difference"], "double"),
    "cause": "string",
    "cause_difference": "double",
    "text": "string",
}
_WORDS = {
    **_PLACE,
    **dict.fromkeys(["by", "group"], "string"),
    **dict.fromkeys(["tracks", "videos"], "int64"),
    **dict.fromkeys(["value", "p_corrected"], "double"),
}
_CAUSES = {**_PLACE, "cause": "string", "lost_J": "double"}
_REGRESSIONS = {**_PLACE, "difference": "double", "message": "string"}


class Comparison:
    """Arrow tables with scores as fractions. `ray_eval.compare` makes one.

    `moves` and `causes` are read from the runs' folders at first use.
    """

    def __init__(self, standings: Standings) -> None:
        self._standings = standings

    def __repr__(self) -> str:
        return f"<Comparison on {', '.join(f'{one.title} {one.score.name}' for one in self._standings.rankings)}>"

    @functools.cached_property
    def ranking(self) -> "pa.Table":
        """One row per run, subset, score and model, best first. Models without scores and published ones follow."""
        standings, rows = self._standings, []
        for ranking in standings.rankings:
            own = [ranked_row(ranking, ranked) for ranked in ranking.models]
            own += unranked_rows(ranking, standings.published)
            rows += [row | {"lower_is_better": ranking.score.lower_is_better} for row in own]
        rows += [row for contest in standings.contests if not contest.entries for row in unscored_rows(contest)]
        return arrow.table_of_rows(rows, _RANKING)

    @functools.cached_property
    def moves(self) -> "pa.Table":
        """One row for each video and each track on which a model differs from the baseline, its worst first."""
        rows = (row for ranking, own in self._findings.items() for finding in own for row in _moves(ranking, finding))
        return arrow.table_of_rows(rows, _MOVES)

    @functools.cached_property
    def causes(self) -> "pa.Table":
        """One row per ranked model and cause. A model's rows add up to its lost J."""
        rows = (
            place_of(ranking) | {"model": finding.ranked.name, "cause": cause, "lost_J": finding.losses.causes[cause]}
            for ranking, findings in self._findings.items()
            for finding in findings
            for cause in causes_shown([one.losses for one in findings])
        )
        return arrow.table_of_rows(rows, _CAUSES)

    @functools.cached_property
    def words(self) -> "pa.Table":
        """One row per model and group of tracks: `by` length, number of targets, or word that goes with failure."""
        rankings = self._standings.rankings
        return arrow.table_of_rows(
            (row for one in rankings for ranked in one.models for row in _words(one, ranked)), _WORDS
        )

    @functools.cached_property
    def regressions(self) -> "pa.Table":
        """One row for each reason why the command would exit with status 4."""
        if self._standings.regressions is None:
            raise InputError("regressions were not looked for. Pass `baseline` and `fail_if_worse` to compare.")
        return arrow.table_of_rows(map(asdict, self._standings.regressions), _REGRESSIONS)

    @property
    def caveats(self) -> list[str]:
        """What a reader must know before setting these scores beside published ones."""
        return self._standings.caveats

    @functools.cached_property
    def _findings(self) -> dict[Ranking, list[Finding]]:
        return {ranking: explain(ranking, most=None) for ranking in self._standings.rankings}


def compare(
    *runs: Run | _Path | Iterable[Run | _Path],
    score: str | Iterable[str] | None = None,
    subset: str | None = None,
    baseline: str | None = None,
    model: str | Iterable[str] | None = None,
    group: str | Iterable[str] | Mapping[str, str | Iterable[str]] | None = None,
    published: _Path | Iterable[_Path] | None = None,
    fail_if_worse: float | None = None,
) -> Comparison:
    """Does what `ray-eval compare` does, on runs or on the folders of runs and jobs.

    An option that the command repeats takes one value or several. `group` may also map names to globs.
    """
    uris = [one.uri if isinstance(one, Run) else os.fspath(one) for some in runs for one in _several(some)]
    if not uris:
        raise InputError("there is nothing to compare. Pass a run, or the folder of a run or a job.")
    if isinstance(group, Mapping):
        if unfit := [name for name, globs in group.items() if "=" in name or not globs]:
            raise InputError(f"the group {unfit[0]!r} needs a name without '=', and at least one glob.")
        group = [f"{name}={glob}" for name, globs in group.items() for glob in _several(globs)]
    standings = standings_of(
        open_sources(uris),
        scores=_several(score),
        subset=subset,
        baseline=baseline,
        models=_several(model),
        groups=_several(group),
        published=[*map(os.fspath, _several(published))],
        fail_if_worse=fail_if_worse,
    )
    return Comparison(standings)


def _several(given: Any) -> list[Any]:
    if given is None:
        return []
    return [given] if isinstance(given, str | os.PathLike | Run) else list(given)


def _moves(ranking: Ranking, finding: Finding) -> Iterator[Row]:
    shared = place_of(ranking) | {"model": finding.ranked.name, "baseline": ranking.baseline.name}
    for unit, moves in (("video", finding.videos), ("track", finding.tracks)):
        for move in (*moves.losses, *reversed(moves.gains)) if moves else ():
            values = {"unit": unit, "baseline_value": move.baseline, "difference": move.value - move.baseline}
            yield vars(move) | shared | values


def _words(ranking: Ranking, ranked: RankedModel) -> Iterator[Row]:
    found = breakdowns(ranking, ranked)
    place = place_of(ranking) | {"score": found.score.name, "model": ranked.name}
    return (place | {"by": kind} | group_row(group) for kind, some in found.by_kind.items() for group in some)
