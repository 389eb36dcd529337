"""A contest's models in order, on one subset and score, with the gaps between them."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np

from ray_eval.errors import InputError
from ray_eval.report.comparison import fairness
from ray_eval.report.comparison.contests import Contender, Contest, Entry
from ray_eval.report.comparison.short_names import short_names
from ray_eval.runs.run import benchmark_of
from ray_eval.scores import bootstrap, differences, seeds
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
    """A model, or a group of seeds with their mean."""

    contender: Contender
    subset_name: str
    rank: int | None  # None where the score is undefined
    value: float | None
    deviation: float | None  # the seeds' sample standard deviation, if there are several
    interval: tuple[float, float] | None
    gap: Gap | None  # None for the baseline too

    @property
    def name(self) -> str:
        return self.contender.name

    @property
    def label(self) -> str:
        return self.contender.label

    @property
    def entry(self) -> Entry:
        """The model; of a group, its first seed."""
        return self.contender.seeds[0]

    @property
    def subset(self) -> Subset:
        return self.entry.subsets[self.subset_name]

    def value_on(self, subset: str, score: str) -> float | None:
        """Return its stored score on any subset; for a group, the mean."""
        return mean_if_defined([seed.results["scores"][subset].get(score) for seed in self.contender.seeds])


def mean_if_defined(values: Sequence[float | None]) -> float | None:
    """Return None unless every seed has a value: a mean of the others would not be the method's."""
    defined = [value for value in values if value is not None]
    if len(defined) < len(values):
        return None
    return fmean(defined) if len(defined) > 1 else defined[0]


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

    @property
    def noun(self) -> str:
        """What the benchmark calls one of its `videos`: `video` or `image`."""
        return self.baseline.entry.metrics.noun

    @functools.cached_property
    def short_names(self) -> dict[str, str]:
        """A label for each model's name, for where a long one would not fit. No two are alike."""
        return short_names(ranked.name for ranked in self.models)

    def meaning_of(self, subset: str) -> str:
        """Return what a subset holds, in plain words. That is empty for one whose name the user made up."""
        return benchmark_of(self.baseline.entry.run).manual.meaning_of(subset)


def rank_all(
    contests: Sequence[Contest], scores: Sequence[str] = (), subset: str | None = None, baseline: str | None = None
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
    if unknown := [name for name in scores if name not in known]:
        choices = ", ".join(dict.fromkeys(known))
        raise InputError(f"there is no score {unknown[0]!r} here. Choose --score from: {choices}.")
    rankings = [
        rank(contest, one.name, score, baseline) for contest, one in chosen for score in _scores(contest, one, scores)
    ]
    if baseline is not None and not any(ranking.baseline_is_named for ranking in rankings):
        names = dict.fromkeys(ranked.name for ranking in rankings for ranked in ranking.models if ranked.rank)
        if lacking := [one.score.name for one in rankings for ranked in one.models if ranked.name == baseline]:
            raise InputError(
                f"{baseline} has no {lacking[0]}. Choose another --score, or --baseline from: {', '.join(names)}."
            )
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


def _scores(contest: Contest, subset: Subset, asked: Sequence[str]) -> list[Score]:
    if asked:
        return [score for name in dict.fromkeys(asked) for score in subset.scores if score.name == name]
    return scores_to_rank_by(contest, subset)[:1]


def scores_to_rank_by(contest: Contest, subset: Subset) -> list[Score]:
    """Return those that have a direction and that any model has, the default first. One that lacks it is not ranked."""
    stored = [entry.results["scores"][subset.name] for entry in contest.entries]
    had = [one for one in subset.scores if one.has_direction and any(own.get(one.name) is not None for own in stored)]
    return had or [subset.headline]


def rank(contest: Contest, subset: str, score: Score, baseline: str | None = None) -> Ranking:
    """Return one ranking, of models that are known to have had the same test."""
    sign = 0 if not score.has_direction else -1 if score.lower_is_better else 1
    by_seed = {one: [seed.subsets[subset].value(score) for seed in one.seeds] for one in contest.contenders}
    means = {one: mean_if_defined(values) for one, values in by_seed.items()}
    merit = {one: sign * mean for one, mean in means.items() if mean is not None}
    contenders = sorted(by_seed, key=lambda one: -merit.get(one, -np.inf))
    named = next((at for at, one in enumerate(contenders) if one.name == baseline and one in merit), None)
    base = named or 0
    gaps, margins = seeds.method_gaps([[seed.subsets[subset] for seed in one.seeds] for one in contenders], score)
    corrected, comparisons = differences.corrected(gaps.p, named)
    intervals = _intervals([one.seeds[0] for one in contenders if len(one.seeds) == 1], subset, score)
    models = [
        RankedModel(
            one,
            subset,
            1 + sum(other > merit[one] for other in merit.values()) if one in merit else None,
            means[one],
            _deviation(by_seed[one]),
            _around(means[one], margins[at], score) if len(one.seeds) > 1 else intervals[one.seeds[0]],
            None if at == base else _gap(gaps, corrected, (at, base), sign),
        )
        for at, one in enumerate(contenders)
    ]
    return Ranking(contest, subset, score, models, models[base], named is not None, comparisons, gaps)


def _deviation(values: Sequence[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return stdev(defined) if len(defined) == len(values) > 1 else None


def _around(mean: float | None, margin: float, score: Score) -> tuple[float, float] | None:
    """Return a group's interval. That of a percentage stops at 100."""
    if mean is None or np.isnan(margin):
        return None
    ceiling = 1.0 if score.decimals is None and mean <= 1 else np.inf
    return mean - float(margin), min(mean + float(margin), ceiling)


def _intervals(entries: Sequence[Entry], name: str, score: Score) -> dict[Entry, tuple[float, float] | None]:
    """Return the stored ones, or else new ones. Models with the same videos get the same draws, so these share them."""
    found, alike = {}, defaultdict(list)
    for entry in entries:
        stored, subset = entry.results["intervals"][name], entry.subsets[name]
        if score.name in stored:
            found[entry] = stored[score.name] and tuple(stored[score.name])
        else:
            alike[frozenset(subset.videos), frozenset(subset.strata.items())].append(entry)
    for some in alike.values():
        found |= zip(some, bootstrap.intervals([(entry.subsets[name], score) for entry in some]), strict=True)
    return found


def _gap(gaps: Gaps, corrected: np.ndarray, pair: tuple[int, int], sign: int) -> Gap | None:
    difference, margin, p, p_corrected = (float(one[pair]) for one in (gaps.difference, gaps.margin, gaps.p, corrected))
    if np.isnan(difference):
        return None
    if np.isnan(p):
        return Gap(difference, None, None, None, "unclear")
    verdict = "unclear" if p_corrected >= LEVEL or not sign else "better" if sign * difference > 0 else "worse"
    return Gap(difference, (difference - margin, difference + margin), p, p_corrected, verdict)
