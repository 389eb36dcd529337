"""`ray-eval compare`."""

import sys
from typing import Any

import click

from ray_eval.cli import console

REGRESSION = 4

runs = click.argument("runs", nargs=-1, required=True, metavar="RUN...")
models = click.option("--model", "models", multiple=True, metavar="NAME", help="Only this model. Repeat it for more.")


@click.command()
@runs
@click.option("--baseline", metavar="NAME", help="The model that the others are set against; by default the best.")
@click.option(
    "--score",
    "scores",
    multiple=True,
    metavar="NAME",
    help="The score to rank by; by default the benchmark's headline. Repeat it for more.",
)
@click.option("--subset", metavar="NAME", help="The subset to rank on; by default all tracks.")
@models
@click.option(
    "--group",
    "groups",
    multiple=True,
    metavar="NAME=GLOB",
    help="Take the models that match as seeds of one method. Repeat it for more.",
)
@click.option(
    "--published",
    multiple=True,
    metavar="FILE",
    help="A CSV file of other papers' numbers: a column `model`, and others headed as the main table's are.",
)
@click.option(
    "--fail-if-worse",
    type=float,
    metavar="POINTS",
    help="Exit with status 4 if a model is this far below --baseline on any run, or has no score there.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "markdown", "latex", "csv", "json"]),
    default="table",
    help="By default, tables for the terminal.",
)
def compare(runs: tuple[str, ...], form: str, **choices: Any) -> None:
    """Rank models, and say which gaps are real and why.

    A RUN is a run's folder, on disk or in a bucket. A job's folder gives one table of models by benchmarks, and
    two jobs' runs are lined up by name.
    """
    from ray_eval.report import comparison
    from ray_eval.report.comparison.sources import open_sources
    from ray_eval.report.comparison.standings import standings_of

    standings = standings_of(open_sources(runs), **choices)
    text = comparison.as_text(standings, form)
    if form == "csv" and not sys.stdout.isatty():
        console.data(text)
    else:
        console.result(text)
    for regression in standings.regressions or ():
        console.error(regression.message)
    if standings.regressions:
        sys.exit(REGRESSION)
