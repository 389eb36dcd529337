"""`ray-eval score`."""

import sys
from typing import Any

import click

from ray_eval.cli import console, options


@click.command()
@options.truth
@click.option(
    "--pred",
    required=True,
    multiple=True,
    metavar="[NAME=]URI",
    help="A model's masks. Repeat it for several models, or match them with {model}.",
)
@click.option("--out", metavar="URI", help="The run's folder; by default one under runs/.")
@click.option("--replace", is_flag=True, help="Discard the folder's results, if its truth or settings differ.")
@options.reading
@click.option("--subsets", metavar="FILE", help="Also score these subsets: a CSV of video, track and subset.")
@click.option(
    "--missing",
    type=click.Choice(["error", "zero", "empty", "skip"]),
    default="error",
    help="Refuse missing frames (the default), score them as failures or as empty masks, or leave their videos out.",
)
@click.option(
    "--tolerance",
    metavar="T",
    help="How near boundaries must be to match: a share of the diagonal (0.004) or pixels (3px). Not official.",
)
@click.option(
    "--void", type=int, metavar="ID", help="This true id marks pixels to clear from both masks. Not official."
)
@options.files
@click.option(
    "--ready", metavar="FILE", help="A model is pending until this file is in its folder, or beside its archive."
)
@click.option(
    "--settle", type=float, metavar="SECONDS", help="A model is pending until it has not changed for so long."
)
@options.log
@options.compute
def score(ready: str | None, settle: float | None, log: tuple[str, ...], **given: Any) -> None:
    """Score models on a benchmark: a built-in one, an installed plug-in, or a FILE.py of your own.

    A URI is a path, or starts with s3://, gs:// or az://. It names a folder or an archive. Running the same command
    again resumes it.
    """
    from ray_eval.api.readiness import Readiness
    from ray_eval.api.request import make_request
    from ray_eval.api.score import score_request
    from ray_eval.execution import Compute, Engine
    from ray_eval.report.score_table import pending_line, score_table
    from ray_eval.trackers import installed_trackers

    compute = Compute(**options.take_compute(given))
    trackers = installed_trackers(log)
    request = Readiness(ready, settle).applied(make_request(**given))
    with (
        Engine(compute, owns_process=True) as engine,
        console.progress_bar(request.settings.benchmark_name) as progress,
    ):
        run = score_request(request, engine, progress)
    console.result(f"{score_table(run)}\nwritten to {run.uri}" if run.scores else pending_line(run))
    failed = [name for name in request.dumps if name in run.failed]
    for name in failed:
        console.error(f"{name}: {run.failed[name]}")
    if trackers:
        from ray_eval.trackers.delivery import deliver

        deliver(run, trackers)
    sys.exit(console.SOME_FAILED if failed else 0)
