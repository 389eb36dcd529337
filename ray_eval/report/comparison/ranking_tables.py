"""One ranking, and what lies behind it, as tables."""

from collections.abc import Sequence

from ray_eval.problems import counted
from ray_eval.report import terminal
from ray_eval.report.comparison.contests import Contest
from ray_eval.report.comparison.findings import Finding, Move, subsets_within
from ray_eval.report.comparison.losses import causes_shown
from ray_eval.report.comparison.ranking import RankedModel, Ranking
from ray_eval.report.comparison.tables import Table, signed, words
from ray_eval.report.comparison.wording import Group, breakdowns
from ray_eval.report.score_table import coverage_line, number, percent
from ray_eval.scores.causes import CAUSES
from ray_eval.scores.contrasts import FEWEST_VIDEOS
from ray_eval.scores.differences import LEVEL
from ray_eval.scores.sizes import SIZES
from ray_eval.scores.subsets import Score

_FEW = 3
_WIDEST_QUOTE, _WIDEST_TEXT = 48, 240  # of an expression: inside a cell, and in a column of its own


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


def explanations(ranking: Ranking, findings: Sequence[Finding]) -> list[Table]:
    """Return the tables that have something to show. A pair of models gets its moves in full."""
    if not ranking.score.has_direction:
        return []
    moved = [finding for finding in findings if finding.videos]
    moves = _pair(ranking, moved[0]) if len(moved) == 1 else _field(ranking, moved)
    return [
        table for table in (causes_table(ranking, findings), *moves, _words(ranking), _subsets(ranking)) if table.rows
    ]


def causes_table(ranking: Ranking, findings: Sequence[Finding]) -> Table:
    score, causes = ranking.score, causes_shown([finding.losses for finding in findings])
    sizes = [size for size in SIZES if any(size in finding.losses.sizes for finding in findings)]
    rows = [
        [
            finding.ranked.label,
            percent(sum(finding.losses.causes.values())),
            *(percent(finding.losses.causes[cause]) for cause in causes),
            *(number(score, finding.losses.sizes.get(size)) for size in sizes),
        ]
        for finding in findings
        if causes
    ]
    notes = [f"{words(cause)}: {CAUSES[cause]}" for cause in causes]
    notes = ["; ".join(notes[at : at + 2]) for at in range(0, len(notes), 2)]
    header = ["model", "lost J", *map(words, causes), *sizes]
    if not sizes:
        return Table("Why J is lost", header, rows, 1, notes)
    notes.append("; ".join(f"{size}: {SIZES[size]}" for size in sizes))
    return Table(f"Why J is lost; then {score.name} by object size", header, rows, 1, notes)


def _field(ranking: Ranking, moved: Sequence[Finding]) -> list[Table]:
    score, base, tables = ranking.score, ranking.baseline.name, []
    for unit, noun in _units(ranking, moved).items():
        rows, each = [], [getattr(finding, unit) for finding in moved]
        has_words = any(move.text for moves in each for move in (*moves.losses, *moves.gains))
        shown = _FEW - 1 if has_words else _FEW  # as words make the cells wide
        for finding, moves in zip(moved, each, strict=True):
            largest = sorted([*moves.losses, *moves.gains], key=lambda move: -abs(move.value - move.baseline))[:shown]
            cells = [_in_brief(move, score) for move in largest]
            counts = f"{moves.worse} of {moves.compared}"
            rows.append([finding.ranked.label, counts, *cells, *[""] * (shown - len(cells))])
        header = ["model", "worse on", *["moved most", "second", "third"][:shown]]
        title = f"The {noun}s that moved most against {base}, in {score.name}, and why"
        tables.append(Table(title, header, rows, len(header)))
    if tables:
        tables[-1].notes.append("For one pair in full, add --model NAME --model NAME.")
    return tables


def _in_brief(move: Move, score: Score) -> str:
    quote = move.text and f'"{terminal.cut(move.text, _WIDEST_QUOTE)}"'
    return " ".join(filter(None, [_name(move), signed(score, move.value - move.baseline), _blame(move), quote]))


def _pair(ranking: Ranking, finding: Finding) -> list[Table]:
    score, base, name, tables = ranking.score, ranking.baseline.name, finding.ranked.name, []
    for unit, noun in _units(ranking, [finding]).items():
        moves = getattr(finding, unit)
        shown = [*moves.losses, *reversed(moves.gains[:_FEW])]
        has_words = any(move.text for move in shown)
        rows = [
            [
                _name(move),
                _blame(move) or "-",
                *(number(score, value) for value in (move.value, move.baseline)),
                signed(score, move.value - move.baseline),
                signed(None, move.cause_difference and -move.cause_difference),
                *[terminal.cut(move.text or "", _WIDEST_TEXT)] * has_words,
            ]
            for move in shown
        ]
        title = (
            f"{name} is worse than {base} on {moves.worse} of {counted(moves.compared, noun)} "
            f"and better on {moves.better}. These moved most"
        )
        names = ranking.short_names[name], ranking.short_names[base]
        header = [noun, "main cause", *names, f"{score.name} moved", "J moved by that cause", *["text"] * has_words]
        tables.append(Table(title, header, rows, 2, prose=int(has_words)))
    return tables


def _units(ranking: Ranking, moved: Sequence[Finding]) -> dict[str, str]:
    """Return what moves are listed by, each with its noun. Where every video has one track, one table will do."""
    several = any(len(finding.losses.tracks.places) > len(finding.losses.videos.places) for finding in moved)
    return {"videos": ranking.noun} | ({"tracks": "track"} if several else {}) if moved else {}


def _name(move: Move) -> str:
    return move.video if move.track is None else f"{move.video}/{move.track}"


def _blame(move: Move) -> str:
    """Where a model gains, the cause is the baseline's fault."""
    cause = words(move.cause or "")
    return f"baseline: {cause}" if (move.cause_difference or 0) < 0 else cause


def _words(ranking: Ranking) -> Table:
    found = [breakdowns(ranking, ranked) for ranked in ranking.models]
    score, values = (
        found[0].score,
        [{one.name: one.value for one in (*own.by_length, *own.by_targets)} for own in found],
    )
    sizes = {group.name: len(group.tracks) for own in found for group in (*own.by_length, *own.by_targets)}

    def named(groups: Sequence[Group]) -> str:
        cells = (
            f"{terminal.cut(one.name, _WIDEST_QUOTE)} {number(score, one.value)} ({len(one.tracks)})" for one in groups
        )
        return ", ".join(cells) or "none"

    rows = [
        [ranked.label, *(number(score, by_name.get(name)) for name in sizes), named(own.failing_words[:_FEW])]
        for ranked, own, by_name in zip(ranking.models, found, values, strict=True)
        if sizes or any(one.failing_words for one in found)
    ]
    header = ["model", *(f"{name} ({tracks})" for name, tracks in sizes.items()), "words that go with failure"]
    note = (
        f"In brackets: tracks. A word is named if it is in {FEWEST_VIDEOS} or more {ranking.noun}s, "
        f"and the corrected p is below {LEVEL}."
    )
    return Table(f"{score.name} by what the expression says", header, rows, 1, [note], prose=1)


def _subsets(ranking: Ranking) -> Table:
    score, sign = ranking.score, -1 if ranking.score.lower_is_better else 1
    rules, rows = ranking.baseline.entry.metrics.subsets, []
    shown = min(_FEW, len(ranking.models))
    for subset in subsets_within(ranking):
        changes = [
            (value - ranked.value, value, ranked.contender.marked(ranking.short_names[ranked.name]))
            for ranked in ranking.models
            if ranked.value is not None and (value := ranked.value_on(subset, score.name)) is not None
        ]
        if changes and rules.is_shown(subset):
            _, best, leader = max(changes, key=lambda change: sign * change[1])
            if (tied := sum(value == best for _, value, _ in changes)) > 1:
                leader = f"{tied} tied at"
            changes.sort(key=lambda change: sign * change[0])
            falls = [f"{name} {signed(score, by)}" for by, _, name in changes if sign * by < 0] or ["none"]
            videos = len(set(ranking.baseline.entry.subsets[subset].tracks["video"]))
            rows.append([subset, str(videos), f"{leader} {number(score, best)}", *[*falls, *[""] * shown][:shown]])
    header = ["subset", f"{ranking.noun}s", "best", *["suffers most", "second", "third"][:shown]]
    if any(meanings := [ranking.meaning_of(subset) for subset, *_ in rows]):
        header, rows = [*header, "what it holds"], [[*row, one] for row, one in zip(rows, meanings, strict=True)]
    title = f"Who suffers on which subset: a model's {score.name} there, against its own on {ranking.subset}"
    return Table(title, header, rows, len(header))
