"""Finding the models that a URI with `{model}` in it stands for."""

import re

from ray_eval.errors import InputError
from ray_eval.storage.stores.dispatch import backend, for_each
from ray_eval.storage.uris import absolute, is_litter, is_remote

_FIELD = "{model}"


def expand(pattern: str, may_match_nothing: bool = False) -> dict[str, str]:
    """Return every existing file or folder that matches, by the text in the place of `{model}`, with 9 before 10."""
    pattern = absolute(pattern)
    before, field, after = pattern.partition(_FIELD)
    parent, _, prefix = before.rpartition("/")
    if not field or (is_remote(pattern) and not is_remote(parent)):
        raise InputError(f"{pattern} needs {_FIELD} in the name of a file or folder, as in s3://runs/{_FIELD}/a.zip.")
    suffix, deeper, _ = after.partition("/")
    step = re.compile(re.escape(prefix) + "(.+)" + r"(?:\1)".join(map(re.escape, suffix.split(_FIELD))), re.DOTALL)

    place = backend(pattern)
    folders, files = place.names(parent or "/")
    candidates = folders if deeper else folders + files
    names = {match[1] for name in candidates if (prefix or not is_litter(name)) and (match := step.fullmatch(name))}
    found = {name: pattern.replace(_FIELD, name) for name in sorted(names, key=_natural)}
    if deeper:
        there = for_each(lambda uri: place.is_folder(uri) or place.stat(uri) is not None, list(found.values()))
        found = {name: uri for (name, uri), exists in zip(found.items(), there, strict=True) if exists}
    if not found and not may_match_nothing:
        raise InputError(f"nothing matches {pattern}. Check the path: {_FIELD} stands for all or part of one name.")
    return found


def _natural(name: str) -> tuple[list[str | int], str]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))], name
