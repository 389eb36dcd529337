"""Where each thing lies in a run's folder."""

import re
import zlib
from urllib.parse import quote

from ray_eval.runs.digests import short_digest

MANIFEST, SCORES, TRACKS, REPORT = "run.json", "scores.json", "tracks.parquet", "report.html"
WORK, LOCK = "work", "work/lock"
FRAMES, OFFICIAL = "frames", "official"
LOGGED, TENSORBOARD = "logged.json", "tensorboard"  # what trackers were sent, and that tracker's own files
REDUCED = "work/reduced"  # each model's tracks and scores, so that one more model costs only its own work
PARKED = "work/parked"  # holds a frames/ for the finished shards of failed models, which readers must not see

_SHARD = re.compile(rf"(?:{PARKED}/)?{FRAMES}/([^/]+)/([0-9a-f]+)-[0-9a-f]{{8}}\.parquet")


def model_folder(model: str) -> str:
    """Return a plain name for a model. Parquet readers take `=` in a folder's name for a column, and skip a `_`."""
    return f"{re.sub('[^A-Za-z0-9]+', '-', model).strip('-')[:40] or 'model'}-{short_digest([model])}"


def shard_path(model: str, key: str, data: bytes) -> str:
    return f"{FRAMES}/{model_folder(model)}/{key}{_checked_ending(data)}"


def shard_at(path: str) -> tuple[str, str] | None:
    """Return the model's folder and the key, if the path is a shard's, parked or not."""
    match = _SHARD.fullmatch(path)
    return (match[1], match[2]) if match else None


def reduced_path(model: str, data: bytes) -> str:
    return f"{REDUCED}/{model_folder(model)}{_checked_ending(data)}"


def is_intact(path: str, data: bytes) -> bool:
    """Whether a shard or a reduced model still holds what was written."""
    return path.endswith(_checked_ending(data))


def _checked_ending(data: bytes) -> str:
    return f"-{zlib.crc32(data):08x}.parquet"


def official_folder(model: str) -> str:
    return f"{OFFICIAL}/{file_name(model)}"


def file_name(model: str) -> str:
    """Return a model's name as one part of a path: what a file system would act on is percent-encoded."""
    name = re.sub(r'[/\\:*?"<>|%]|^\.|[. ]$', lambda found: quote(found[0], safe="").replace(".", "%2E"), model)
    return name if len(name.encode()) <= 200 else f"{name[:40]}-{short_digest([model])}"
