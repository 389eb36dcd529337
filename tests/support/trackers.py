"""Real trackers on local files, with their telemetry off, and what each has recorded, read back by its own library."""

import json
from pathlib import Path


def environment(folder):
    return {
        "MLFLOW_TRACKING_URI": Path(folder, "mlruns").as_uri(),
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
        **{f"WANDB_{name}": str(folder) for name in ("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR")},
    }


def mlflow_curve(folder, _out, curve):
    """Return the (step, J&F, signature) of each point, by step."""
    from mlflow import MlflowClient

    client = MlflowClient(Path(folder, "mlruns").as_uri())
    [run] = client.search_runs([client.get_experiment_by_name("ray-eval").experiment_id])
    points = client.get_metric_history(run.info.run_id, f"{curve}/all/J_and_F")
    return sorted((point.step, point.value, run.data.tags[f"{curve}/signature/{point.step}"]) for point in points)


def wandb_curve(folder, _out, curve):
    rows = [
        {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in record.history.item}
        for file in Path(folder).glob("wandb/offline-run-*/*.wandb")
        for record in _wandb_records(file)
    ]
    key = f"{curve}/all/J&F"
    return sorted((row["checkpoint_step"], row[key], row[f"{curve}/signature"]) for row in rows if key in row)


def _wandb_records(file):
    """W&B has no public reader. Its file is a LevelDB log: blocks of 32 KiB, in which each piece has a header of 7."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, at, record = file.read_bytes(), 7, b""
    while at + 7 <= len(data):
        if (left := -at % 32768) and left < 7:
            at += left
            continue
        size, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        record, at = record + data[at + 7 : at + 7 + size], at + 7 + size
        if kind in (1, 4):  # a whole record, or its last piece
            yield Record.FromString(record)
            record = b""


def tensorboard_curve(_folder, out, curve):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    events = EventAccumulator(f"{out}/tensorboard").Reload()
    points, texts = (events.Tensors(f"{curve}/{tag}") for tag in ("all/J&F", "signature"))
    return sorted(
        (point.step, make_ndarray(point.tensor_proto).item(), text.tensor_proto.string_val[0].decode().strip())
        for point, text in zip(points, texts, strict=True)
    )


CURVES = {"mlflow": mlflow_curve, "wandb": wandb_curve, "tensorboard": tensorboard_curve}
