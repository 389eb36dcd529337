"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from ray_eval.benchmarks.options import FILE_OPTIONS, SWITCHES
from ray_eval.trackers import TRACKERS

Decorator = Callable[[Any], Any]


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


truth = _together(
    click.argument("benchmark"),
    click.option("--truth", required=True, metavar="URI", help="The data set's root, or its folder of videos."),
)
reading = _together(
    click.option("--split", metavar="S", help="The split; each benchmark has a default."),
    click.option("--videos", metavar="FILE", help="Only the videos in this list, one per line."),
    click.option(
        "--threshold", type=float, metavar="T", help="Read probabilities: the object is above T of full scale."
    ),
    click.option("--resize", is_flag=True, help="Scale predictions to the truth's size, by nearest neighbour."),
    *(click.option(option.flag, is_flag=True, help=option.help) for option in SWITCHES),
)
files = _together(*(click.option(option.flag, metavar="FILE", help=option.help) for option in FILE_OPTIONS))
log = click.option(
    "--log", type=click.Choice(TRACKERS), multiple=True, help="Also record the scores there, by checkpoint step."
)
compute = _together(
    click.option(
        "--engine", type=click.Choice(["auto", "local", "ray"]), help="auto uses Ray only if given a cluster."
    ),
    click.option("--address", metavar="ADDRESS", help="Join this Ray cluster; RAY_ADDRESS does the same."),
    click.option("--workers", type=click.IntRange(1), metavar="N", help="At most this many tasks at once."),
    click.option("--device", type=click.Choice(["auto", "cpu", "gpu"]), help="Where masks are counted; auto is cpu."),
)


def take_compute(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the `compute` options, and return those that were given."""
    taken = {name: options.pop(name) for name in ("engine", "address", "workers", "device")}
    return {name: value for name, value in taken.items() if value is not None}
