"""How much of a job is left, as far as its folder and a short look at its truths tell. No dump is opened."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from ray_eval import storage
from ray_eval.api.jobs.job_file import Job
from ray_eval.api.status.truth_sizes import TruthSize, truth_sizes
from ray_eval.driver.changes import other_settings
from ray_eval.driver.request import Request
from ray_eval.errors import InputError
from ray_eval.runs import paths
from ray_eval.runs.manifest import Manifest, ModelRecord, read_manifest
from ray_eval.runs.status_record import OF_JOB, RunRecord, StatusRecord, read_record


@dataclass(frozen=True)
class WorkLeft:
    """`masks` needs the size of the run's truth, and the times need a job that has counted masks before."""

    run: str
    models: int
    models_left: int
    masks: int | None = None
    cpu_seconds: float | None = None
    seconds: float | None = None  # with as many workers as the job has had


def work_left(job: Job, requests: Mapping[str, Request | InputError]) -> list[WorkLeft]:
    """Return what is left of each run that scores. One whose folder cannot be read is left out."""
    record = StatusRecord()
    with suppress(InputError):
        record = read_record(job.out, OF_JOB) or record
    scoring = {run.name: one for run in job.runs if not run.pack and isinstance(one := requests[run.name], Request)}
    stored_shards, sizes = {}, {}
    for name, request in scoring.items():
        with suppress(InputError):
            manifest, run = read_manifest(request.out), record.run(name)
            manifest = None if manifest is None or other_settings(manifest, request) else manifest
            stored_shards[name] = _unscored_models(request, manifest)
            if manifest and run.masks_per_model:
                sizes[name] = TruthSize(run.masks_per_model, run.shards)
    sizes |= truth_sizes({name: scoring[name] for name, left in stored_shards.items() if left and name not in sizes})
    return [
        _estimate(record.run(name), len(scoring[name].dumps), stored, sizes.get(name), record)
        for name, stored in stored_shards.items()
    ]


def _unscored_models(request: Request, manifest: Manifest | None) -> list[int]:
    """Return, for each model that needs counting, how many of its shards are stored already."""
    if manifest is None:
        return [0] * len(request.dumps)
    stored, unscored = defaultdict[str, set[str]](set), []
    for model_folder, key in filter(None, map(paths.shard_at, storage.walk(request.out))):
        stored[model_folder].add(key)
    for name, uri in request.dumps.items():
        model, keys = manifest.models.get(name), stored[paths.model_folder(name)]
        if model and (model.uri != uri or _has_changed(model)):
            unscored.append(0)
        elif not (model and model.shards and keys >= {*model.shards}):
            unscored.append(len(keys))
    return unscored


def _has_changed(model: ModelRecord) -> bool:
    """Whether its archive has. Listing a loose dump again could take minutes."""
    return not all(storage.still_true([sighting for sighting in model.sightings if not sighting.listings]))


def _estimate(run: RunRecord, models: int, stored: list[int], size: TruthSize | None, job: StatusRecord) -> WorkLeft:
    if size is None:
        return WorkLeft(run.name, models, len(stored))
    masks = round(sum(max(1 - shards / size.shards, 0) for shards in stored) * size.masks_per_model)
    # The job's cost so far is shared among its runs by the time of their tasks. A new run is taken for an average one.
    alike = [run] if run.counted else job.runs
    counted, task_seconds = sum(one.counted for one in alike), sum(one.task_seconds for one in alike)
    if not (counted and task_seconds):
        return WorkLeft(run.name, models, len(stored), masks)
    share = task_seconds / sum(one.task_seconds for one in job.runs) * masks / counted
    return WorkLeft(run.name, models, len(stored), masks, share * job.usage.cpu_seconds, share * job.seconds)
