"""A finished run, as Python sees it."""

import functools
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ray_eval import benchmarks, storage
from ray_eval.benchmarks import Benchmark
from ray_eval.errors import InputError
from ray_eval.pipeline.aggregation.reduction import subsets_of
from ray_eval.pipeline.folder import arrow, run_folder, shard_files
from ray_eval.pipeline.planning.survey import chunks
from ray_eval.scores.subsets import Subset, select
from ray_eval.storage.objects import for_each

if TYPE_CHECKING:
    import pyarrow as pa


class Run:
    """Scores by model, with the tables behind them. `ray_eval.score` and `ray_eval.load` make one.

    The tables are read from the run's folder at first use.
    """

    def __init__(self, uri: str, results: dict[str, Any]) -> None:
        self.uri = uri
        self._results = results

    def __repr__(self) -> str:
        return f"<Run of {self.benchmark} at {self.uri}: {', '.join(self.scores)}>"

    @property
    def benchmark(self) -> str:
        return self._results["benchmark"]

    @property
    def split(self) -> str | None:
        return self._results["split"]

    @property
    def scores(self) -> dict[str, dict[str, dict[str, float | None]]]:
        """By model, subset and score, as fractions. None where a score is undefined."""
        return self._by_model("scores")

    @property
    def intervals(self) -> dict[str, dict[str, dict[str, list[float] | None]]]:
        """The 95% interval of each subset's headline score, by model, subset and score."""
        return self._by_model("intervals")

    @property
    def signatures(self) -> dict[str, str]:
        return self._by_model("signature")

    @property
    def coverage(self) -> dict[str, dict[str, Any]]:
        return self._by_model("coverage")

    @property
    def failed(self) -> dict[str, str]:
        """The cause, for each model that has no scores."""
        return self._results["failed"]

    @functools.cached_property
    def tracks(self) -> "pa.Table":
        """One row per model and track."""
        uri = storage.join(self.uri, run_folder.TRACKS)
        return arrow.read_parquet(storage.read(uri), uri)

    @functools.cached_property
    def frames(self) -> "pa.Table":
        """One row per model, track and scored frame."""
        import pyarrow as pa

        return pa.concat_tables(table for model in self.scores for table in frame_tables(self, model))

    def _by_model(self, key: str) -> dict[str, Any]:
        return {name: model[key] for name, model in self._results["models"].items()}


def load(uri: str | os.PathLike[str]) -> Run:
    """Opens a finished run's folder, on disk or on S3."""
    uri = storage.absolute(uri)
    scores = storage.join(uri, run_folder.SCORES)
    if storage.stat(scores) is None:
        if storage.stat(storage.join(uri, run_folder.MANIFEST)):
            raise InputError(f"{uri} is a run that has not finished. Run the same command again to resume it.")
        raise InputError(f"{uri} has no {run_folder.SCORES}. Give the folder that `ray-eval score` wrote.")
    results = run_folder.read_versioned(scores)
    if not {"benchmark", "split", "settings", "subsets", "models", "failed"} <= results.keys():
        raise run_folder.not_ours(scores)
    return Run(uri, results)


# What follows is for the rest of the package, and is not part of the public interface.


def results(run: Run) -> dict[str, Any]:
    """All of scores.json."""
    return run._results


def protocol_of(run: Run) -> Benchmark:
    return benchmarks.find(run.benchmark)


def subsets_by_model(run: Run) -> dict[str, list[Subset]]:
    """Each model's subsets, from which any of its scores can be recomputed or resampled."""
    tracks, protocol, names = arrow.columns(run.tracks), protocol_of(run), results(run)["subsets"]
    return {model: subsets_of(select(tracks, tracks["model"] == model), protocol, names) for model in run.scores}


def frame_tables(run: Run, model: str) -> Iterator["pa.Table"]:
    """A model's frame rows, shard by shard in the plan's order."""
    manifest = run_folder.read_manifest(run.uri)
    if manifest is None or model not in manifest.models:
        raise InputError(f"{run.uri} has changed since it was opened, or lost its {run_folder.MANIFEST}. Score again.")
    stems = [shard_files.stem(model, key) for key in manifest.models[model].shards]
    folder = stems[0].rpartition("/")[0]
    present = shard_files.by_stem(f"{folder}/{path}" for path in storage.walk(storage.join(run.uri, folder)))
    for some in chunks(stems, 32):
        uris = [storage.join(run.uri, present.get(stem, f"{stem}-*.parquet")) for stem in some]
        for uri, data in zip(uris, for_each(storage.read, uris), strict=True):
            if not shard_files.is_intact(uri, data):
                raise InputError(f"{uri} is damaged. Run the command that scored {model} again to mend it.")
            yield arrow.read_parquet(data, uri)
