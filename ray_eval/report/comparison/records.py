"""Comparisons for programs: JSON and CSV, with scores as fractions at full precision."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ray_eval.report.comparison.columns import Column, columns_of, models_of
from ray_eval.report.comparison.findings import Finding, explain, subsets_within
from ray_eval.report.comparison.published import PublishedModel
from ray_eval.report.comparison.ranking import RankedModel, Ranking
from ray_eval.report.comparison.rows import Row, group_row, ranked_row, unranked_rows
from ray_eval.report.comparison.standings import Standings
from ray_eval.report.comparison.wording import WordBreakdowns, breakdowns, texts_in
from ray_eval.scores.causes import CAUSES
from ray_eval.scores.sizes import SIZES
from ray_eval.storage import text

_FORMAT = 1
_GAP = ("difference", "difference_low", "difference_high", "p", "p_corrected", "verdict")
_CSV = (
    *("title", "subset", "score", "rank", "model", "status", "value", "low", "high", "baseline", *_GAP),
    *(f"lost_{cause}" for cause in CAUSES),
    *(f"size_{size}" for size in SIZES),
    *("signature", "std", "seeds", "missing_frames"),
)


def as_json(standings: Standings) -> str:
    failed = [
        {"title": contest.title, "model": name, "cause": cause}
        for contest in standings.contests
        for name, cause in contest.failed.items()
    ]
    record = {
        "format": _FORMAT,
        "rankings": [_ranking(one, standings.published) for one in standings.rankings],
        "failed": failed,
        "pending": [{"title": one.title, "model": name} for one in standings.contests for name in one.pending],
        "regressions": None if standings.regressions is None else [*map(asdict, standings.regressions)],
        "caveats": standings.caveats,
    }
    return json.dumps(record, indent=1, allow_nan=False)


def _ranking(ranking: Ranking, published: Sequence[PublishedModel]) -> dict[str, Any]:
    run, subsets = ranking.baseline.entry.run, subsets_within(ranking)
    return {
        "title": ranking.contest.title,
        "benchmark": run.benchmark,
        "split": run.split,
        "subset": ranking.subset,
        "score": ranking.score.name,
        "lower_is_better": ranking.score.lower_is_better,
        "videos": ranking.videos,
        "baseline": ranking.baseline.name,
        "comparisons": ranking.comparisons,
        "models": [_model(finding, ranking, subsets) for finding in explain(ranking)],
        "published": [
            {"model": one.name, "value": one.values[ranking], "source": one.source or None}
            for one in published
            if ranking in one.values
        ],
        "has_direction": ranking.score.has_direction,
        "noun": ranking.noun,
        "subset_meanings": {name: ranking.meaning_of(name) or None for name in (ranking.subset, *subsets)},
        "caveats": ranking.contest.caveats,
    }


def _model(finding: Finding, ranking: Ranking, subsets: Sequence[str]) -> dict[str, Any]:
    ranked, results, score = finding.ranked, finding.ranked.entry.results, ranking.score.name
    return {
        "rank": ranked.rank,
        "model": ranked.name,
        "run": ranked.entry.run.uri,
        "status": ranked.contender.status,
        "value": ranked.value,
        "interval": ranked.interval,
        "against_baseline": ranked.gap and asdict(ranked.gap),
        "lost_J": finding.losses.causes or None,
        "by_size": finding.losses.sizes,
        "by_subset": {name: ranked.value_on(name, score) for name in subsets if score in results["scores"][name]},
        "videos": finding.videos and asdict(finding.videos),
        "tracks": finding.tracks and asdict(finding.tracks),
        "signature": results["signature"],
        "std": ranked.deviation,
        "seeds": _seeds(ranked, score) if ranked.contender.group else None,
        "missing_frames": ranked.contender.missing_frames,
        "by_words": _by_words(breakdowns(ranking, ranked)),
    }


def _by_words(found: WordBreakdowns) -> dict[str, Any] | None:
    groups = {kind: [*map(group_row, some)] for kind, some in found.by_kind.items()}
    return {"score": found.score.name, **groups} if any(groups.values()) else None


def _seeds(ranked: RankedModel, score: str) -> list[dict[str, Any]]:
    return [
        {
            "model": seed.name,
            "run": seed.run.uri,
            "value": seed.results["scores"][ranked.subset_name].get(score),
            "signature": seed.results["signature"],
        }
        for seed in ranked.contender.seeds
    ]


def rankings_csv(standings: Standings) -> str:
    """Return a row per ranking and model. Where tracks have words, the columns about those follow the others."""
    rows, header = [], dict.fromkeys(_CSV)
    for ranking in standings.rankings:
        for finding in explain(ranking):
            words = _words(ranking, finding) if texts_in(ranking) else {}
            rows.append(ranked_row(ranking, finding.ranked) | _losses(finding) | words)
            header |= dict.fromkeys(words)
        rows += unranked_rows(ranking, standings.published)
    return _csv([[*header], *([row.get(name) for name in header] for row in rows)])


def _words(ranking: Ranking, finding: Finding) -> Row:
    """Return the track that fell most against the baseline, the words that go with failure, and the groups' scores."""
    worst, found = (
        next(iter(finding.tracks.losses if finding.tracks else ()), None),
        breakdowns(ranking, finding.ranked),
    )
    return {
        **{f"worst_{name}": worst and getattr(worst, name) for name in ("video", "track", "text")},
        "failing_words": "; ".join(group.name for group in found.failing_words),
        **{f"{found.score.name} {group.name}": group.value for group in (*found.by_length, *found.by_targets)},
    }


def _losses(finding: Finding) -> Row:
    row = {f"lost_{cause}": lost for cause, lost in finding.losses.causes.items()}
    return row | {f"size_{size}": value for size, value in finding.losses.sizes.items()}


def main_csv(standings: Standings) -> str:
    """Return a row per model. Cells stay numbers, so later columns say where a score is not a whole one of ours.

    Those after `partial` and `failed` are there only where some row has a use for them.
    """
    columns = columns_of(standings.contests, standings.rankings)
    rows = [_main_row(model, columns) for model in models_of(columns)]
    rows += [_published_row(one, columns) for one in standings.published]
    extras = ["missing_frames", "pending", "published"]
    extras += [f"{column.title} {name}" for column in columns for name in ("std", "seeds")]
    header = ["model", *(column.title for column in columns), "partial", "failed"]
    header += [name for name in extras if any(row.get(name) not in (None, "") for row in rows)]
    return _csv([header, *([row.get(name) for name in header] for row in rows)])


def _main_row(model: str, columns: Sequence[Column]) -> Row:
    scored = {column.title: column.models[model] for column in columns if model in column.models}
    row: Row = {title: ranked.value for title, ranked in scored.items()}
    for title, ranked in scored.items():
        if ranked.contender.group:
            row |= {f"{title} std": ranked.deviation, f"{title} seeds": len(ranked.contender.seeds)}
    for status in ("partial", "failed", "pending"):
        row[status] = "; ".join(column.title for column in columns if column.status(model) == status)
    row["missing_frames"] = "; ".join(title for title, ranked in scored.items() if ranked.contender.missing_frames)
    return row | {"model": model}


def _published_row(published: PublishedModel, columns: Sequence[Column]) -> Row:
    values = {column.title: published.values.get(column.ranking) for column in columns if column.ranking}
    return values | {"model": published.label, "published": published.source or "not scored here"}


def _csv(rows: Sequence[Sequence[Any]]) -> str:
    return text.csv_bytes(rows).decode().removesuffix("\n")
