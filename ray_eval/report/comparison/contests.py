"""Runs gathered into contests: the models that are ranked against one another."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ray_eval.errors import InputError
from ray_eval.protocol.clips import TrackKey
from ray_eval.protocol.metrics import Metrics
from ray_eval.report.comparison.sources import WHOLE_RUN, Source
from ray_eval.runs.run import Run, benchmark_of, caveats_of, protocol_note, results, subsets_by_model, unofficial_note
from ray_eval.scores.frames import Columns, rows_of
from ray_eval.scores.subsets import Subset


@dataclass(frozen=True, eq=False)
class Entry:
    """A scored model. Its `name` is the model's, with its run's folder added where two runs share that."""

    name: str
    model: str
    run: Run
    metrics: Metrics
    subsets: dict[str, Subset]

    @property
    def results(self) -> dict[str, Any]:
        return results(self.run)["models"][self.model]

    @property
    def partial(self) -> bool:
        return self.results["coverage"]["partial"]

    @property
    def label(self) -> str:
        return f"{self.name} (partial)" if self.partial else self.name

    def subjects(self, tracks: Columns) -> list[TrackKey]:
        """Return what each row is about, by a video and a name that all models share."""
        return [(video, self.metrics.subsets.subject_of(track)) for video, track in rows_of(tracks, "video", "track")]


@dataclass(frozen=True, eq=False)
class Contest:
    """It has no entries if all its models failed."""

    title: str
    entries: list[Entry]
    failed: dict[str, str]  # the cause, by name

    @property
    def caveats(self) -> list[str]:
        """How far its scores can be trusted; and where the benchmark has two protocols, which one they follow."""
        notes = (note for one in self.entries for note in (*caveats_of(one.run), protocol_note(one.run, one.model)))
        return [f"{self.title}: {note}" for note in dict.fromkeys(notes) if note]


def gather(sources: Sequence[Source], models: Collection[str] = ()) -> list[Contest]:
    """Return one contest per benchmark; but a job's runs stay apart, as its author named them."""
    groups: list[list[Source]] = []
    for source in sources:
        rivals = [group for group in groups if _may_join(source, group)]
        if rivals:
            max(rivals, key=lambda group: _likeness(source, group[0])).append(source)
        else:
            groups.append([source])
    contests = [_contest(group) for group in groups]
    titles = Counter(contest.title for contest in contests)
    places = _tails([group[0].uri for group in groups])
    contests = [
        replace(contest, title=f"{contest.title} ({place})") if titles[contest.title] > 1 else contest
        for contest, place in zip(contests, places, strict=True)
    ]
    return _only(contests, models) if models else contests


def _may_join(source: Source, group: list[Source]) -> bool:
    if source.job and any(other.job == source.job for other in group):
        return False
    runs = [other.run for other in group if other.run]
    if source.run is None or not runs:
        return source.name == group[0].name
    both_in_jobs = bool(source.job and group[0].job)
    return source.run.benchmark == runs[0].benchmark and (not both_in_jobs or any(_likeness(source, group[0])))


def _likeness(first: Source, second: Source) -> tuple[bool, bool]:
    return first.name == second.name, bool(first.run and second.run and first.run.split == second.run.split)


def _contest(group: list[Source]) -> Contest:
    uses = Counter(model for one in group for model in (*(one.run.scores if one.run else ()), *one.failed))
    uses[WHOLE_RUN] = 1
    entries, failed = [], dict[str, str]()
    for source, place in zip(group, _tails([one.uri for one in group]), strict=True):
        names = {model: f"{model} [{place}]" if count > 1 else model for model, count in uses.items()}
        failed |= {names[model]: cause for model, cause in source.failed.items()}
        if source.run:
            metrics = benchmark_of(source.run).metrics
            entries += [
                Entry(names[model], model, source.run, metrics, {subset.name: subset for subset in subsets})
                for model, subsets in subsets_by_model(source.run).items()
            ]
    first = group[0]
    title = first.name if first.job or not first.run else f"{first.run.benchmark} {first.run.split or ''}".strip()
    note = unofficial_note(first.run) if first.run else ""
    return Contest(f"{title} ({note})" if note else title, entries, failed)


def _tails(uris: Sequence[str]) -> list[str]:
    """Return the shortest ends of paths that tell them apart."""
    paths = [uri.split("/") for uri in uris]
    for depth in range(1, max(map(len, paths))):
        if len({*(tails := ["/".join(path[-depth:]) for path in paths])}) == len(uris):
            return tails
    return list(uris)


def _only(contests: list[Contest], models: Collection[str]) -> list[Contest]:
    known = [name for one in contests for entry in one.entries for name in (entry.name, entry.model)]
    known += [name for one in contests for name in one.failed]
    if unknown := [name for name in models if name not in known]:
        raise InputError(f"there is no model {unknown[0]!r}. Choose --model from: {', '.join(dict.fromkeys(known))}.")
    kept = [
        Contest(
            one.title,
            [entry for entry in one.entries if entry.name in models or entry.model in models],
            {name: cause for name, cause in one.failed.items() if name in (*models, WHOLE_RUN)},
        )
        for one in contests
    ]
    if not any(one.entries for one in kept):
        raise InputError(f"{', '.join(models)} failed, so nothing is left to rank. Choose another --model.")
    return [one for one in kept if one.entries or one.failed]
