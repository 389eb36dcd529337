"""How many masks a model has to have for some truths, as far as this machine can find out in a few seconds."""

import asyncio
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from ray_eval.driver.request import Request
from ray_eval.driver.shards import masks_in
from ray_eval.driver.tasks import Tasks
from ray_eval.driver.truths import Truths
from ray_eval.errors import InputError, RayEvalError
from ray_eval.execution import Compute, Engine, gather
from ray_eval.storage import backend

SURVEY_SECONDS = 10.0


class TruthSize(NamedTuple):
    masks_per_model: int
    shards: int


def truth_sizes(requests: Mapping[str, Request]) -> dict[str, TruthSize]:
    """Return the sizes by run. A truth that is faulty, slow to list, or has to be unpacked first is left out."""
    sizes: dict[str, TruthSize] = {}

    async def survey(name: str, request: Request, truths: Truths) -> None:
        with suppress(InputError):
            is_open = request.truth.lower().endswith(".zip") or backend(request.truth).is_folder(request.truth)
            if is_open and (shards := (await truths.survey(request)).shards):
                sizes[name] = TruthSize(masks_in(shards), len(shards))

    async def survey_all(truths: Truths) -> None:
        surveys = asyncio.ensure_future(gather(*(survey(*named, truths) for named in requests.items())))
        await asyncio.wait([surveys], timeout=SURVEY_SECONDS)
        if not surveys.done():
            raise RayEvalError("out of time")  # which stops the tasks, where cancelling would wait for them
        surveys.result()

    if requests:
        with (
            tempfile.TemporaryDirectory(prefix="ray-eval-", ignore_cleanup_errors=True) as work,
            Engine(Compute("local")) as engine,
            suppress(RayEvalError),
        ):
            engine.drive(survey_all(Truths(Tasks(engine), work)))
    return sizes
