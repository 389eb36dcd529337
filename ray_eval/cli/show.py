"""`ray-eval show`."""

from typing import Any

import click

from ray_eval.cli import console


@click.command()
@click.argument("run", metavar="RUN")
@click.option("--model", required=True, metavar="NAME", help="The model whose masks are drawn.")
@click.option("--video", required=True, metavar="NAME", help="The video or image, as the report names it.")
@click.option("--track", metavar="NAME", help="Its object, expression or phrase. Needed if it has several.")
@click.option("--frame", metavar="NAME", help="The frame of a .png file; by default the track's worst.")
@click.option("--against", metavar="NAME", help="Another model of the run, to draw beside the first.")
@click.option("--out", required=True, metavar="FILE", help="A .png file for one frame, or an .mp4 file for the track.")
def show(**choices: Any) -> None:
    """Draw one frame, or a track as a video, with its scores.

    RUN is a run's folder, on disk or in a bucket. The masks must still be where they were scored.
    """
    from ray_eval.report.show import show

    console.result(show(**choices))
