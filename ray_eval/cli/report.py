"""`ray-eval report`."""

from typing import Any

import click

from ray_eval.cli import console
from ray_eval.cli.compare import models, runs


class _Port(click.IntRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not str(value).lstrip("-").isdigit():
            self.fail(f"{value!r} is not a port. If it is a RUN, put it before --serve.", param, ctx)
        return super().convert(value, param, ctx)


@click.command()
@runs
@click.option("--out", metavar="URI", help="The file or folder to write to; by default the first RUN.")
@models
@click.option(
    "--serve",
    "port",
    is_flag=False,
    flag_value="0",
    type=_Port(0, 65535),
    metavar="[PORT]",
    help="Serve the page to this machine, with any frame on demand; by default on a free port. "
    "No file is written without --out.",
)
def report(runs: tuple[str, ...], out: str | None, models: tuple[str, ...], port: int | None) -> None:
    """Write report.html: one file that needs no network.

    A RUN is a run's folder or a job's, on disk or in a bucket.
    """
    from ray_eval.report.comparison.sources import open_sources
    from ray_eval.report.page import write_page

    sources = open_sources(runs)
    if port is None or out is not None:
        console.result(f"written to {write_page(sources, out, models)}")
    if port is not None:
        from ray_eval.report.server import serve

        serve(sources, models, port, lambda address: console.result(f"serving at {address}\nCtrl-C stops it."))
