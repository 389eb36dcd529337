"""Taking models out of a run's folder. It needs neither the truth nor any dump, and leaves the others' files alone."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np

from ray_eval import storage
from ray_eval.runs import arrow, paths
from ray_eval.runs.folder import RunFolder
from ray_eval.runs.manifest import PENDING, not_ours, read_manifest
from ray_eval.runs.run import load, results
from ray_eval.storage import Fence, text


def models_in(out: str) -> set[str]:
    """Return the scored, failed and pending models of a run; none if the folder is not a run's."""
    manifest = read_manifest(out)
    return {*manifest.models, *(_published(out) or {}).get(PENDING, ())} if manifest else set()


def remove_models(out: str, names: Collection[str], fence: Fence, before_change: Callable[[], None]) -> None:
    """Leave the locked folder as if it had never had these models. One that was unfinished stays so."""
    manifest = read_manifest(out)
    if manifest is None:
        raise not_ours(storage.join(out, paths.MANIFEST))
    folder = RunFolder(out, fence, manifest, before_change)
    published, was_intact = _published(out), folder.published_results() is not None
    tracks = _tracks_without(out, names) if published else b""

    folder.drop(names)
    folder.withdraw_results()
    owned = tuple(prefix for name in names for prefix in _prefixes(name))
    fence.remove(storage.join(out, path) for path in folder.stamps if path.startswith(owned))
    if not published or not published["models"].keys() - set(names):
        return
    for key in published.keys() & {"models", "failed", PENDING}:
        published[key] = {name: value for name, value in published[key].items() if name not in names}
    if not published.get(PENDING):
        published.pop(PENDING, None)
    stamp = fence.write(storage.join(out, paths.TRACKS), tracks).stamp
    if was_intact:
        folder.manifest = replace(folder.manifest, tracks_stamp=stamp)
        folder.write_scores(published)
    else:  # the manifest does not vouch for these results, so the next run works them out again
        fence.write(storage.join(out, paths.SCORES), text.json_bytes(published))


def _published(out: str) -> dict[str, Any] | None:
    return results(load(out)) if storage.stat(storage.join(out, paths.SCORES)) else None


def _tracks_without(out: str, names: Collection[str]) -> bytes:
    tracks = arrow.read_parquet(storage.read(uri := storage.join(out, paths.TRACKS)), uri)
    kept = arrow.array(np.array([model not in names for model in tracks["model"].to_pylist()], bool))
    return arrow.parquet_bytes(tracks.filter(kept), ["model", "video", "track"])


def _prefixes(model: str) -> list[str]:
    """Return how the paths of a model's files begin."""
    frames = f"{paths.FRAMES}/{paths.model_folder(model)}/"
    reduced = f"{paths.REDUCED}/{paths.model_folder(model)}-"
    return [frames, f"{paths.PARKED}/{frames}", reduced, f"{paths.official_folder(model)}/"]
