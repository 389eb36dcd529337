"""Runs gathered into contests: the models that are ranked against one another."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ray_eval.errors import InputError
from ray_eval.protocol.clips import TrackKey
from ray_eval.protocol.metrics import Lack, Metrics
from ray_eval.report.comparison.sources import WHOLE_RUN, Source
from ray_eval.runs.run import (
    Run,
    benchmark_of,
    caveats_of,
    lack_notes,
    lack_of,
    protocol_note,
    results,
    subsets_by_model,
    unofficial_note,
)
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
    def missing_frames(self) -> int:
        """How many frames were scored as failures, for lack of a prediction."""
        return self.results["coverage"]["missing_frames"]

    @property
    def lack(self) -> Lack | None:
        return lack_of(self.metrics, self.run, self.model)

    @property
    def label(self) -> str:
        return Contender(self.name, [self]).label

    def subjects(self, tracks: Columns) -> list[TrackKey]:
        """Return what each row is about, by a video and a name that all models share."""
        return [(video, self.metrics.subsets.subject_of(track)) for video, track in rows_of(tracks, "video", "track")]


@dataclass(frozen=True)
class SeedGroup:
    members: list[str]  # the names of its models in one contest, scored or not
    size: int  # the most that it has in any contest


@dataclass(frozen=True, eq=False)
class Contender:
    """What gets a row in a ranking: one model, or the scored seeds of a group."""

    name: str
    seeds: list[Entry]
    group: SeedGroup | None = None

    @property
    def partial(self) -> bool:
        return any(seed.partial for seed in self.seeds)

    @property
    def missing_frames(self) -> int:
        return sum(seed.missing_frames for seed in self.seeds)

    @property
    def status(self) -> str:
        """`ok`; or `partial` if videos were skipped, and `incomplete` if missing frames were scored as failures."""
        return "partial" if self.partial else "incomplete" if self.missing_frames else "ok"

    @property
    def seed_shortage(self) -> str:
        """The words for a group that lacks some of its seeds here; otherwise empty."""
        size = self.group.size if self.group else 1
        return f"{len(self.seeds)} of {size} seeds" if len(self.seeds) < size else ""

    @property
    def label(self) -> str:
        return self.marked(self.name)

    def marked(self, text: str) -> str:
        """Return the text, followed by whatever keeps the score from being a whole one."""
        marks = {"partial": self.partial, "missing frames": self.missing_frames, self.seed_shortage: self.seed_shortage}
        marks |= {seed.lack.mark: True for seed in self.seeds if seed.lack}
        shown = ", ".join(mark for mark, applies in marks.items() if applies)
        return f"{text} ({shown})" if shown else text


@dataclass(frozen=True, eq=False)
class Contest:
    """It has no entries if none of its models has scores."""

    title: str
    entries: list[Entry]
    failed: dict[str, str]  # the cause, by name
    pending: list[str]
    models: dict[str, str]  # by each name here, scored or not, what the model's own run calls it
    groups: dict[str, SeedGroup] = field(default_factory=dict)

    def row_of(self, name: str) -> str:
        """Return the name of the model's group, or else its own."""
        return next((title for title, group in self.groups.items() if name in group.members), name)

    @property
    def contenders(self) -> list[Contender]:
        seeds: dict[str, list[Entry]] = {}
        for entry in self.entries:
            seeds.setdefault(self.row_of(entry.name), []).append(entry)
        return [Contender(name, own, self.groups.get(name)) for name, own in seeds.items()]

    def is_pending(self, row: str) -> bool:
        """Whether a model, or a seed of a group, is not ready. Any scores that it has are of its earlier files."""
        return row in map(self.row_of, self.pending)

    @property
    def unscored(self) -> dict[str, str]:
        """`failed` or `pending`, for each model or group that has no scores here."""
        statuses = {self.row_of(name): "pending" for name in self.pending}
        statuses |= {self.row_of(name): "failed" for name in self.failed}
        scored = {contender.name for contender in self.contenders}
        return {name: status for name, status in statuses.items() if name not in scored}

    @property
    def caveats(self) -> list[str]:
        """How far its scores can be trusted; and where the benchmark has two protocols, which one they follow."""
        notes = [note for one in self.entries for note in (*caveats_of(one.run), protocol_note(one.run, one.model))]
        notes += lack_notes({one.name: one.lack for one in self.entries})
        return [f"{self.title}: {note}" for note in dict.fromkeys(notes) if note]


def gather(sources: Sequence[Source], models: Collection[str] = ()) -> list[Contest]:
    """Return one contest per benchmark; but a job's runs stay apart, and meet their namesakes in other jobs."""
    lineups = _lined_up(sources)
    names = _names(lineups)
    contests = [_contest(lineup, names) for lineup in lineups]
    titles = Counter(contest.title for contest in contests)
    places = _tails([lineup[0].uri for lineup in lineups])
    contests = [
        replace(contest, title=f"{contest.title} ({place})") if titles[contest.title] > 1 else contest
        for contest, place in zip(contests, places, strict=True)
    ]
    return only(contests, models)


def _lined_up(sources: Sequence[Source]) -> list[list[Source]]:
    """Return the runs of each contest. Jobs that share the name of any run are lined up by name alone."""
    names = [source.name for source in sources if source.job]
    by_name = len(set(names)) < len(names)
    lineups: list[list[Source]] = []
    for source in sources:
        rivals = [lineup for lineup in lineups if _may_join(source, lineup)]
        if source.job and by_name:
            rivals = [lineup for lineup in rivals if all(one.name == source.name for one in lineup if one.job)]
        if rivals:
            max(rivals, key=lambda lineup: _likeness(source, lineup[0])).append(source)
        else:
            lineups.append([source])
    return lineups


def _may_join(source: Source, lineup: list[Source]) -> bool:
    if source.job and any(other.job == source.job for other in lineup):
        return False
    runs = [other.run for other in lineup if other.run]
    if source.run is None or not runs:
        return source.name == lineup[0].name
    both_in_jobs = bool(source.job and lineup[0].job)
    return source.run.benchmark == runs[0].benchmark and (not both_in_jobs or any(_likeness(source, lineup[0])))


def _likeness(first: Source, second: Source) -> tuple[bool, bool]:
    return first.name == second.name, bool(first.run and second.run and first.run.split == second.run.split)


def _names(lineups: Sequence[Sequence[Source]]) -> dict[str, dict[str, str]]:
    """Return what to call each model, by its run's URI. Where two share a name, each gets its folder's added.

    For a job's models that is the job's folder, in all of its runs, so that each keeps one row of the main table.
    """
    uses = [Counter(model for source in lineup for model in source.models) for lineup in lineups]
    shared_anywhere = {model for own in uses for model, count in own.items() if count > 1}
    origins = list(dict.fromkeys(source.job or source.uri for lineup in lineups for source in lineup))
    origin_places, names = dict(zip(origins, _tails(origins), strict=True)), {}
    for lineup, own in zip(lineups, uses, strict=True):
        if any(source.job for source in lineup):
            shared, places = shared_anywhere, [origin_places[source.job or source.uri] for source in lineup]
        else:
            shared, places = {model for model in own if own[model] > 1}, _tails([source.uri for source in lineup])
        for source, place in zip(lineup, places, strict=True):
            names[source.uri] = {model: f"{model} [{place}]" if model in shared else model for model in source.models}
    return names


def _contest(lineup: list[Source], names_by_run: Mapping[str, Mapping[str, str]]) -> Contest:
    entries, failed, pending, models = [], dict[str, str](), [], dict[str, str]()
    for source in lineup:
        names = names_by_run[source.uri]
        models |= {name: model for model, name in names.items()}
        failed |= {names.get(model, WHOLE_RUN): cause for model, cause in source.failed.items()}
        pending += [names.get(model, WHOLE_RUN) for model in source.pending]
        if source.run:
            metrics = benchmark_of(source.run).metrics
            entries += [
                Entry(names[model], model, source.run, metrics, {subset.name: subset for subset in subsets})
                for model, subsets in subsets_by_model(source.run).items()
            ]
    first = lineup[0]
    title = first.name if first.job or not first.run else f"{first.run.benchmark} {first.run.split or ''}".strip()
    note = unofficial_note(first.run) if first.run else ""
    return Contest(f"{title} ({note})" if note else title, entries, failed, pending, models)


def _tails(uris: Sequence[str]) -> list[str]:
    """Return the shortest ends of paths that tell them apart."""
    paths = [uri.split("/") for uri in uris]
    for depth in range(1, max(map(len, paths))):
        if len({*(tails := ["/".join(path[-depth:]) for path in paths])}) == len(uris):
            return tails
    return list(uris)


def only(contests: list[Contest], chosen: Collection[str]) -> list[Contest]:
    """Return the contests with only these models and groups; with all, if none is chosen."""
    if not chosen:
        return contests
    known = [name for one in contests for name in (*one.models, *one.models.values(), *one.groups)]
    if unknown := [name for name in chosen if name not in known]:
        raise InputError(f"there is no model {unknown[0]!r}. Choose --model from: {', '.join(dict.fromkeys(known))}.")
    kept = [
        {name for name, model in one.models.items() if {name, model, one.row_of(name)} & {*chosen}} for one in contests
    ]
    narrowed = [_narrowed(one, names | {WHOLE_RUN}) for one, names in zip(contests, kept, strict=True)]
    if not any(one.entries for one in narrowed):
        raise InputError(f"{', '.join(chosen)} failed, so nothing is left to rank. Choose another --model.")
    return [one for one in narrowed if one.entries or one.unscored]


def _narrowed(contest: Contest, names: Collection[str]) -> Contest:
    """A group keeps its size, so that one of which only some seeds are chosen says so."""
    return Contest(
        contest.title,
        [entry for entry in contest.entries if entry.name in names],
        {name: cause for name, cause in contest.failed.items() if name in names},
        [name for name in contest.pending if name in names],
        {name: model for name, model in contest.models.items() if name in names},
        {
            title: replace(group, members=members)
            for title, group in contest.groups.items()
            if (members := [name for name in group.members if name in names])
        },
    )
