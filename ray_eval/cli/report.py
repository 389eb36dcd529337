"""`ray-eval report`."""

import click

from ray_eval.cli import console
from ray_eval.cli.compare import models, runs


@click.command()
@runs
@click.option("--out", metavar="URI", help="The file or folder to write to; by default the first RUN.")
@models
def report(runs: tuple[str, ...], out: str | None, models: tuple[str, ...]) -> None:
    """Write report.html: one file that needs no network.

    A RUN is a run's folder or a job's, on disk or in a bucket.
    """
    from ray_eval.report.comparison.sources import open_sources
    from ray_eval.report.page import write_page

    console.result(f"written to {write_page(open_sources(runs), out, models)}")
