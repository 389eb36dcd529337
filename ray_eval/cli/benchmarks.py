"""`ray-eval benchmarks`."""

import click

from ray_eval.cli import console


@click.command()
@click.argument("name", required=False)
def benchmarks(name: str | None) -> None:
    """List the benchmarks, or show one's layout, scores and options."""
    from ray_eval.report import manual
    from ray_eval.runs.settings import make_settings

    console.result(manual.overview() if name is None else manual.as_text(make_settings(name).benchmark))
