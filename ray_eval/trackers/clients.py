"""Each tracker's own calls.

A client is given the run's folder, the tracker's id for that run if it has one yet, and checkpoints. Whenever the
tracker has safely taken something, it yields the id and the checkpoints that were taken.
"""

import io
import os
import re
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ray_eval import storage
from ray_eval.runs import paths
from ray_eval.runs.digests import short_digest
from ray_eval.trackers.checkpoints import Checkpoint

Taken = Iterator[tuple[str, Sequence[Checkpoint]]]

_PROJECT = "ray-eval"  # where the user names no experiment or project
_WANDB_STEP = "checkpoint_step"
_LONGEST_MLFLOW_KEY = 250


def _to_mlflow(out: str, run_id: str | None, checkpoints: Sequence[Checkpoint]) -> Taken:
    from mlflow import MlflowClient
    from mlflow.entities import Metric, RunTag

    client, users_run = MlflowClient(), os.environ.get("MLFLOW_RUN_ID")
    if run_id and not users_run and not _mlflow_has(client, run_id):
        raise RuntimeError(f"its run {run_id} is gone. Delete {paths.LOGGED} there, and a new run gets every score.")
    run_id = users_run or run_id or client.create_run(_mlflow_experiment(client), run_name=_title(out)).info.run_id
    yield run_id, []
    for one in checkpoints:
        now = int(1000 * time.time())
        metrics = [Metric(_mlflow_key(key), value, now, one.step) for key, value in one.values.items()]
        signature = RunTag(_mlflow_key(f"{one.curve}/signature/{one.step}"), one.signature)
        client.log_batch(run_id, metrics, tags=[signature], synchronous=True)
        yield run_id, [one]
    if not users_run:
        client.set_terminated(run_id)


def _mlflow_has(client: Any, run_id: str) -> bool:
    from mlflow.exceptions import MlflowException

    try:
        return client.get_run(run_id).info.lifecycle_stage == "active"
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return False


def _mlflow_experiment(client: Any) -> str:
    if chosen := os.environ.get("MLFLOW_EXPERIMENT_ID"):
        return chosen
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or _PROJECT
    found = client.get_experiment_by_name(name)
    return found.experiment_id if found else client.create_experiment(name)


def _mlflow_key(key: str) -> str:
    """Return the key in the few characters that MLflow takes. It must also be a plain relative path."""
    key = key.replace("&", "_and_").replace("@", "_at_")
    key = re.sub(r"[^\w\-. /]|(?<![^/])[./]|/$", lambda found: f"_{ord(found[0]):x}_", key)
    return key if len(key) <= _LONGEST_MLFLOW_KEY else f"{key[:200]}-{short_digest([key])}"


def _to_wandb(out: str, run_id: str | None, checkpoints: Sequence[Checkpoint]) -> Taken:
    import wandb

    # These would join the run of the training code that started us, which finishing ours would end.
    for variable in ("WANDB_RUN_ID", "WANDB_SERVICE"):
        os.environ.pop(variable, None)
    run_id = run_id or secrets.token_hex(8)
    run = wandb.init(
        project=os.environ.get("WANDB_PROJECT") or _PROJECT,
        id=run_id,
        resume="allow",
        name=_title(out),
        job_type="eval",
        settings=wandb.Settings(
            console="off", disable_git=True, save_code=False, x_disable_stats=True, x_disable_meta=True
        ),
    )
    if run.disabled:
        raise RuntimeError("WANDB_MODE is `disabled`.")
    yield run_id, []
    # W&B drops whatever comes with a step of its own below the last, and checkpoints need not come in order.
    run.define_metric("*", step_metric=_WANDB_STEP)
    for one in checkpoints:
        words = {f"{one.curve}/model": one.model, f"{one.curve}/signature": one.signature}
        run.log({_WANDB_STEP: one.step, **one.values, **words})
    run.finish()  # only now is it known that they arrived
    yield run_id, checkpoints


def _to_tensorboard(out: str, run_id: str | None, checkpoints: Sequence[Checkpoint]) -> Taken:
    """Write one whole file of events. TensorBoard's own writer appends, which a bucket cannot."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.plugins.scalar.summary_v2 import scalar_pb
    from tensorboard.plugins.text.summary_v2 import text_pb
    from tensorboard.summary.writer.record_writer import RecordWriter

    now, file = time.time(), io.BytesIO()
    records = RecordWriter(file)
    # Under this version, a step that is below the last one does not discard the later points.
    records.write(Event(wall_time=now, file_version="brain.Event:2").SerializeToString())
    for one in checkpoints:
        summaries = [scalar_pb(key, value) for key, value in one.values.items()]
        summaries.append(text_pb(f"{one.curve}/signature", f"    {one.signature}"))  # as code, for it is Markdown
        for summary in summaries:
            records.write(Event(wall_time=now, step=one.step, summary=summary).SerializeToString())
    storage.write(storage.join(out, paths.TENSORBOARD, f"events.out.tfevents.{now:.6f}.ray-eval"), file.getvalue())
    yield paths.TENSORBOARD, checkpoints


def _title(out: str) -> str:
    """Return the name of the run's folder, after that of its job."""
    return "/".join(out.split("/")[-2:])


CLIENTS: dict[str, Callable[[str, str | None, Sequence[Checkpoint]], Taken]] = {
    "mlflow": _to_mlflow,
    "wandb": _to_wandb,
    "tensorboard": _to_tensorboard,
}
