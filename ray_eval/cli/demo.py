"""`ray-eval demo`."""

import logging
import os

import click

from ray_eval.cli import console
from ray_eval.errors import InputError

_MARKER = "demo.txt"


@click.command()
@click.option("--out", default="runs/demo", metavar="FOLDER", show_default=True, help="Where its data and run go.")
def demo(out: str) -> None:
    """Draw a small data set and some flawed models, and score them on an embedded Ray."""
    from ray_eval import storage
    from ray_eval.api.request import make_request
    from ray_eval.api.score import score_request
    from ray_eval.execution import Compute, Engine
    from ray_eval.report import demo_data
    from ray_eval.report.demo_text import demo_text
    from ray_eval.report.page import write_report

    out, log = storage.absolute(out), logging.getLogger("ray_eval")
    if (files := storage.walk(out)) and _MARKER not in files:
        raise InputError(f"{out} holds other files, such as {min(files)}. Choose another --out.")
    storage.write(storage.join(out, _MARKER), b"Written by `ray-eval demo`. This folder can be deleted.\n")
    log.info("drawing %d videos and their predictions in %s", demo_data.VIDEOS, out)
    models = demo_data.draw(storage.join(out, "data"))
    truth, subsets, folder = (storage.join(out, path) for path in ("data/truth", "data/subsets.csv", "run"))
    request = make_request("davis17", truth, models, out=folder, subsets=subsets, replace=True)
    log.info("starting Ray on this machine")
    os.environ.pop("RAY_ADDRESS", None)  # the demo's files are local, whatever cluster is set
    with Engine(Compute("ray")) as engine, console.progress_bar("davis17") as progress:
        run = score_request(request, engine, progress)
    console.result(demo_text(run, write_report([run])))
