"""A run's folder: what it may hold, whose it is, and the order in which it changes."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any
from urllib.parse import quote

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.pipeline.engines.sharing import MARKER
from ray_eval.pipeline.folder import shard_files
from ray_eval.pipeline.request import Settings, short_digest
from ray_eval.storage import Guard, text
from ray_eval.version import __version__

FORMAT = 1
MANIFEST, SCORES, TRACKS, REPORT = "run.json", "scores.json", "tracks.parquet", "report.html"
_PARKED = "work/parked"  # finished shards of failed models, which frames/ must not show
_WRITER = "ray-eval"
# What a killed run may leave before its run.json exists, and what file managers leave anywhere.
_HARMLESS = re.compile(r"work/lock|\.[0-9a-f]{16}\.tmp|\.DS_Store|Thumbs\.db|\.gitkeep|\.gitignore")


@dataclass(frozen=True)
class ModelRecord:
    """All that is needed to score a model again once its dump is gone."""

    uri: str
    root: str
    shards: list[str] = field(default_factory=list)  # keys, in the plan's order
    timings: dict[str, list[float]] | None = None
    warnings: list[str] = field(default_factory=list)
    failed: str | None = None


@dataclass(frozen=True)
class Manifest:
    """run.json. Until the truth has been listed, it has no digests and no models."""

    settings: Settings
    truth: str
    split: str | None = None  # as found: None if no list said which videos it has
    truth_layout: str = ""
    truth_files: str = ""
    models: dict[str, ModelRecord] = field(default_factory=dict)

    @property
    def sound(self) -> list[str]:
        """The models that have scores or are on their way to them. A folder without any is bound to nothing."""
        return [name for name, record in self.models.items() if record.failed is None]

    def failing(self, causes: dict[str, str]) -> "Manifest":
        failed = {name: replace(self.models[name], failed=cause) for name, cause in causes.items()}
        return replace(self, models=self.models | failed)


def read_manifest(out: str) -> Manifest | None:
    uri = storage.join(out, MANIFEST)
    if storage.stat(uri) is None:
        return None
    found = read_versioned(uri)
    try:
        if found["written_by"].split()[0] != _WRITER:
            raise KeyError
        models = {name: ModelRecord(**record) for name, record in found["models"].items()}
        listed = (found[key] for key in ("truth", "split", "truth_layout", "truth_files"))
        return Manifest(Settings(**found["settings"]), *listed, models)  # type: ignore[call-arg]
    except (KeyError, TypeError, AttributeError, IndexError):
        raise not_ours(uri) from None


def read_versioned(uri: str) -> dict[str, Any]:
    found = text.json_value(storage.read(uri), uri)
    if not isinstance(found, dict) or type(found.get("format")) is not int:
        raise not_ours(uri)
    if found["format"] > FORMAT:
        raise InputError(f"{uri} has format {found['format']}, from a newer ray-eval than {__version__}. Upgrade.")
    return found


def not_ours(uri: str) -> InputError:
    return InputError(f"{uri} was not written by ray-eval, so this folder is not a run. Choose another folder.")


def write_manifest(out: str, manifest: Manifest) -> None:
    contents = {"format": FORMAT, "written_by": f"{_WRITER} {__version__}", **asdict(manifest)}
    storage.write(storage.join(out, MANIFEST), text.json_bytes(contents))


def require_run_or_empty(out: str) -> Manifest | None:
    if storage.stat(out) is not None:
        raise InputError(f"{out} is a file, not a run's folder. Choose another --out.")
    manifest = read_manifest(out)
    if manifest is None and (others := [path for path in storage.walk(out) if not _HARMLESS.fullmatch(path)]):
        if manifest := read_manifest(out):  # another run has just begun here, and its lock will say so
            return manifest
        raise InputError(f"{out} is not a run, but holds other files such as {min(others)}. Choose another --out.")
    return manifest


@contextmanager
def claim(out: str, settings: Settings, truth: str) -> Iterator[tuple[Manifest, Guard]]:
    """Locks the folder and gives its manifest. A new folder that bad input leaves without counts is removed again."""
    require_run_or_empty(out)
    with storage.hold(out) as guard:
        manifest = read_manifest(out)
        if manifest is None:
            write_manifest(out, Manifest(settings, truth))
        work = storage.join(out, "work")  # where a killed driver leaves its marker
        storage.remove(storage.join(work, path) for path in storage.walk(work) if path.startswith(MARKER))
        try:
            yield manifest or Manifest(settings, truth), guard
        except InputError:
            paths = storage.walk(out)
            if manifest is None and not any(path.endswith(".parquet") for path in paths):
                ours = [path for path in paths if path.startswith("work/") and path != "work/lock"]
                storage.remove(storage.join(out, path) for path in (*ours, MANIFEST))
            raise


def begin(out: str, manifest: Manifest) -> dict[str, str]:
    """Marks the run as unfinished and records its plan. Returns the shard files that are there, by stem."""
    storage.remove([storage.join(out, SCORES)])
    storage.remove(storage.join(out, name) for name in (REPORT, TRACKS))
    write_manifest(out, manifest)
    wanted = {shard_files.stem(name, key) for name in manifest.sound for key in manifest.models[name].shards}
    for stem, path in shard_files.by_stem(storage.walk(storage.join(out, _PARKED))).items():
        if stem in wanted:
            _move(storage.join(out, _PARKED, path), storage.join(out, path))
    return finished_shards(out)


def finished_shards(out: str) -> dict[str, str]:
    return shard_files.by_stem(f"frames/{path}" for path in storage.walk(storage.join(out, "frames")))


def tidy(out: str, results: Collection[str], unfinished: Collection[str]) -> None:
    """Leaves only `results` in frames/ and official/. Shards whose stems are `unfinished` are kept aside."""
    paths = storage.walk(out)
    shards = shard_files.by_stem(path.removeprefix(f"{_PARKED}/") for path in paths)
    parked = {path for stem, path in shards.items() if stem in unfinished}
    for path in parked & paths.keys():
        _move(storage.join(out, path), storage.join(out, _PARKED, path))
    stale = [path for path in paths if path.startswith(("frames/", "official/", f"{_PARKED}/")) and path not in results]
    stale += [path for path in paths if re.fullmatch(r"(work/converted/)?\.[0-9a-f]{16}\.tmp", path)]
    storage.remove(storage.join(out, path) for path in stale if path.removeprefix(f"{_PARKED}/") not in parked)


def official_folder(model: str) -> str:
    return f"official/{file_name(model)}"


def file_name(model: str) -> str:
    """A model's name as one part of a path: what a file system would act on is percent-encoded."""
    name = re.sub(r'[/\\:*?"<>|%]|^\.|[. ]$', lambda found: quote(found[0], safe="").replace(".", "%2E"), model)
    return name if len(name.encode()) <= 200 else f"{name[:40]}-{short_digest([model])}"


def _move(source: str, target: str) -> None:
    storage.write(target, storage.read(source))
    storage.remove([source])
