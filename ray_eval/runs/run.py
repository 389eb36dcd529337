"""A finished run, as Python sees it."""

import functools
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ray_eval import storage
from ray_eval.benchmarks.registry import BENCHMARKS
from ray_eval.errors import InputError
from ray_eval.plugins.assembly import assemble
from ray_eval.plugins.plugin import described
from ray_eval.problems import samples
from ray_eval.protocol.benchmark import Benchmark
from ray_eval.protocol.metrics import Lack, Metrics, ModelTracks
from ray_eval.runs import arrow, paths, shard_files
from ray_eval.runs.manifest import (
    CAVEAT,
    PENDING,
    SCORES_FORMAT,
    TRACKLESS,
    Manifest,
    not_ours,
    read_manifest,
    read_versioned,
)
from ray_eval.runs.running import refuse_if_running
from ray_eval.scores.frames import select
from ray_eval.scores.subsets import Subset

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

    @property
    def pending(self) -> dict[str, str]:
        """The reason, for each model that was not ready. One that was scored before keeps those scores meanwhile."""
        return self._results.get(PENDING, {})

    @functools.cached_property
    def tracks(self) -> "pa.Table":
        """One row per model and track."""
        if not self.scores:
            return arrow.table({})
        uri = storage.join(self.uri, paths.TRACKS)
        return arrow.read_parquet(storage.read(uri), uri)

    @functools.cached_property
    def frames(self) -> "pa.Table":
        """One row per model, track and scored frame."""
        import pyarrow as pa

        if not self.scores:
            return arrow.table({})
        return pa.concat_tables(table for model in self.scores for table in frame_tables(self, model))

    def _by_model(self, key: str) -> dict[str, Any]:
        return {name: model[key] for name, model in self._results["models"].items()}


def load(uri: str | os.PathLike[str]) -> Run:
    """Opens a finished run's folder, on disk or in a bucket."""
    uri = storage.absolute(uri)
    scores = storage.join(uri, paths.SCORES)
    if storage.stat(scores) is None:
        refuse_if_running(uri)
        if storage.stat(storage.join(uri, paths.MANIFEST)):
            raise InputError(f"{uri} is a run that has not finished. Run the same command again to resume it.")
        raise InputError(f"{uri} has no {paths.SCORES}. Give the folder that `ray-eval score` wrote.")
    results = read_versioned(scores, SCORES_FORMAT)
    if not {"benchmark", "split", "settings", "subsets", "models", "failed"} <= results.keys():
        raise not_ours(scores)
    return Run(uri, results)


# What follows is for the rest of the package, and is not part of the public interface.


def results(run: Run) -> dict[str, Any]:
    """Return all of scores.json."""
    return run._results


def status_of(run: Run, model: str) -> str:
    """Return `ok`; or `partial` if videos were skipped, and `incomplete` if missing frames were scored as failures."""
    coverage = results(run)["models"][model]["coverage"]
    return "partial" if coverage["partial"] else "incomplete" if coverage["missing_frames"] else "ok"


def benchmark_of(run: Run) -> Benchmark:
    """Return the run's benchmark. A plug-in's is put together from its description, without its code."""
    if description := results(run).get("plugin"):
        return assemble(described(description), run.benchmark)
    if run.benchmark not in BENCHMARKS:
        raise InputError(f"{run.uri} is a run of {run.benchmark}, which this ray-eval does not know. Upgrade.")
    return BENCHMARKS[run.benchmark]


def unofficial_note(run: Run) -> str:
    """Return the words that mark scores of a changed protocol; empty for others."""
    settings = results(run)["settings"]
    changes = [f"{name} {settings[name]}" for name in ("tolerance", "void") if settings.get(name)]
    return f"{' and '.join(changes)}: not the official protocol" if changes else ""


def caveats_of(run: Run) -> list[str]:
    """Return what a reader must know before setting the run's scores beside published ones."""
    of_truth = (model.get(CAVEAT) for model in results(run)["models"].values())
    return [caveat for caveat in dict.fromkeys([benchmark_of(run).metrics.caveat, *of_truth]) if caveat]


def lack_of(metrics: Metrics, run: Run, model: str) -> Lack | None:
    """Return what the model's dump came without, if anything."""
    lack = metrics.lack
    return lack if lack and lack.applies_to(results(run)["models"][model]["scores"]) else None


def lack_notes(lacks: Mapping[str, Lack | None]) -> list[str]:
    """Return a line that names the models which came without something, and says what follows from that."""
    names = [name for name, lack in lacks.items() if lack]
    verb = "has" if len(names) == 1 else "have"
    return [f"{samples(names)} {verb} {lack.mark}. {lack.consequence}" for lack in {*lacks.values()} if lack]


def protocol_note(run: Run, model: str) -> str:
    """Return the words that say which protocol a model follows; empty where the benchmark has only one."""
    two_sizes = benchmark_of(run).measure.two_sizes
    return two_sizes.note(results(run)["models"][model]["protocol"]["size"]) if two_sizes else ""


def protocol_notes(run: Run) -> list[str]:
    """Return those words for all models, with their names where they differ."""
    models = defaultdict(list)
    for model in run.scores:
        models[protocol_note(run, model)].append(model)
    if len(models) <= 1:
        return [note for note in models if note]
    return [f"{', '.join(names)}: {note}" for note, names in models.items()] + ["the two protocols cannot be compared"]


def subsets_by_model(run: Run) -> dict[str, list[Subset]]:
    """Return each model's subsets, from which any of its scores can be recomputed or resampled."""
    tracks, metrics, subsets = arrow.columns(run.tracks), benchmark_of(run).metrics, {}
    for model, stored in results(run)["models"].items():
        details: dict[str, Any] = {}
        for _, data in _shard_files(run, model) if metrics.subsets.needs_details else ():
            details |= shard_files.decode(data)[2].details
        own = ModelTracks(select(tracks, tracks["model"] == model), details, stored.get(TRACKLESS, {}))
        subsets[model] = metrics.subsets_of(own, results(run)["subsets"])
    return subsets


def frame_tables(run: Run, model: str) -> Iterator["pa.Table"]:
    """Yield a model's frame rows, shard by shard in the truth's order."""
    return (arrow.read_parquet(data, uri) for uri, data in _shard_files(run, model))


def _shard_files(run: Run, model: str) -> Iterator[tuple[str, bytes]]:
    return intact_shards(shard_uris(run, model, manifest_with(run, [model]).models[model].shards), model)


def manifest_with(run: Run, models: Collection[str]) -> Manifest:
    """Return the folder's manifest as it is now. Raises InputError unless that still has these models."""
    manifest = read_manifest(run.uri)
    if manifest is None or not manifest.models.keys() >= set(models):
        raise InputError(f"{run.uri} has changed since it was opened, or lost its {paths.MANIFEST}. Score again.")
    return manifest


def shard_uris(run: Run, model: str, keys: Sequence[str]) -> list[str]:
    """Return where the model's shards with these keys lie."""
    folder = storage.join(run.uri, paths.FRAMES, paths.model_folder(model))
    names = {name.partition("-")[0]: name for name in sorted(storage.walk(folder))}
    return [storage.join(folder, names.get(key, f"{key}-*.parquet")) for key in keys]


def intact_shards(uris: Sequence[str], model: str) -> Iterator[tuple[str, bytes]]:
    """Yield the URI and the contents of each of these shards of the model."""
    for uri, data in zip(uris, storage.read_each(uris), strict=True):
        if data is None or not paths.is_intact(uri, data):
            raise InputError(f"{uri} is absent or damaged. Run the command that scored {model} again to mend it.")
        yield uri, data
