"""One run's status: from its driver's record while that is at work on it, and otherwise from its files."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from ray_eval import storage
from ray_eval.runs import paths
from ray_eval.runs.manifest import PENDING, SCORES_FORMAT, not_ours, read_manifest, read_versioned
from ray_eval.runs.status_record import RunRecord

_CAUSE_NOT_KEPT = "the job's output gives the cause"


@dataclass(frozen=True)
class RunStatus:
    """`error` says why a whole run has failed, and `failed` why single models have."""

    name: str
    state: Literal["waiting", "running", "finished", "failed", "stopped"]
    done: int = 0
    of: int = 0
    scored: list[str] = field(default_factory=list)
    packed: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    pending: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    error: str | None = None


def under_way(name: str, record: RunRecord, is_running: bool) -> RunStatus:
    """Return the status of a run that its driver has not ended, as that driver last saw it."""
    return RunStatus(
        name,
        "stopped" if not is_running else "waiting" if record.phase == "waiting" else "running",
        record.done,
        record.of,
        scored=record.scored,
        unfinished=record.unfinished,
        pending=record.pending,
        failed=record.failed,
    )


def from_files(name: str, folder: str, record: RunRecord) -> RunStatus | None:
    """Return the status of a run that nobody is working on, or None if the folder holds no run."""
    if storage.stat(scores := storage.join(folder, paths.SCORES)):
        return _published(name, scores, record)
    if (manifest := read_manifest(folder)) is None:
        return None
    if manifest.failed and not manifest.standing:
        return RunStatus(name, "failed", failed=manifest.failed)
    if record.masks_per_model and not manifest.models:  # all were forgotten
        return RunStatus(name, "finished")
    scored = [model for model in manifest.standing if manifest.models[model].files]
    unfinished = [model for model in manifest.standing if model not in scored]
    done, of = (record.masks_per_model * len(models) for models in (scored, manifest.standing))
    return RunStatus(name, "stopped", done, of, scored=scored, unfinished=unfinished, failed=manifest.failed)


def ended_in_job(name: str, folder: str, record: RunRecord, statuses: Mapping[str, str]) -> RunStatus:
    """Return the status of a run that its job has ended. `statuses` are summary.csv's by model, if there is one."""

    def models_that_are(status: str, known: Mapping[str, str]) -> dict[str, str]:
        if not statuses:
            return {**known}
        return {model: known.get(model, _CAUSE_NOT_KEPT) for model in statuses if statuses[model] == status}

    if error := models_that_are("failed", record.failed).get(""):  # whatever scores the folder holds are not this job's
        return RunStatus(name, "failed", error=error)
    has_ended = bool(statuses) or record.phase == "ended"
    found = from_files(name, folder, record) or RunStatus(name, "finished" if has_ended else "stopped")
    failed = models_that_are("failed", found.failed | record.failed)
    pending = models_that_are("pending", found.pending | record.pending)
    packed = [model for model in statuses if statuses[model] == "packed"]
    found = replace(found, packed=packed, failed=found.failed | failed, pending=found.pending | pending)
    if not has_ended or found.scored or packed:
        return found
    return replace(found, state="failed" if failed else "waiting" if pending else found.state)


def _published(name: str, scores: str, record: RunRecord) -> RunStatus:
    results = read_versioned(scores, SCORES_FORMAT)
    try:
        models = results["models"]
        # Only a record knows the files. Without one, there is a mask for each track and frame.
        masks = sum(record.masks_per_model or model["coverage"]["frames"]["scored"] for model in models.values())
        pending, failed = {**results.get(PENDING, {})}, {**results["failed"]}
    except (KeyError, TypeError, AttributeError):
        raise not_ours(scores) from None
    return RunStatus(name, "finished", masks, masks, scored=list(models), pending=pending, failed=failed)
