"""The publishing task: it joins the reduced models into the files that readers open, scores.json last."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ray_eval import storage
from ray_eval.errors import RayEvalError
from ray_eval.runs import arrow, paths
from ray_eval.runs.digests import key_of
from ray_eval.runs.folder import tidy
from ray_eval.runs.manifest import SCORES_FORMAT, Manifest
from ray_eval.storage import Fence, text

if TYPE_CHECKING:
    import pyarrow as pa


def publish(out: str, manifest: Manifest, subsets: Sequence[str], fence: Fence) -> dict[str, Any]:
    """Return what scores.json now holds. At least one model stands, and all that stand are reduced."""
    models, tables = {}, []
    uris = [storage.join(out, manifest.models[name].reduced_file) for name in manifest.standing]
    for name, uri, data in zip(manifest.standing, uris, storage.read_each(uris), strict=True):
        if data is None or not paths.is_intact(uri, data):
            fence.check(afresh=True)  # most likely another run has taken the folder
            raise RayEvalError(f"{uri} vanished or changed during the run. Run the same command again to mend it.")
        table, results = arrow.read_intact(data)
        tables.append(table)
        models[name] = json.loads(results)
    settings = manifest.settings.to_json()
    del settings["benchmark"], settings["split"]
    published = {
        "format": SCORES_FORMAT,
        "benchmark": manifest.settings.benchmark_name,
        "split": manifest.split,
        "settings": settings,
        "subsets": list(subsets),
        "models": models,
        "failed": manifest.failed,
    }
    if manifest.settings.plugin:
        published["plugin"] = manifest.settings.plugin.description()
    scores, tracks = text.json_bytes(published), arrow.parquet_bytes(_joined(tables), ["model", "video", "track"])

    tracks_stamp = fence.write(storage.join(out, paths.TRACKS), tracks).stamp
    tidy(out, manifest, fence)
    manifest = replace(manifest, scores_digest=key_of(scores), tracks_stamp=tracks_stamp)
    fence.write(storage.join(out, paths.MANIFEST), manifest.to_bytes())
    fence.write(storage.join(out, paths.SCORES), scores)
    return published


def _joined(tables: Sequence["pa.Table"]) -> "pa.Table":
    """Return the models' tracks as one table. It has `targets` only if every track of every model has a number."""
    import pyarrow as pa

    # A model that left out videos may have left out all that lack one.
    if not all("targets" in table.column_names for table in tables):
        tables = [table.select([name for name in table.column_names if name != "targets"]) for table in tables]
    return pa.concat_tables(tables)
