"""`ray-eval status`."""

import json

import click

from ray_eval.cli import console


@click.command()
@click.argument("folder")
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table", help="By default, a table.")
def status(folder: str, form: str) -> None:
    """Show how far a run or a job is, or what it has cost.

    FOLDER is the --out of `score` or the `out` of a job, on disk or in a bucket. Nothing is written there.
    """
    from ray_eval.api.status.of_folder import read_status
    from ray_eval.report.status_text import status_json, status_text

    found = read_status(folder)
    if form == "json":
        console.data(json.dumps(status_json(found), indent=1))
    else:
        console.result(status_text(found))
