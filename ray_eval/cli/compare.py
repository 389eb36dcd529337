"""`ray-eval compare`."""

import sys
from typing import Any

import click

from ray_eval.cli import console

runs = click.argument("runs", nargs=-1, required=True, metavar="RUN...")
models = click.option("--model", "models", multiple=True, metavar="NAME", help="Only this model. Repeat it for more.")


@click.command()
@runs
@click.option("--baseline", metavar="NAME", help="The model that the others are set against; by default the best.")
@click.option("--score", metavar="NAME", help="The score to rank by; by default the benchmark's headline.")
@click.option("--subset", metavar="NAME", help="The subset to rank on; by default all tracks.")
@models
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "markdown", "latex", "csv", "json"]),
    default="table",
    help="By default, tables for the terminal.",
)
def compare(runs: tuple[str, ...], form: str, **choices: Any) -> None:
    """Rank models, and say which gaps are real and why.

    A RUN is a run's folder, on disk or in a bucket. A job's folder gives one table of models by benchmarks.
    """
    from ray_eval.report import comparison
    from ray_eval.report.comparison.sources import open_sources

    text = comparison.compare(open_sources(runs), form, **choices)
    if form == "csv" and not sys.stdout.isatty():
        console.data(text)
    else:
        console.result(text)
