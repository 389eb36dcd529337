"""A contest's models in order, on one subset and score, with the gaps between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ray_eval.errors import InputError
from ray_eval.report.comparison import fairness
from ray_eval.report.comparison.contests import Contest, Entry
from ray_eval.scores import bootstrap, differences
from ray_eval.scores.differences import LEVEL, Gaps
from ray_eval.scores.subsets import Score, Subset


@dataclass(frozen=True)
class Gap:
    """A model less the baseline. With a single video only the difference is known."""

    difference: float
    interval: tuple[float, float] | None
    p: float | None
    p_corrected: float | None
    verdict: str  # better, worse or unclear


@dataclass(frozen=True, eq=False)
class RankedModel:
    entry: Entry
    subset: Subset
    rank: int | None  # None where the score is undefined
    value: float | None
    interval: tuple[float, float] | None
    gap: Gap | None  # None for the baseline too


@dataclass(frozen=True, eq=False)
class Ranking:
    contest: Contest
    subset: str
    score: Score
    models: list[RankedModel]  # best first
    baseline: RankedModel
    baseline_is_named: bool
    comparisons: int
    gaps: Gaps  # in the order of `models`

    @property
    def title(self) -> str:
        return self.contest.title if self.subset == "all" else f"{self.contest.title} {self.subset}"

    @property
    def videos(self) -> int:
        return len(self.baseline.subset.videos)


def rank_all(
    contests: Sequence[Contest], score: str | None = None, subset: str | None = None, baseline: str | None = None
) -> list[Ranking]:
    """Return the rankings. Each option applies to the contests that have what it names; some must."""
    contests = [contest for contest in contests if contest.entries]
    for contest in contests:
        fairness.require_same_test(contest)
    chosen = [(contest, one) for contest in contests for one in _subsets(contest, subset)]
    if not chosen:
        known = [one.name for contest in contests for one in _filled(contest)]
        raise InputError(f"no subset {subset!r} has tracks. Choose --subset from: {', '.join(dict.fromkeys(known))}.")
    known = [own.name for _, one in chosen for own in one.scores]
    if score is not None and score not in known:
        raise InputError(f"there is no score {score!r} here. Choose --score from: {', '.join(dict.fromkeys(known))}.")
    rankings = [
        _rank(contest, one.name, own, baseline) for contest, one in chosen if (own := _score(contest, one, score))
    ]
    if baseline is not None and not any(ranking.baseline_is_named for ranking in rankings):
        names = dict.fromkeys(ranked.entry.name for ranking in rankings for ranked in ranking.models if ranked.rank)
        raise InputError(f"no model {baseline!r} has a score. Choose --baseline from: {', '.join(names)}.")
    return rankings


def _filled(contest: Contest) -> list[Subset]:
    filled = {name: one for entry in contest.entries for name, one in entry.subsets.items() if len(one.tracks["track"])}
    return list(filled.values())


def _subsets(contest: Contest, asked: str | None) -> list[Subset]:
    """Return the subsets to rank on. Where there is no `all`, the benchmark's own rank apart, each with a user's."""
    subsets = _filled(contest)
    if any(one.name == "all" for one in subsets):
        chosen = [one for one in subsets if one.name == (asked or "all")]
    elif asked:
        chosen = [one for one in subsets if asked in (one.name, one.name.partition("/")[2])]
    else:
        chosen = [one for one in subsets if "/" not in one.name]
    for one in chosen:
        fairness.require_same_members(contest, one.name)
    return chosen


def _score(contest: Contest, subset: Subset, asked: str | None) -> Score | None:
    """Return the score to rank by. By default it is the first that every model has, as some may lack the headline."""
    if asked is not None:
        return next((score for score in subset.scores if score.name == asked), None)
    stored = [entry.results["scores"][subset.name] for entry in contest.entries]
    return next((one for one in subset.scores if all(own.get(one.name) is not None for own in stored)), subset.headline)


def _rank(contest: Contest, subset: str, score: Score, baseline: str | None) -> Ranking:
    sign = -1 if score.lower_is_better else 1
    values = {entry: entry.subsets[subset].value(score) for entry in contest.entries}
    merit = {entry: sign * value for entry, value in values.items() if value is not None}
    entries = sorted(contest.entries, key=lambda entry: -merit.get(entry, -np.inf))
    named = next((at for at, entry in enumerate(entries) if entry.name == baseline and entry in merit), None)
    base = named or 0
    gaps = differences.paired_gaps([entry.subsets[subset] for entry in entries], score)
    corrected, comparisons = differences.corrected(gaps.p, named)
    models = [
        RankedModel(
            entry,
            entry.subsets[subset],
            1 + sum(other > merit[entry] for other in merit.values()) if entry in merit else None,
            values[entry],
            _interval(entry, subset, score),
            None if at == base else _gap(gaps, corrected, (at, base), sign),
        )
        for at, entry in enumerate(entries)
    ]
    return Ranking(contest, subset, score, models, models[base], named is not None, comparisons, gaps)


def _interval(entry: Entry, name: str, score: Score) -> tuple[float, float] | None:
    stored, subset = entry.results["intervals"][name], entry.subsets[name]
    if score.name in stored:
        return stored[score.name] and tuple(stored[score.name])
    return bootstrap.intervals([(subset, score)])[0]


def _gap(gaps: Gaps, corrected: np.ndarray, pair: tuple[int, int], sign: int) -> Gap | None:
    difference, margin, p, p_corrected = (float(one[pair]) for one in (gaps.difference, gaps.margin, gaps.p, corrected))
    if np.isnan(difference):
        return None
    if np.isnan(p):
        return Gap(difference, None, None, None, "unclear")
    verdict = "unclear" if p_corrected >= LEVEL else "better" if sign * difference > 0 else "worse"
    return Gap(difference, (difference - margin, difference + margin), p, p_corrected, verdict)
