"""run.json: what a run's results were made from, and which files hold them."""

from dataclasses import dataclass, field
from typing import Any

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.runs import paths
from ray_eval.runs.settings import Settings
from ray_eval.storage import Sighting, text
from ray_eval.version import __version__

# The folder's format stands in run.json. scores.json has its own, which changes only if its readers must know.
FORMAT, SCORES_FORMAT = 2, 1
_WRITER = "ray-eval"
TRACKLESS = "videos_without_tracks"  # a key of a model in scores.json
CAVEAT = "caveat"  # of a model in scores.json, where the truth gives cause for one
PENDING = "pending"  # the last key of scores.json, where there are any

Stamps = dict[str, int]  # of files as they were when written or checked, by path in the run's folder


@dataclass(frozen=True)
class ModelRecord:
    """All that is needed to score a model again once its dump is gone. Without shards or a cause, it is unfinished."""

    uri: str
    root: str  # where in the dump its videos were found
    shards: list[str] = field(default_factory=list)  # keys, in the truth's order
    attributes: Any = None  # what the dump says beside its masks
    warnings: list[str] = field(default_factory=list)
    failed: str | None = None
    # Format 1 has none of the following, nor of the manifest's fields after `models`. Its work is checked again.
    sightings: list[Sighting] = field(default_factory=list)  # of the dump
    reduced_from: str = ""  # a digest of all that went into its reduced tracks and its official files
    files: Stamps = field(default_factory=dict)

    @property
    def reduced_file(self) -> str:
        return next(path for path in self.files if path.startswith(paths.REDUCED))


@dataclass(frozen=True)
class Manifest:
    """Until the truth has been surveyed, it has no digests and no models."""

    settings: Settings
    truth: str
    split: str | None = None  # as found: None if no list said which videos it has
    truth_layout: str = ""  # a digest of its videos, tracks and frames
    truth_files: str = ""  # of those, and of its files' sizes and times
    models: dict[str, ModelRecord] = field(default_factory=dict)
    truth_objects: str = ""  # a digest of which objects count, and which of them each expression means
    code: str = ""  # a digest of the ray-eval that took the sightings
    lists: list[str | None] = field(default_factory=list)  # the URIs of the files that say which subsets there are
    sightings: list[Sighting] = field(default_factory=list)  # of the truth and of those lists
    warnings: list[str] = field(default_factory=list)  # about the same
    scores_digest: str = ""  # of the scores.json that agrees with all this
    tracks_stamp: int = 0
    format: int = FORMAT

    @property
    def standing(self) -> list[str]:
        """The models that have scores or are on their way to them. A folder without any is bound to nothing."""
        return [name for name, record in self.models.items() if record.failed is None]

    @property
    def failed(self) -> dict[str, str]:
        return {name: record.failed for name, record in self.models.items() if record.failed is not None}

    def to_bytes(self) -> bytes:
        fields = vars(self) | {
            "settings": self.settings.to_json(),
            "models": {name: vars(record) for name, record in self.models.items()},
        }
        return text.json_bytes({"format": self.format, "written_by": f"{_WRITER} {__version__}", **fields})


def read_manifest(out: str) -> Manifest | None:
    uri = storage.join(out, paths.MANIFEST)
    if storage.stat(uri) is None:
        return None
    found = read_versioned(uri, FORMAT)
    try:
        if found.pop("written_by").split()[0] != _WRITER:
            raise KeyError
        for record in found["models"].values():
            record.setdefault("attributes", record.pop("timings", None))  # the only ones of format 1
        models = {name: ModelRecord(**_with_sightings(record)) for name, record in found["models"].items()}
        found |= {"settings": Settings.from_json(found["settings"]), "models": models}
        return Manifest(**_with_sightings(found))
    except (KeyError, TypeError, AttributeError, IndexError):
        raise not_ours(uri) from None


def _with_sightings(fields: dict[str, Any]) -> dict[str, Any]:
    return {**fields, "sightings": [Sighting(*one) for one in fields.get("sightings", ())]}


def read_versioned(uri: str, newest: int) -> dict[str, Any]:
    """Return the contents of one of our JSON files, unless its format is past the `newest` known."""
    found = text.json_value(storage.read(uri), uri)
    if not isinstance(found, dict) or type(found.get("format")) is not int:
        raise not_ours(uri)
    if found["format"] > newest:
        raise InputError(f"{uri} has format {found['format']}, from a newer ray-eval than {__version__}. Upgrade.")
    return found


def not_ours(uri: str) -> InputError:
    return InputError(f"{uri} was not written by ray-eval, so this folder is not a run. Choose another folder.")
