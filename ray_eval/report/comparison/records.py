"""Comparisons for programs: JSON and CSV, with scores as fractions at full precision."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ray_eval.report.comparison.contests import Contest
from ray_eval.report.comparison.findings import Finding, explain, subsets_within
from ray_eval.report.comparison.main_table import columns_of, models_of
from ray_eval.report.comparison.ranking import Ranking
from ray_eval.scores.causes import CAUSES
from ray_eval.scores.sizes import SIZES
from ray_eval.storage import text

_FORMAT = 1
_GAP = ("difference", "difference_low", "difference_high", "p", "p_corrected", "verdict")
_CSV = (
    *("title", "subset", "score", "rank", "model", "status", "value", "low", "high", "baseline", *_GAP),
    *(f"lost_{cause}" for cause in CAUSES),
    *(f"size_{size}" for size in SIZES),
    "signature",
)


def as_json(contests: Sequence[Contest], rankings: Sequence[Ranking]) -> str:
    failed = [
        {"title": contest.title, "model": name, "cause": cause}
        for contest in contests
        for name, cause in contest.failed.items()
    ]
    record = {"format": _FORMAT, "rankings": [_ranking(one) for one in rankings], "failed": failed}
    return json.dumps(record, indent=1, allow_nan=False)


def _ranking(ranking: Ranking) -> dict[str, Any]:
    run, subsets = ranking.baseline.entry.run, subsets_within(ranking)
    return {
        "title": ranking.contest.title,
        "benchmark": run.benchmark,
        "split": run.split,
        "subset": ranking.subset,
        "score": ranking.score.name,
        "lower_is_better": ranking.score.lower_is_better,
        "videos": ranking.videos,
        "baseline": ranking.baseline.entry.name,
        "comparisons": ranking.comparisons,
        "models": [_model(finding, ranking.score.name, subsets) for finding in explain(ranking)],
    }


def _model(finding: Finding, score: str, subsets: Sequence[str]) -> dict[str, Any]:
    ranked, results = finding.ranked, finding.ranked.entry.results
    return {
        "rank": ranked.rank,
        "model": ranked.entry.name,
        "run": ranked.entry.run.uri,
        "status": "partial" if ranked.entry.partial else "ok",
        "value": ranked.value,
        "interval": ranked.interval,
        "against_baseline": ranked.gap and asdict(ranked.gap),
        "lost_J": finding.losses.causes or None,
        "by_size": finding.losses.sizes,
        "by_subset": {name: results["scores"][name][score] for name in subsets if score in results["scores"][name]},
        "videos": finding.videos and asdict(finding.videos),
        "tracks": finding.tracks and asdict(finding.tracks),
        "signature": results["signature"],
    }


def rankings_csv(rankings: Sequence[Ranking]) -> str:
    """Return a row per ranking and model."""
    rows = []
    for ranking in rankings:
        shared = {"title": ranking.contest.title, "subset": ranking.subset, "score": ranking.score.name}
        rows += [shared | {"baseline": ranking.baseline.entry.name} | _row(finding) for finding in explain(ranking)]
        rows += [shared | {"model": name, "status": "failed"} for name in ranking.contest.failed]
    return _csv([_CSV, *([row.get(name) for name in _CSV] for row in rows)])


def _row(finding: Finding) -> dict[str, Any]:
    row, gap = _model(finding, "", ()), finding.ranked.gap
    row |= zip(("low", "high"), finding.ranked.interval or (), strict=False)
    if gap:
        row |= asdict(gap) | dict(zip(("difference_low", "difference_high"), gap.interval or (), strict=False))
    row |= {f"lost_{cause}": lost for cause, lost in finding.losses.causes.items()}
    return row | {f"size_{size}": value for size, value in finding.losses.sizes.items()}


def main_csv(contests: Sequence[Contest], rankings: Sequence[Ranking]) -> str:
    """Return a row per model. Cells stay numbers, so the last columns say where a model is partial or failed."""
    columns, marks = columns_of(contests, rankings), ("partial", "failed")
    rows = [
        [
            model,
            *(column.models[model].value if model in column.models else None for column in columns),
            *("; ".join(column.title for column in columns if column.status(model) == mark) for mark in marks),
        ]
        for model in models_of(columns)
    ]
    return _csv([["model", *(column.title for column in columns), *marks], *rows])


def _csv(rows: Sequence[Sequence[Any]]) -> str:
    return text.csv_bytes(rows).decode().removesuffix("\n")
