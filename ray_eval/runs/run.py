"""A finished run, as Python sees it."""

import functools
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ray_eval import benchmarks, storage
from ray_eval.benchmarks import Benchmark
from ray_eval.errors import InputError
from ray_eval.runs import arrow, paths
from ray_eval.runs.manifest import SCORES_FORMAT, not_ours, read_manifest, read_versioned
from ray_eval.runs.track_rows import subsets_of
from ray_eval.scores.subsets import Subset, select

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
        uri = storage.join(self.uri, paths.TRACKS)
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
    scores = storage.join(uri, paths.SCORES)
    if storage.stat(scores) is None:
        if storage.stat(storage.join(uri, paths.MANIFEST)):
            raise InputError(f"{uri} is a run that has not finished. Run the same command again to resume it.")
        raise InputError(f"{uri} has no {paths.SCORES}. Give the folder that `ray-eval score` wrote.")
    results = read_versioned(scores, SCORES_FORMAT)
    if not {"benchmark", "split", "settings", "subsets", "models", "failed"} <= results.keys():
        raise not_ours(scores)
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
    """Yield a model's frame rows, shard by shard in the truth's order."""
    manifest = read_manifest(run.uri)
    if manifest is None or model not in manifest.models:
        raise InputError(f"{run.uri} has changed since it was opened, or lost its {paths.MANIFEST}. Score again.")
    folder = storage.join(run.uri, paths.FRAMES, paths.model_folder(model))
    names = {name.partition("-")[0]: name for name in sorted(storage.walk(folder))}
    uris = [storage.join(folder, names.get(key, f"{key}-*.parquet")) for key in manifest.models[model].shards]
    for uri, data in zip(uris, storage.read_each(uris), strict=True):
        if data is None or not paths.is_intact(uri, data):
            raise InputError(f"{uri} is absent or damaged. Run the command that scored {model} again to mend it.")
        yield arrow.read_parquet(data, uri)
