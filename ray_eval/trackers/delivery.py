"""Sending each tracker the scores that it lacks, once they are published. Nothing here can fail a run.

A run's logged.json says what each tracker has taken, so a restart repeats nothing and a missed score goes later.
"""

import os
from collections.abc import Sequence
from typing import Any

from ray_eval import storage
from ray_eval.driver.session import log
from ray_eval.errors import InputError, RayEvalError
from ray_eval.problems import samples
from ray_eval.runs import paths
from ray_eval.runs.digests import key_of
from ray_eval.runs.run import Run, results
from ray_eval.storage import text
from ray_eval.trackers.checkpoints import Checkpoint, checkpoints_of, curve_and_step
from ray_eval.trackers.courier import Receipt, send

Ledger = dict[str, dict[str, Any]]  # by destination: the tracker's id for the run, and a digest for each model

# Another value of these means another place, which has none of the scores.
_ADDRESS_VARIABLES = {
    "mlflow": ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "MLFLOW_EXPERIMENT_ID", "MLFLOW_RUN_ID"),
    "wandb": ("WANDB_BASE_URL", "WANDB_ENTITY", "WANDB_PROJECT"),
    "tensorboard": (),
}


def deliver(run: Run, trackers: Sequence[str]) -> None:
    """Bring each tracker up to date with the run. A failure is a warning."""
    checkpoints = checkpoints_of(run) if trackers else []
    for tracker in trackers if checkpoints else ():
        try:
            _deliver_to(tracker, run, checkpoints)
        except RayEvalError as error:
            log.warning("%s lacks scores of %s, which the next look or run sends: %s", tracker, run.uri, error)


def _deliver_to(tracker: str, run: Run, checkpoints: list[Checkpoint]) -> None:
    uri, destination = storage.join(run.uri, paths.LOGGED), _destination(tracker, run)
    if not _unsent(checkpoints, _read_ledger(uri), destination):
        return
    with storage.hold(run.uri, paths.LOCK) as fence:
        ledger, receipt = _read_ledger(uri), Receipt()  # again, as another command may have sent them meanwhile
        unsent = _unsent(checkpoints, ledger, destination)
        entry = ledger.setdefault(destination, {"id": None, "models": {}})
        try:
            send(tracker, run.uri, entry["id"], unsent, receipt)
        finally:
            if receipt.run_id:
                entry["id"] = receipt.run_id
                entry["models"] |= {one.model: one.digest for one in unsent if one.model in receipt.models}
                fence.write(uri, text.json_bytes(ledger))
    log.info("logged %s of %s to %s", samples([one.model for one in unsent]), run.uri, tracker)
    if stepless := [one.model for one in unsent if curve_and_step(one.model)[1] is None]:
        log.warning(
            "no step shows in the name of %s, so each is logged at step 0, under its own name. "
            "A name such as step-1000 puts a model on the curve.",
            samples(stepless),
        )


def _destination(tracker: str, run: Run) -> str:
    """Return a name for where the scores go. It is a digest, as an address may hold a password."""
    address = [os.environ.get(variable) or None for variable in _ADDRESS_VARIABLES[tracker]]
    return f"{tracker}-{key_of(address, run.benchmark, run.split, results(run)['settings'])}"


def _unsent(checkpoints: list[Checkpoint], ledger: Ledger, destination: str) -> list[Checkpoint]:
    sent = ledger[destination]["models"] if destination in ledger else {}
    return [one for one in checkpoints if sent.get(one.model) != one.digest]


def _read_ledger(uri: str) -> Ledger:
    [data] = storage.read_each([uri])
    ledger = {} if data is None else text.json_value(data, uri)
    if not isinstance(ledger, dict) or not all(
        isinstance(entry, dict) and "id" in entry and isinstance(entry.get("models"), dict) for entry in ledger.values()
    ):
        raise InputError(f"{uri} is damaged. Delete it, and every score is sent again.")
    return ledger
