"""One ranking as a table, and the notes that stand under it."""

from collections.abc import Sequence

from ray_eval.problems import counted
from ray_eval.report.comparison.contests import Contest
from ray_eval.report.comparison.ranking import RankedModel, Ranking
from ray_eval.report.comparison.tables import Table, signed
from ray_eval.report.score_table import coverage_line, number
from ray_eval.scores.differences import LEVEL
from ray_eval.scores.subsets import Score


def leaderboard(ranking: Ranking) -> Table:
    score, base = ranking.score, ranking.short_names[ranking.baseline.name]
    header = ["rank", "model", score.name, "95% interval", f"vs {base}", "95% interval", "p", "corrected", "verdict"]
    rows = [_standing(ranked, ranking) for ranked in ranking.models]
    rows += [["-", name, status, *[""] * 6] for name, status in ranking.contest.unscored.items()]
    columns = len(header) if len(ranking.models) > 1 else 4
    title = f"{ranking.title}: {score.name} on {counted(ranking.videos, ranking.noun)}"
    if score.lower_is_better:
        title += ", lower is better"
    notes = [*_method(ranking), *_unranked(ranking), *group_notes([ranking]), *shortfalls(ranking.contest)]
    if ranking.subset != "all" and (meaning := ranking.meaning_of(ranking.subset)):
        notes.insert(0, f"{ranking.subset}: {meaning}.")
    best = frozenset((at, 2) for at, ranked in enumerate(ranking.models) if ranked.rank == 1 and score.has_direction)
    return Table(title, header[:columns], [row[:columns] for row in rows], 2, notes, best, ranking.contest.caveats)


def _standing(ranked: RankedModel, ranking: Ranking) -> list[str]:
    score, gap = ranking.score, ranked.gap
    interval = " to ".join(number(score, end) for end in ranked.interval or [None])
    own = [str(ranked.rank or "-"), ranked.label, with_deviation(ranked, score), interval]
    if gap is None:
        return [*own, "", "", "", "", "baseline" if ranked is ranking.baseline else ""]
    interval = " to ".join(signed(score, end) for end in gap.interval or [None])
    verdict = gap.verdict if gap.difference else "tie"
    return [*own, signed(score, gap.difference), interval, _p(gap.p), _p(gap.p_corrected), verdict]


def _unranked(ranking: Ranking) -> list[str]:
    names = [ranked.name for ranked in ranking.models if ranked.rank is None]
    if len(names) in (0, len(ranking.models)):
        return []
    return [f"Not ranked, having no {ranking.score.name}: {', '.join(names)}. --score chooses another score."]


def with_deviation(ranked: RankedModel, score: Score) -> str:
    """Return its score, and for several seeds their standard deviation."""
    value = number(score, ranked.value)
    return value if ranked.deviation is None else f"{value} ± {number(score, ranked.deviation)}"


def group_notes(rankings: Sequence[Ranking]) -> list[str]:
    """Return the lines that say which models are in each group, and what the tests allow for."""
    members: dict[str, dict[str, None]] = {}
    for ranking in rankings:
        for name, group in ranking.contest.groups.items():
            members.setdefault(name, {}).update(dict.fromkeys(group.members))
    if not members:
        return []
    notes = [f"{name} is the mean ± standard deviation of {', '.join(own)}." for name, own in members.items()]
    units = " or ".join(dict.fromkeys(f"{ranking.noun}s" for ranking in rankings))
    notes.append(f"A group's intervals and tests allow for both seeds and {units}.")
    if any(len(ranked.contender.seeds) == 1 for ranking in rankings for ranked in ranking.models):
        notes.append(f"A single model is taken to vary as the group it is set against does. Two singles: {units} only.")
    return notes


def _p(p: float | None) -> str:
    return "-" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def _method(ranking: Ranking) -> list[str]:
    if not ranking.comparisons:
        return []
    unclear = f"Unclear: the corrected p is {LEVEL} or more, so the gap may be luck."
    notes = [f"Differences are paired by {ranking.noun}. {unclear}"]
    if ranking.comparisons > 1:
        named = ranking.baseline_is_named
        family = f"the {ranking.comparisons} comparisons" if named else f"all {ranking.comparisons} pairs"
        notes.append(f"A difference's interval and p hold for that pair alone. Holm's correction allows for {family}.")
        if not named:
            notes.append("If you chose a baseline before seeing the scores, --baseline corrects for fewer.")
    return notes


def shortfalls(contest: Contest) -> list[str]:
    """Return a line for each model without scores, and for each whose scores do not rest on a whole prediction."""
    lines = [f"{name} failed on {contest.title}: {cause.splitlines()[0]}" for name, cause in contest.failed.items()]
    scored = {entry.name for entry in contest.entries}
    for name in contest.pending:
        earlier = ", and the scores shown are of its earlier files" if name in scored else ""
        lines.append(f"{name} is pending on {contest.title}{earlier}.")
    return lines + [
        f"{entry.name} on {contest.title}: {coverage_line(coverage, entry.metrics.noun)}"
        for entry in contest.entries
        if (coverage := entry.results["coverage"])["partial"] or coverage["missing_frames"]
    ]
