"""A measuring task that notes its process, and meets a FAULT at the first frame of `pigs` once some work is stored."""

import os
import signal
import time
from pathlib import Path

from ray_eval.stages.measure import task


def measure(piece, *rest):
    notes, fault = Path(os.environ["NOTES"]), os.environ["FAULT"]
    (notes / f"worker-{os.getpid()}").touch()
    if any(paired.clip.video == "pigs" and "00001" in paired.clip.frames for paired in piece):
        while not any(notes.glob("out/frames/*/*.parquet")):
            time.sleep(0.01)
        with (notes / "attempts").open("a") as attempts:
            is_first = attempts.tell() == 0
            attempts.write(".")
        if fault == "hang":
            time.sleep(600)
        elif fault == "die" or is_first:
            os.kill(os.getpid(), signal.SIGKILL)
    return task.measure(piece, *rest)
