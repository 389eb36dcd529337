"""From the options that a user gives to a request that the driver can act on."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ray_eval import storage
from ray_eval.api.model_names import Pred, named_dumps
from ray_eval.benchmarks.options import FILE_OPTIONS
from ray_eval.driver.request import Request
from ray_eval.errors import InputError
from ray_eval.runs.settings import Settings, make_settings
from ray_eval.storage import text

URI = str | os.PathLike[str]


def make_request(
    benchmark: URI,
    truth: URI,
    pred: Pred,
    *,
    out: URI | None = None,
    replace: bool = False,
    videos: URI | None = None,
    subsets: URI | None = None,
    may_match_nothing: bool = False,
    **options: Any,
) -> Request:
    """Return the request, with its models found and named. `options` are those of `make_settings`."""
    chosen = _video_list(storage.absolute(videos)) if videos is not None else None
    settings = make_settings(benchmark, videos=chosen, **options)
    files = tuple(
        (one.name, storage.absolute(options[one.name])) for one in FILE_OPTIONS if options.get(one.name) is not None
    )
    subsets = None if subsets is None else storage.absolute(subsets)
    truth, dumps = storage.absolute(truth), named_dumps(pred, may_match_nothing)
    out = _default_folder(settings, [truth, *dumps.values()]) if out is None else storage.absolute(out)
    return Request(settings, truth, dumps, out, replace, chosen, subsets, files)


def _default_folder(settings: Settings, inputs: Iterable[str]) -> str:
    """Return a folder under runs/, but never one inside an input, where it could pass for a video."""
    out = storage.absolute(f"runs/{settings.folder_name()}")
    for uri in inputs:
        if not storage.is_remote(uri) and Path(os.path.realpath(out)).is_relative_to(os.path.realpath(uri)):
            raise InputError(f"the run's folder would lie inside the input {uri}. Choose one elsewhere with --out.")
    return out


def _video_list(uri: str) -> tuple[str, ...]:
    # A spreadsheet may quote a column of names, or follow it with empty ones.
    names = dict.fromkeys(line.rstrip(",; \t").strip('"').strip() for line in text.lines(storage.read(uri), uri))
    if not any(names):
        raise InputError(f"{uri} lists no name. Write one per line.")
    return tuple(filter(None, names))
