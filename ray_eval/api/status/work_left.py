"""How much of a job is left, as far as its folder tells. No truth and no dump is opened or listed."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from ray_eval import storage
from ray_eval.api.jobs.job_file import Job
from ray_eval.driver.changes import other_settings
from ray_eval.driver.request import Request
from ray_eval.errors import InputError
from ray_eval.runs import paths
from ray_eval.runs.manifest import ModelRecord, read_manifest
from ray_eval.runs.status_record import OF_JOB, RunRecord, StatusRecord, read_record


@dataclass(frozen=True)
class WorkLeft:
    """The estimates are None until the job has surveyed this run's truth, and counted some of its masks."""

    run: str
    models: int
    models_left: int
    masks: int | None
    cpu_seconds: float | None
    seconds: float | None  # with as many workers as the job has had


def work_left(job: Job, requests: Mapping[str, Request | InputError]) -> list[WorkLeft]:
    """Return what is left of each run that scores. One whose folder cannot be read is left out."""
    estimates, record = [], StatusRecord()
    with suppress(InputError):
        record = read_record(job.out, OF_JOB) or record
    for run in job.runs:
        if not run.pack and isinstance(request := requests[run.name], Request):
            with suppress(InputError):
                estimates.append(_of_run(request, record.run(run.name), record))
    return estimates


def _of_run(request: Request, run: RunRecord, job: StatusRecord) -> WorkLeft:
    manifest, models = read_manifest(request.out), len(request.dumps)
    if manifest is None or other_settings(manifest, request):
        return WorkLeft(run.name, models, models, None, None, None)
    stored = _stored_shards(request.out)
    shares = []  # of each unscored model's masks, the part that is not stored
    for name, uri in request.dumps.items():
        found, keys = manifest.models.get(name), stored[paths.model_folder(name)]
        if found and (found.uri != uri or _has_changed(found)):
            shares.append(1.0)
        elif not (found and found.shards and keys >= {*found.shards}):
            shares.append(max(1 - len(keys) / (run.shards or 1), 0))
    masks = round(sum(shares) * run.masks_per_model) if run.masks_per_model or not shares else None
    if masks is None or not (run.counted and run.task_seconds):
        return WorkLeft(run.name, models, len(shares), masks, None, None)
    # What the job has cost so far is shared among its runs by the time of their tasks.
    share_of_cost = run.task_seconds / sum(one.task_seconds for one in job.runs) * masks / run.counted
    cpu_seconds, seconds = share_of_cost * job.usage.cpu_seconds, share_of_cost * job.seconds
    return WorkLeft(run.name, models, len(shares), masks, cpu_seconds, seconds)


def _stored_shards(out: str) -> defaultdict[str, set[str]]:
    """Return their keys, by model's folder."""
    keys = defaultdict(set)
    for model_folder, key in filter(None, map(paths.shard_at, storage.walk(out))):
        keys[model_folder].add(key)
    return keys


def _has_changed(model: ModelRecord) -> bool:
    """Whether its archive has. Listing a loose dump again could take minutes."""
    return not all(storage.still_true([sighting for sighting in model.sightings if not sighting.listings]))
