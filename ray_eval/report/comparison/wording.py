"""The words that tracks were asked for with, and a model's score broken down by them.

A track is named by its key here, as in `Losses.tracks`. Runs from before words were kept have none of their own, and
take those of the runs that they are ranked with.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ray_eval.problems import counted
from ray_eval.protocol.clips import TrackKey
from ray_eval.report.comparison.contests import Entry
from ray_eval.report.comparison.ranking import RankedModel, Ranking, mean_if_defined
from ray_eval.runs import arrow
from ray_eval.scores import words
from ray_eval.scores.contrasts import FEWEST_VIDEOS, lower_than_the_rest
from ray_eval.scores.differences import LEVEL
from ray_eval.scores.subsets import Score, SummedScore

_MOST_WORDS, _MOST_IN_A_NAME = 10, 3
_MANY_TARGETS = 3

NamedTracks = dict[str, list[TrackKey]]


@dataclass(frozen=True)
class Group:
    """Some tracks, scored as the benchmark scores a subset."""

    name: str  # such as `4-6 words`, `no target` or `behind`
    tracks: list[TrackKey]
    value: float | None
    p_corrected: float | None = None  # for a word: of its tracks scoring lower than the others

    @property
    def videos(self) -> int:
        return len({video for video, _ in self.tracks})


@dataclass(frozen=True)
class WordBreakdowns:
    """One model's. A list is empty where the truth does not say, or where all tracks would be in one group."""

    score: Score  # the ranking's; or what stands in for it, if it means nothing for tracks of one kind alone
    by_length: list[Group]
    by_targets: list[Group]
    failing_words: list[Group]  # worst first. Only those that go with failure by more than luck

    @property
    def by_kind(self) -> dict[str, list[Group]]:
        return {"length": self.by_length, "targets": self.by_targets, "word": self.failing_words}


def texts_of(entry: Entry) -> dict[TrackKey, str]:
    """Return the words of each track that has some in a model's run. That is none, where the run has none."""
    return _column([entry], "text")


@functools.lru_cache(maxsize=4)
def texts_in(ranking: Ranking) -> Mapping[TrackKey, str]:
    """Return the words of each track that has some in any of the ranking's runs. The first run's win."""
    return _column(ranking.contest.entries, "text")


@functools.lru_cache(maxsize=4)
def _targets_in(ranking: Ranking) -> Mapping[TrackKey, int]:
    return _column(ranking.contest.entries, "targets")


def _column(entries: Sequence[Entry], name: str) -> dict[TrackKey, Any]:
    """Return the cells that are not empty, of a column that the truth gave all of a run's models."""
    cells: dict[TrackKey, Any] = {}
    for entry in reversed({one.run.uri: one for one in entries}.values()):
        if name in entry.run.tracks.column_names:
            rows = arrow.columns(entry.run.tracks.select(["video", "track", name]))
            by_key = zip(entry.subjects(rows), rows[name].tolist(), strict=True)
            cells |= {key: cell for key, cell in by_key if cell not in ("", None)}
    return cells


def breakdowns(ranking: Ranking, ranked: RankedModel) -> WordBreakdowns:
    """Return a model's score on the ranked subset, broken down. A group's are the means of its seeds'."""
    score, texts, targets = _score_of_parts(ranking.score), texts_in(ranking), _targets_in(ranking)
    if not (texts or targets) or not score.has_direction:
        return WordBreakdowns(score, [], [], [])
    seeds = [_Seed(seed, ranking.subset, ranking.score) for seed in ranked.contender.seeds]
    keys = [key for key in seeds[0].places if all(key in seed.places for seed in seeds)]
    texts = {key: texts[key] for key in keys if key in texts}

    def group(name: str, tracks: list[TrackKey], p: float | None = None) -> Group:
        return Group(name, tracks, mean_if_defined([seed.value_on(tracks) for seed in seeds]), p)

    def groups(named: NamedTracks) -> list[Group]:
        return [group(name, tracks) for name, tracks in named.items()] if len(named) > 1 else []

    sign = -1 if score.lower_is_better else 1
    merits = sign * np.mean([seed.track_values(list(texts)) for seed in seeds], 0)
    return WordBreakdowns(
        score,
        groups(_by_length(texts)),
        groups(_by_targets({key: targets[key] for key in keys if key in targets})),
        [group(*found) for found in _failing_words(texts, merits)],
    )


def _score_of_parts(score: Score) -> Score:
    """Return it; or for one that needs tracks of several kinds, such as a correlation, that which judges a track."""
    return (score.alone or score) if isinstance(score, SummedScore) and not score.by_size else score


class _Seed:
    """One scored model on one subset."""

    def __init__(self, entry: Entry, subset: str, score: Score) -> None:
        self._subset, self._score = entry.subsets[subset], score
        self.places: dict[TrackKey, int] = {}
        subjects = entry.subjects(self._subset.tracks)
        self._owners = np.array([self.places.setdefault(key, len(self.places)) for key in subjects], np.intp)

    def value_on(self, tracks: Sequence[TrackKey]) -> float | None:
        part = self._subset.part(np.isin(self._owners, [self.places[key] for key in tracks]))
        return part.value(_score_of_parts(next(one for one in part.scores if one.name == self._score.name)))

    def track_values(self, tracks: Sequence[TrackKey]) -> np.ndarray:
        return self._score.of_parts(self._subset, self._owners)[[self.places[key] for key in tracks]]


def _by_length(texts: Mapping[TrackKey, str]) -> NamedTracks:
    if not texts:
        return {}
    lengths, unit = {key: words.length_of(text) for key, text in texts.items()}, words.unit_of([*texts.values()])
    return {
        counted(most, unit) if least == most else f"{least}-{most} {unit}s": [
            key for key, length in lengths.items() if least <= length <= most
        ]
        for least, most in words.length_ranges(np.array([*lengths.values()]))
    }


def _by_targets(targets: Mapping[TrackKey, int]) -> NamedTracks:
    by_count = defaultdict(list)
    for key, count in targets.items():
        by_count[min(count, _MANY_TARGETS)].append(key)
    names = {0: "no target", _MANY_TARGETS: f"{_MANY_TARGETS}+ targets"}
    return {names.get(count) or counted(count, "target"): by_count[count] for count in sorted(by_count)}


def _failing_words(texts: Mapping[TrackKey, str], merits: np.ndarray) -> Iterator[tuple[str, list[TrackKey], float]]:
    """Yield the words whose tracks do clearly worse than the others, worst first: each with its tracks, and its p."""
    is_scored = ~np.isnan(merits)
    keys, merits = [key for key, scored in zip(texts, is_scored, strict=True) if scored], merits[is_scored]
    candidates = _candidates([texts[key] for key in keys])
    if not candidates:
        return
    videos, groups = np.unique([video for video, _ in keys], return_inverse=True)[1], [*map(np.array, candidates)]
    tested = zip(candidates.values(), groups, lower_than_the_rest(merits, videos, groups).tolist(), strict=True)
    clear = sorted((merits[rows].mean(), terms, p) for terms, rows, p in tested if p < LEVEL)
    for _, terms, p in clear[:_MOST_WORDS]:
        tracks = [key for key, text in texts.items() if terms[0] in words.terms_of(text)]
        yield " + ".join(terms[:_MOST_IN_A_NAME]), tracks, p


def _candidates(expressions: Sequence[str]) -> dict[tuple[int, ...], list[str]]:
    """Return the words worth a test, by the rows that have them: words that always come together are one finding.

    A word in most expressions is taken for grammar, of whatever language.
    """
    rows_by_term, candidates = defaultdict(list), defaultdict(list)
    for row, expression in enumerate(expressions):
        for term in words.terms_of(expression):
            rows_by_term[term].append(row)
    for term, rows in rows_by_term.items():
        if FEWEST_VIDEOS <= len(rows) <= len(expressions) / 2:
            candidates[tuple(rows)].append(term)
    return candidates
