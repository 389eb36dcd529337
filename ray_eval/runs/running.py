"""Telling a reader who finds no results that they are on their way."""

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.runs.status_record import OF_JOB, OF_RUN


def refuse_if_running(folder: str) -> None:
    """Raise InputError if a driver is at work in this folder of a run or a job."""
    for kind, files in ("run", OF_RUN), ("job", OF_JOB):
        if (lock := storage.find_lock(folder, files.lock)) and lock.is_held:
            raise InputError(
                f"{folder} is a {kind} that is still running ({lock.holder.who or 'unnamed'}). "
                "Wait for its results: `ray-eval status` on that folder shows how far it is."
            )
