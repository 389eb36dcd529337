"""A job file, read and checked as a whole before anything runs."""

import difflib
import os
import re
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ray_eval import storage
from ray_eval.api.readiness import Readiness
from ray_eval.benchmarks.options import FILE_OPTIONS, OPTIONS, SWITCHES
from ray_eval.errors import InputError, PluginError
from ray_eval.execution import Compute
from ray_eval.runs.settings import make_settings
from ray_eval.storage import yaml_text
from ray_eval.storage.yaml_text import Entries
from ray_eval.trackers import TRACKERS

SUMMARY = "summary.csv"
_NULLS = ("", "~", "null")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class JobRun:
    name: str
    out: str
    options: dict[str, Any]  # the arguments of make_request
    pack: bool
    readiness: Readiness
    trackers: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    out: str
    runs: list[JobRun]
    compute: dict[str, Any]


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError("text; quote it if it starts with { or [")
    return value


def _flag(value: Any) -> bool:
    if not isinstance(value, str) or value.lower() not in _FLAGS:
        raise ValueError("true or false")
    return _FLAGS[value.lower()]


def _number(kind: type) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        try:
            return kind(value)
        except (TypeError, ValueError):
            raise ValueError("a whole number" if kind is int else "a number such as 0.5") from None

    return convert


def _pred(value: Any) -> Any:
    uris = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
    if not uris or not all(isinstance(uri, str) and uri for uri in uris):
        raise ValueError("a URI, a list of them or a mapping from names to them; quote one that starts with {")
    return dict(value) if isinstance(value, dict) else uris


def _trackers(value: Any) -> tuple[str, ...]:
    names = value if isinstance(value, list) else [value]
    if not all(name in TRACKERS for name in names):
        raise ValueError(f"one of {', '.join(TRACKERS)}, or a list of them in square brackets")
    return tuple(names)


def _runs(value: Any) -> list[Any]:
    if not isinstance(value, list) or not value:
        raise ValueError("a list of runs, each starting with a dash")
    return value


_COMPUTE_KEYS = {"engine": _text, "address": _text, "workers": _number(int), "device": _text}
_SETTINGS = "split", "missing", "threshold", "resize", "tolerance", "void"
_INHERITED_KEYS = {"ready": _text, "settle": _number(float), "log": _trackers}  # at the top, they hold for every run
_JOB_KEYS = {"out": _text, "runs": _runs, **_COMPUTE_KEYS, **_INHERITED_KEYS}
_RUN_KEYS = {
    **dict.fromkeys(("benchmark", "truth", "name", "split", "videos", "subsets", "missing", "tolerance"), _text),
    **dict.fromkeys(("resize", "replace", "pack"), _flag),
    **{option.name: _text for option in FILE_OPTIONS},
    **{option.name: _flag for option in SWITCHES},
    "pred": _pred,
    "threshold": _number(float),
    "void": _number(int),
    **_COMPUTE_KEYS,
    **_INHERITED_KEYS,
}


def read_job(uri: str) -> Job:
    """Return the job. Relative paths in it start from the current folder, as on the command line."""
    top = _read_keys(
        yaml_text.load(storage.read(storage.absolute(uri)), uri), _JOB_KEYS, ("out", "runs"), uri, "the job"
    )
    out, compute = storage.absolute(top["out"]), {key: top[key] for key in _COMPUTE_KEYS if key in top}
    inherited = {key: top[key] for key in _INHERITED_KEYS if key in top}
    runs: dict[str, JobRun] = {}
    for number, entries in enumerate(top["runs"], 1):
        options = _read_keys(entries, _RUN_KEYS, ("benchmark", "truth", "pred"), uri, f"run {number}")
        try:
            for key in _COMPUTE_KEYS.keys() & options.keys():
                if compute.setdefault(key, options[key]) != options.pop(key):
                    raise InputError(f"all runs share one cluster, so `{key}` cannot differ. Give it once, at the top.")
            run = _run(inherited | options, out)
            if run.name.casefold() in runs:
                raise InputError(f"two runs would write {run.out}. Give each a `name` of its own.")
        except InputError as error:
            raise InputError(f"{uri}, line {entries.line} (run {number}): {error}") from None
        runs[run.name.casefold()] = run
    try:
        Compute(**compute)
    except InputError as error:
        raise InputError(f"{uri}: {error}") from None
    return Job(out, list(runs.values()), compute)


def _run(options: dict[str, Any], out: str) -> JobRun:
    name, pack = options.pop("name", None), options.pop("pack", False)
    readiness, trackers = Readiness(options.pop("ready", None), options.pop("settle", None)), options.pop("log", ())
    chosen = {key: options[key] for key in (*_SETTINGS, *OPTIONS) if key in options}
    try:
        default_name = make_settings(options["benchmark"], **chosen).folder_name()
    except PluginError:  # which fails this run alone, once the job starts
        default_name = re.sub(r"\W", "_", os.path.basename(options["benchmark"]))
    for_scores = "subsets", "tolerance", "void", *(option.name for option in FILE_OPTIONS)
    if pack and (unused := [key for key in for_scores if key in options]):
        raise InputError(f"a run with `pack: true` scores nothing, so it does not take `{unused[0]}`. Drop it.")
    if pack and options.get("missing") in ("zero", "skip"):
        raise InputError("a run with `pack: true` scores nothing, so its `missing` can only be error or empty.")
    name = name or default_name
    if re.search(r"^\.|[/\\]", name) or not name.isprintable() or len(name.encode()) > 200 or name.lower() == SUMMARY:
        raise InputError(
            f"{name!r} cannot be the name of a folder in `out`. "
            "Choose a short `name` without slashes, invisible characters or a leading dot."
        )
    return JobRun(name, storage.join(out, name), options, pack, readiness, trackers)


def _read_keys(
    entries: Any, known: dict[str, Callable[[Any], Any]], required: tuple[str, ...], uri: str, what: str
) -> dict[str, Any]:
    if not isinstance(entries, Entries):
        raise InputError(f"{uri}: {what} must have the keys {', '.join(required)}, one per line as `key: value`.")
    found = {}
    for written, value in entries.items():
        key, place = written.lower().replace("-", "_"), f"{uri}, line {entries.lines[written]} ({what})"
        if key not in known:
            nearest = "".join(f" Did you mean `{near}`?" for near in difflib.get_close_matches(key, known, 1, 0.5))
            raise InputError(f"{place}: unknown key `{written}`.{nearest} The keys here are: {', '.join(known)}.")
        if key in found:
            raise InputError(f"{place}: the key `{key}` is given twice. Remove one.")
        if value not in _NULLS or (key == "name" and value):
            try:
                found[key] = known[key](value)
            except ValueError as error:
                shown = value if isinstance(value, str) else reprlib.repr(value)
                raise InputError(f"{place}: `{written}` cannot be {shown[:60]!r}. It must be {error}.") from None
    if lacking := [key for key in required if key not in found]:
        raise InputError(f"{uri}, line {entries.line} ({what}): the key `{lacking[0]}` is missing. Add it.")
    return found
