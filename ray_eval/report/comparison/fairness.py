"""Only models that were given the same test are ranked together."""

import functools
from collections.abc import Iterator
from typing import Any

from ray_eval.errors import InputError
from ray_eval.problems import samples
from ray_eval.protocol.clips import TrackKey
from ray_eval.report.comparison.contests import Contest, Entry
from ray_eval.runs.run import results

_OTHER_TEST = "Score them with the same truth and options, or compare each run alone."
_OTHER_PROTOCOL = "Make both models' predictions in the same way, or choose models with --model."
_OTHER_VIDEOS = "Score them with --missing zero or the same --videos, or choose models with --model."


def require_same_test(contest: Contest) -> None:
    """Tracks and frames are not compared: under some benchmarks they follow the prediction. Nor is the release."""
    for other in contest.entries[1:]:
        first = contest.entries[0]
        ours, theirs = _settings(first), _settings(other)
        changed = [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
        if changed:
            differences = (
                f"{key} is {ours.get(key, 'unset')} for one and {theirs.get(key, 'unset')} for the other"
                for key in changed
            )
            raise _refusal(first, other, f"their settings differ: {'; '.join(differences)}", _OTHER_TEST)
        protocols = [_protocol(entry) for entry in (first, other)]
        if protocols[0] != protocols[1]:
            raise _refusal(first, other, f"they follow two protocols, {' and '.join(protocols)}", _OTHER_PROTOCOL)
        videos = _videos(first), _videos(other)
        if videos[0] != videos[1]:
            difference = "; ".join(_one_sided(first, other, *videos))
            raise _refusal(first, other, f"their coverage differs: {difference}", _OTHER_VIDEOS)
        digests = first.results["truth_digest"], other.results["truth_digest"]
        if digests[0] != digests[1]:
            raise _refusal(first, other, f"their true masks differ (digests {' and '.join(digests)})", _OTHER_TEST)


def require_same_members(contest: Contest, subset: str) -> None:
    for part in contest.entries[0].metrics.subsets.made_of(subset):
        if found := _other_members(contest, part):
            first, other, difference = found
            raise _refusal(first, other, f"{subset} rests on {part}, and {difference}", _OTHER_TEST)
    if found := _other_members(contest, subset):
        raise _refusal(*found, "Score them with the same --subsets, and the same truth.")


def shared_subsets(contest: Contest) -> list[str]:
    """Return the subsets that hold the same tracks for every model, and some."""
    subsets = contest.entries[0].subsets.items()
    return [name for name, subset in subsets if len(subset.tracks["track"]) and not _other_members(contest, name)]


def _other_members(contest: Contest, subset: str) -> tuple[Entry, Entry, str] | None:
    # A run's models were all put into subsets at once, so one of each run will do.
    first, *others = {entry.run.uri: entry for entry in contest.entries}.values()
    for other in others:
        if lacking := [entry.name for entry in (first, other) if subset not in entry.subsets]:
            return first, other, f"{lacking[0]} has no subset {subset}"
        common = _every_track(first) & _every_track(other)
        ours, theirs = ({"/".join(key) for key in _members(entry, subset) & common} for entry in (first, other))
        if ours != theirs:
            return first, other, f"their subset {subset} differs: {'; '.join(_one_sided(first, other, ours, theirs))}"
    return None


def _members(entry: Entry, subset: str) -> set[TrackKey]:
    return set(entry.subjects(entry.subsets[subset].tracks))


@functools.lru_cache(maxsize=8)
def _every_track(entry: Entry) -> set[TrackKey]:
    return set().union(*(_members(entry, name) for name in entry.subsets))


def _videos(entry: Entry) -> set[str]:
    return set().union(*(subset.videos for subset in entry.subsets.values()))


def _settings(entry: Entry) -> dict[str, Any]:
    """Return those that are on, so that a setting which a later release adds is no difference until it is used."""
    settings = {"split": entry.run.split, **results(entry.run)["settings"]}
    return {key.replace("_", "-"): value for key, value in settings.items() if value is not None and value is not False}


def _protocol(entry: Entry) -> str:
    """Return what its predictions chose, as the signature has it."""
    return "|".join(f"{name}:{value}" for name, value in entry.results.get("protocol", {}).items())


def _one_sided(first: Entry, second: Entry, ours: set[str], theirs: set[str]) -> Iterator[str]:
    for entry, own in ((first, ours - theirs), (second, theirs - ours)):
        if own:
            yield f"only {entry.name} has {samples(sorted(own))} ({len(own)} in all)"


def _refusal(first: Entry, second: Entry, difference: str, advice: str) -> InputError:
    places = " and ".join(dict.fromkeys([first.run.uri, second.run.uri]))
    return InputError(f"{first.label} and {second.label}, in {places}, cannot be compared: {difference}.\n{advice}")
