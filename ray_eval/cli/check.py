"""`ray-eval check`."""

import logging
import tempfile
from typing import Any

import click

from ray_eval.cli import console, options
from ray_eval.errors import InputError


@click.command()
@options.truth
@click.option("--pred", required=True, metavar="URI", help="The predictions, or a packed submission.")
@options.reading
@click.option(
    "--missing",
    type=click.Choice(["error", "empty"]),
    default="error",
    help="Missing frames are faults (the default), or empty masks, which --pack then writes.",
)
@click.option("--pack", metavar="OUT.zip", help="If there is no fault, write a clean archive to upload.")
def check(pack: str | None, **given: Any) -> None:
    """Find every fault in a model's predictions, without scoring.

    It also works where the truth has first frames or expressions only.
    """
    from ray_eval import storage
    from ray_eval.api.checking.check import check as check_dump
    from ray_eval.api.request import make_request
    from ray_eval.driver.progress import Progress
    from ray_eval.driver.session import Session
    from ray_eval.driver.tasks import Tasks
    from ray_eval.driver.truths import Truths
    from ray_eval.execution import Compute, Engine
    from ray_eval.problems import counted
    from ray_eval.report.check_text import check_text

    if pack is not None and not pack.lower().endswith(".zip"):
        raise InputError(f"--pack {pack}: the archive's name must end in .zip.")
    with tempfile.TemporaryDirectory(prefix="ray-eval-") as work, Engine(Compute("local")) as engine:
        request, archive = make_request(**given, out=work), storage.absolute(pack) if pack else None
        if len(request.dumps) > 1:
            raise InputError(
                f"--pred matches {len(request.dumps)} models. For several, use `pack: true` in a job file."
            )
        Session(engine, Progress(engine)).announce_compiling("decode_batch")
        [model] = request.dumps
        tasks = Tasks(engine)
        checked = engine.drive(check_dump(request, model, Truths(tasks, work), tasks, archive))
    for warning in checked.warnings:
        logging.getLogger("ray_eval").warning(warning)
    console.result(check_text(checked, request.settings.benchmark.metrics.noun))
    if checked.findings.faults:
        message = f"{checked.root} has the faults listed above."
        raise InputError(f"{message} No archive was written." if pack else message)
    if archive:
        console.result(f"packed {counted(checked.packed, 'mask')} into {archive}")
