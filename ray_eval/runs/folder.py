"""A run's folder in the hands of its driver: whose it is, what it holds, and the order in which it changes."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from ray_eval import storage
from ray_eval.errors import InputError, RayEvalError
from ray_eval.runs import paths
from ray_eval.runs.digests import key_of
from ray_eval.runs.manifest import PENDING, Manifest, ModelRecord, Stamps, read_manifest
from ray_eval.runs.settings import Settings
from ray_eval.storage import Fence, text

_TEMPORARY = r"\.[0-9a-f]{16}\.tmp"
# What a killed run may leave before its run.json exists, and what file managers leave anywhere.
_HARMLESS = re.compile(rf"{paths.LOCK}(\.[0-9a-f]{{16}})?|{_TEMPORARY}|\.DS_Store|Thumbs\.db|\.gitkeep|\.gitignore")
_LEFTOVER = re.compile(rf"(work/(json-[0-9a-f]+/)?converted/)?{_TEMPORARY}|work/shared-[0-9a-f]+")
_MODELS_FILES = tuple(f"{folder}/" for folder in (paths.FRAMES, paths.OFFICIAL, paths.REDUCED, paths.PARKED))
_SEEN_FILES = f"{paths.FRAMES}/", f"{paths.OFFICIAL}/"  # of models, by readers

StoredShard = tuple[str, int]  # a file's path and stamp


class RunFolder:
    """`found` and `stamps` tell how the folder was when it was claimed. `manifest` is what the driver makes of it.

    Nothing that readers see may change before `withdraw_results`.
    """

    def __init__(self, uri: str, fence: Fence, found: Manifest, before_change: Callable[[], None]) -> None:
        self.uri, self.fence, self.found, self.manifest = uri, fence, found, found
        self.stamps = {path: stat.stamp for path, stat in storage.walk(uri).items()}
        self.is_withdrawn, self._saved = False, found
        self._before_change = before_change
        self._withdrawn: dict[str, bytes] = {}  # a plug-in's results by path, in case its code fails
        self._shards: dict[str, dict[str, StoredShard]] = defaultdict(dict)
        for path in sorted(self.stamps, reverse=True):  # a file under frames/ wins over a parked one
            if shard := paths.shard_at(path):
                self._shards[shard[0]][shard[1]] = path, self.stamps[path]

    def shards_of(self, model: str) -> dict[str, StoredShard]:
        """Return the model's finished shards, parked or not, by key."""
        return self._shards.get(paths.model_folder(model), {})

    def stored_shards(self, model: str, keys: Sequence[str]) -> list[StoredShard]:
        """Return the model's shards with these keys: all of them, or none if any is absent."""
        finished = self.shards_of(model)
        return [finished[key] for key in keys] if finished.keys() >= set(keys) else []

    def holds(self, files: Stamps) -> bool:
        """Whether these files are there, and untouched."""
        return bool(files) and files.items() <= self.stamps.items()

    def published_results(self) -> dict[str, Any] | None:
        """Return what scores.json holds, if it is there and the whole folder is as it was published."""
        published = {paths.TRACKS: self.found.tracks_stamp}
        for record in self.found.models.values():
            published |= record.files
        if self.is_withdrawn or paths.SCORES not in self.stamps or not self.holds(published):
            return None
        if any(path.startswith(_SEEN_FILES) for path in self.stamps.keys() - published):
            return None
        data = storage.read(uri := storage.join(self.uri, paths.SCORES))
        return text.json_value(data, uri) if key_of(data) == self.found.scores_digest else None

    def record(self, model: str, record: ModelRecord) -> None:
        self.manifest = replace(self.manifest, models=self.manifest.models | {model: record})

    def drop(self, models: Collection[str]) -> None:
        kept = {name: record for name, record in self.manifest.models.items() if name not in models}
        self.manifest = replace(self.manifest, models=kept)

    def publish_pending(self, results: dict[str, Any], pending: Mapping[str, str]) -> dict[str, Any]:
        """Return the published results, which now name these models as pending. Nothing is withdrawn for it."""
        if results.get(PENDING, {}) == pending:
            return results
        results = {key: value for key, value in results.items() if key != PENDING}
        if pending:
            results[PENDING] = dict(pending)
        self.manifest = read_manifest(self.uri) or self.manifest  # as the publishing task left it
        self.write_scores(results)
        return results

    def write_scores(self, results: dict[str, Any]) -> None:
        """Write the manifest and then scores.json, which marks the run as finished."""
        data = text.json_bytes(results)
        self.manifest = replace(self.manifest, scores_digest=key_of(data))
        self.save_manifest()
        self.fence.write(storage.join(self.uri, paths.SCORES), data)

    def save_manifest(self) -> None:
        self.fence.write(storage.join(self.uri, paths.MANIFEST), self.manifest.to_bytes())
        self._saved = self.manifest

    def save_progress(self) -> None:
        """Record the models that have ended since the manifest was last saved, if the folder is still ours."""
        if self.is_withdrawn and self._saved is not self.manifest:
            with suppress(RayEvalError):
                self.save_manifest()

    def leave_manifest_to_task(self) -> None:
        """From now on an interrupted driver saves nothing, as it might undo what the publishing task has written."""
        self._saved = self.manifest

    def withdraw_results(self) -> None:
        """Mark the run as unfinished, once."""
        if self.is_withdrawn:
            return
        self._before_change()
        if self.manifest.settings.plugin:
            official = [path for path in self.stamps if path.startswith(f"{paths.OFFICIAL}/")]
            results = [path for path in (*official, paths.TRACKS, paths.REPORT, paths.SCORES) if path in self.stamps]
            self._withdrawn = {path: storage.read(storage.join(self.uri, path)) for path in results}
        for name in (paths.SCORES, paths.REPORT, paths.TRACKS):
            self.fence.remove([storage.join(self.uri, name)])
        self.is_withdrawn = True
        self.save_manifest()

    def restore_results(self) -> None:
        """Put a plug-in's run back as it was found, which is possible until it is tidied. New shards are parked."""
        if not self.is_withdrawn:
            return
        added = [path for path in storage.walk(self.uri).keys() - self.stamps.keys() if path.startswith(_SEEN_FILES)]
        for path in filter(paths.shard_at, added):
            _copy_to_parked(self.uri, path, self.fence)
        self.fence.remove([storage.join(self.uri, path) for path in added])
        self.manifest = self.found
        self.save_manifest()
        for path, data in self._withdrawn.items():  # scores.json is last, as it marks the run as finished
            self.fence.write(storage.join(self.uri, path), data)
        self.is_withdrawn = False


@contextmanager
def claim(out: str, settings: Settings, truth: str, before_change: Callable[[], None]) -> Iterator[RunFolder]:
    """Lock the folder. A new one that bad input leaves without any counts is removed again."""
    _require_run_or_empty(out)
    with storage.hold(out, paths.LOCK) as fence:
        manifest = read_manifest(out)
        folder = RunFolder(out, fence, manifest or Manifest(settings, truth), before_change)
        if manifest is None:
            folder.save_manifest()
        try:
            yield folder
        except InputError:
            fence.check()  # or the fault may be another run's doing
            if manifest is None and not any(map(paths.shard_at, left := storage.walk(out))):
                ours = [path for path in left if path.startswith(f"{paths.WORK}/") and path != paths.LOCK]
                fence.remove(storage.join(out, path) for path in (*ours, paths.MANIFEST))
            raise
        except (asyncio.CancelledError, KeyboardInterrupt, SystemExit):
            folder.save_progress()
            raise
        fence.check()  # or the results that the driver has in hand may no longer be the folder's


def _require_run_or_empty(out: str) -> None:
    if storage.stat(out) is not None:
        raise InputError(f"{out} is a file, not a run's folder. Choose another --out.")
    if read_manifest(out) is None:
        others = [path for path in storage.walk(out) if not _HARMLESS.fullmatch(path)]
        if others and read_manifest(out) is None:  # or another run has just begun here, and its lock will say so
            raise InputError(f"{out} is not a run, but holds other files such as {min(others)}. Choose another --out.")


def tidy(out: str, manifest: Manifest, fence: Fence) -> None:
    """Leave only the files of the scored models. The shards of failed ones are parked, for when they are mended."""
    wanted = {path for name in manifest.standing for path in manifest.models[name].files}
    failed = set(map(paths.model_folder, manifest.failed))
    stale = []
    for path in storage.walk(out).keys() - wanted:
        shard = paths.shard_at(path)
        if shard and shard[0] in failed:
            if path.startswith(paths.PARKED):
                continue
            _copy_to_parked(out, path, fence)
        if path.startswith(_MODELS_FILES) or _LEFTOVER.fullmatch(path):
            stale.append(storage.join(out, path))
    fence.remove(stale)


def _copy_to_parked(out: str, shard: str, fence: Fence) -> None:
    fence.write(storage.join(out, paths.PARKED, shard), storage.read(storage.join(out, shard)))
