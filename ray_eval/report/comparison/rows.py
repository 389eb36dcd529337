"""A comparison as flat rows, which CSV and Arrow share. Scores are fractions at full precision."""

from collections.abc import Iterator, Sequence
from typing import Any

from ray_eval.report.comparison.contests import Contest
from ray_eval.report.comparison.published import PublishedModel
from ray_eval.report.comparison.ranking import RankedModel, Ranking
from ray_eval.report.comparison.wording import Group

Row = dict[str, Any]  # a key that it lacks is an empty cell


def place_of(ranking: Ranking) -> Row:
    return {"title": ranking.contest.title, "subset": ranking.subset, "score": ranking.score.name}


def ranked_row(ranking: Ranking, ranked: RankedModel) -> Row:
    contender, gap = ranked.contender, ranked.gap
    row = place_of(ranking) | {
        "rank": ranked.rank,
        "model": ranked.name,
        "status": "pending" if ranking.contest.is_pending(ranked.name) else contender.status,
        "value": ranked.value,
        "baseline": ranking.baseline.name,
        "signature": ranked.entry.results["signature"],
        "std": ranked.deviation,
        "seeds": len(contender.seeds),
        "missing_frames": contender.missing_frames,
    }
    row |= zip(("low", "high"), ranked.interval or (), strict=False)
    if gap:
        row |= {"difference": gap.difference, "p": gap.p, "p_corrected": gap.p_corrected, "verdict": gap.verdict}
        row |= zip(("difference_low", "difference_high"), gap.interval or (), strict=False)
    return row


def group_row(group: Group) -> Row:
    sizes = {"tracks": len(group.tracks), "videos": group.videos}
    return {"group": group.name, **sizes, "value": group.value, "p_corrected": group.p_corrected}


def unranked_rows(ranking: Ranking, published: Sequence[PublishedModel]) -> Iterator[Row]:
    """Yield the models without scores, a group's seeds among them, and then the published ones."""
    place = place_of(ranking)
    yield from (place | row for row in unscored_rows(ranking.contest))
    for one in published:
        if ranking in one.values:
            yield place | {"model": one.name, "status": "published", "value": one.values[ranking]}


def unscored_rows(contest: Contest) -> Iterator[Row]:
    scored = {entry.name for entry in contest.entries}  # a pending model may have scores of its earlier files
    for status, names in (("failed", contest.failed), ("pending", contest.pending)):
        yield from ({"title": contest.title, "model": name, "status": status} for name in names if name not in scored)
