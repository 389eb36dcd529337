"""Talking to a tracker from a process of its own, which can be ended if it hangs.

The libraries also start threads, print, and keep a current run, which may be that of the training code that calls us.
"""

import json
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ray_eval.errors import RayEvalError
from ray_eval.trackers.checkpoints import Checkpoint
from ray_eval.trackers.clients import CLIENTS

PATIENCE_SECONDS, SECONDS_PER_CHECKPOINT = 90.0, 2.0
# Unless the user has set them. Little patience is needed, as what is missed is sent later.
_DEFAULTS = {
    "MLFLOW_ALLOW_FILE_STORE": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_INIT_TIMEOUT": "30",
}
_CREDENTIALS = re.compile(r"://[^/\s]*@")  # in an address that an error quotes
# Without the current folder, which `-c` puts first, and where a folder of logs could shadow its library.
_PROGRAM = "import sys; sys.path[:] = filter(None, sys.path); from ray_eval.trackers.courier import serve; serve()"


@dataclass
class Receipt:
    """What a tracker has taken so far."""

    run_id: str | None = None
    models: list[str] = field(default_factory=list)
    failure: str | None = None


def send(tracker: str, out: str, run_id: str | None, checkpoints: Sequence[Checkpoint], receipt: Receipt) -> None:
    """Raise RayEvalError unless all were taken. However this ends, `receipt` says which were."""
    seconds = PATIENCE_SECONDS + SECONDS_PER_CHECKPOINT * len(checkpoints)
    environment = (
        _DEFAULTS | dict(os.environ) | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, filter(None, sys.path)))}
    )
    with tempfile.TemporaryDirectory(prefix="ray-eval-") as folder:
        order, answers = Path(folder, "order"), Path(folder, "answers")
        order.write_bytes(pickle.dumps((tracker, out, run_id, checkpoints)))
        answers.touch()
        process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, order, answers],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # so that its helpers can be ended with it
        )
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise RayEvalError(f"it did not finish in {seconds:g} seconds.") from None
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            _read_answers(answers, receipt)
    if receipt.failure or len(receipt.models) < len(checkpoints):
        raise RayEvalError(receipt.failure or f"its library ended with status {process.returncode}.")


def _read_answers(answers: Path, receipt: Receipt) -> None:
    *whole_lines, _ = answers.read_text().split("\n")
    for answer in map(json.loads, whole_lines):
        receipt.run_id = answer.get("run_id", receipt.run_id)
        receipt.models += answer.get("models", [])
        receipt.failure = answer.get("failure")


def serve() -> None:
    """In the courier's process: carry out the order, and note each thing as soon as the tracker has taken it."""
    order, answers = map(Path, sys.argv[1:])
    tracker, *arguments = pickle.loads(order.read_bytes())
    with answers.open("w", buffering=1) as file:
        try:
            for run_id, taken in CLIENTS[tracker](*arguments):
                print(json.dumps({"run_id": run_id, "models": [one.model for one in taken]}), file=file)
        except Exception as error:  # of whatever kind the library has
            print(json.dumps({"failure": _first_line(error)}), file=file)


def _first_line(error: Exception) -> str:
    line = str(error).strip().partition("\n")[0] or type(error).__name__
    return _CREDENTIALS.sub("://", line)[:400]
