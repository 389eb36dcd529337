"""From `--pred [NAME=]URI` to models' names and dumps."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from ray_eval import storage
from ray_eval.errors import InputError

Pred = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | Mapping[str, str | os.PathLike[str]]
_WILDCARD = "{model}"
_ARCHIVE = re.compile(
    r"(?<=[^/])\.(zip|tar|tar\.gz|tgz|tar\.bz2|tar\.xz|jsonl?|jsonl\.gz|ndjson|parquet)$", re.IGNORECASE
)


def named_dumps(pred: Pred, may_match_nothing: bool = False) -> dict[str, str]:
    """Return absolute URIs by model name, in the order given."""
    given: list[tuple[str | None, str | os.PathLike[str]]]
    if isinstance(pred, Mapping):
        given = [(str(name), uri) for name, uri in pred.items()]
    else:
        specs = [pred] if isinstance(pred, str | os.PathLike) else pred
        given = [split_name(spec) if isinstance(spec, str) else (None, spec) for spec in specs]
    matches = (_matches(name, storage.absolute(uri), may_match_nothing) for name, uri in given)
    dumps = list(dict.fromkeys(dump for some in matches for dump in some))
    if not given:
        raise InputError("no prediction was given. Name a folder or an archive with --pred.")
    defaults = _default_names([uri for name, uri in dumps if name is None])
    named: dict[str, str] = {}
    for name, uri in dumps:
        name = defaults[uri] if name is None else name
        if not name.strip() or not name.isprintable() or len(name.encode()) > 200:
            raise InputError(f"{name!r} cannot name the model in {uri}. Use --pred NAME=URI with short, plain text.")
        if named.setdefault(name, uri) != uri:
            raise InputError(f"{named[name]} and {uri} are both named {name}. Name them with --pred NAME=URI.")
    return named


def split_name(spec: str) -> tuple[str | None, str]:
    """Return the name, if any, and the URI. Both names and paths may hold `=`, so what exists decides."""
    if storage.is_remote(spec) or "=" not in spec:
        return None, spec
    readings = [(None, spec), *((spec[: sign.start()], spec[sign.end() :]) for sign in re.finditer("=", spec))]
    found = [
        (name, uri) for name, uri in readings if re.match(r"\w+://", uri) or os.path.exists(os.path.expanduser(uri))
    ]
    if len(found) > 1 and not spec.startswith(("/", "./", "../", "~")):
        raise InputError(f"--pred {spec} can be read in two ways. Start the path with ./ to say which is meant.")
    return found[0] if found else readings[0 if "/" in spec.partition("=")[0] else 1]


def _matches(name: str | None, uri: str, may_match_nothing: bool) -> list[tuple[str | None, str]]:
    if _WILDCARD not in uri:
        return [(name, uri)]
    template = _WILDCARD if name is None else name if _WILDCARD in name else f"{name}-{_WILDCARD}"
    matches = storage.expand(uri, may_match_nothing)
    return [(template.replace(_WILDCARD, match), found) for match, found in matches.items()]


def _default_names(uris: list[str]) -> dict[str, str]:
    """Return each dump's name: its stem, or where stems clash, the path parts that differ."""
    by_stem = defaultdict(list)
    for uri in uris:
        by_stem[_ARCHIVE.sub("", uri).rpartition("/")[2]].append(uri)
    names = {}
    for stem, rivals in by_stem.items():
        paths = [_ARCHIVE.sub("", uri).split("/") for uri in rivals]
        if len({*map(tuple, paths)}) < len(paths):
            paths = [uri.split("/") for uri in rivals]
        for uri, parts in zip(rivals, _differing(paths), strict=True):
            names[uri] = "-".join(parts) or stem
    return names


def _differing(paths: list[list[str]]) -> list[list[str]]:
    """Paths of one depth are compared place by place, as 1/2 and 2/1 have the same parts."""
    if len(set(map(len, paths))) == 1:
        return [[part for at, part in enumerate(path) if any(other[at] != part for other in paths)] for path in paths]
    shared = set.intersection(*map(set, paths))
    return [[part for part in path if part not in shared] for path in paths]
