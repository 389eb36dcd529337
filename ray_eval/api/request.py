"""From the options that a user gives to a request that the driver can act on."""

import os
from collections.abc import Iterable
from pathlib import Path

from ray_eval import storage
from ray_eval.api.model_names import Pred, named_dumps
from ray_eval.driver.request import Request
from ray_eval.errors import InputError
from ray_eval.runs.settings import Settings, make_settings, require_option
from ray_eval.storage import text

URI = str | os.PathLike[str]


def make_request(
    benchmark: str,
    truth: URI,
    pred: Pred,
    *,
    out: URI | None = None,
    replace: bool = False,
    split: str | None = None,
    videos: URI | None = None,
    subsets: URI | None = None,
    missing: str = "error",
    threshold: float | None = None,
    resize: bool = False,
    all_frames: bool = False,
    vocabulary: URI | None = None,
) -> Request:
    """Checks the options, reads the list of videos, and finds and names the models."""
    chosen = _video_list(storage.absolute(videos)) if videos is not None else None
    settings = make_settings(benchmark, split, missing, threshold, resize, all_frames, chosen)
    require_option(settings.protocol, "vocabulary", vocabulary is not None)
    subsets, vocabulary = (None if uri is None else storage.absolute(uri) for uri in (subsets, vocabulary))
    truth, dumps = storage.absolute(truth), named_dumps(pred)
    out = _default_folder(settings, [truth, *dumps.values()]) if out is None else storage.absolute(out)
    return Request(settings, truth, dumps, out, replace, chosen, subsets, vocabulary)


def _default_folder(settings: Settings, inputs: Iterable[str]) -> str:
    """Never inside an input, where it could pass for a video."""
    out = storage.absolute(f"runs/{settings.folder_name()}")
    for uri in inputs:
        if not storage.is_remote(uri) and Path(os.path.realpath(out)).is_relative_to(os.path.realpath(uri)):
            raise InputError(f"the run's folder would lie inside the input {uri}. Choose one elsewhere with --out.")
    return out


def _video_list(uri: str) -> tuple[str, ...]:
    # A spreadsheet may quote a column of names, or follow it with empty ones.
    names = dict.fromkeys(line.rstrip(",; \t").strip('"').strip() for line in text.lines(storage.read(uri), uri))
    if not any(names):
        raise InputError(f"{uri} lists no video. Write one name per line.")
    return tuple(filter(None, names))
