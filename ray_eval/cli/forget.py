"""`ray-eval forget`."""

import click

from ray_eval.cli import console


@click.command()
@click.argument("folder")
@click.option("--model", "models", required=True, multiple=True, metavar="NAME", help="Repeat it for several models.")
def forget(folder: str, models: tuple[str, ...]) -> None:
    """Take models out of a run, or out of every run of a job.

    Their scores and counts are deleted, and their masks are not touched. A model that a later command names, or that
    its pattern matches, is scored again.
    """
    from ray_eval.api.forget import forget

    for run, names in forget(folder, list(dict.fromkeys(models))).items():
        console.result(f"removed {', '.join(names)} from {run}")
