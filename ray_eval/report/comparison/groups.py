"""`--group NAME=GLOB`: which models are seeds of one method."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from ray_eval.errors import InputError
from ray_eval.report.comparison.contests import Contest, SeedGroup


def globs_by_group(options: Iterable[str]) -> dict[str, list[str]]:
    """Return the globs of each name. A name may be given more than once."""
    globs: dict[str, list[str]] = {}
    for option in options:
        name, _, glob = option.partition("=")
        if not name.strip() or not glob:
            raise InputError(f"--group {option!r} is not NAME=GLOB. Write it as in --group 'ours=ours-seed*'.")
        globs.setdefault(name.strip(), []).append(glob)
    return globs


def with_groups(contests: Sequence[Contest], globs: Mapping[str, Sequence[str]]) -> list[Contest]:
    """Return the contests, each knowing which of its models, scored or not, belong to which group."""
    owners = _owners(list(dict.fromkeys(name for contest in contests for name in contest.models)), globs)
    members = [
        {group: [name for name in contest.models if owners.get(name) == group] for group in globs}
        for contest in contests
    ]
    sizes = {group: max(len(own[group]) for own in members) for group in globs}
    return [
        replace(contest, groups={group: SeedGroup(names, sizes[group]) for group, names in own.items() if names})
        for contest, own in zip(contests, members, strict=True)
    ]


def _owners(names: Sequence[str], globs: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Return the group of each model that has one."""
    owners: dict[str, str] = {}
    for group, glob in ((group, glob) for group, some in globs.items() for glob in some):
        if not (matches := [name for name in names if _matches(name, glob)]):
            raise InputError(f"--group {group}={glob} matches no model. The models are: {', '.join(names)}.")
        for name in matches:
            if owners.setdefault(name, group) != group:
                raise InputError(f"{name} is in two groups, {owners[name]} and {group}. Narrow one --group's glob.")
    if taken := [group for group in globs if group in names and group not in owners]:
        raise InputError(f"--group {taken[0]} has the name of a model outside it. Give the group another name.")
    return owners


def _matches(name: str, glob: str) -> bool:
    """Brackets may also stand for themselves, as they do in `net [old]`."""
    return fnmatchcase(name, glob) or fnmatchcase(name, glob.replace("[", "[[]"))
