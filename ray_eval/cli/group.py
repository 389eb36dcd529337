"""The commands under one name, and how their failures end."""

import sys

import click

from ray_eval.cli import console
from ray_eval.cli.benchmarks import benchmarks
from ray_eval.cli.check import check
from ray_eval.cli.compare import compare
from ray_eval.cli.demo import demo
from ray_eval.cli.forget import forget
from ray_eval.cli.report import report
from ray_eval.cli.run import run
from ray_eval.cli.score import score
from ray_eval.cli.show import show
from ray_eval.cli.status import status
from ray_eval.errors import InputError, RayEvalError
from ray_eval.version import __version__


@click.group(
    commands=[demo, score, run, status, check, compare, report, show, forget, benchmarks],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 done; 2 bad input, and no model scored; 3 some models failed; "
    "4 --fail-if-worse found a regression; 1 anything else.",
)
@click.version_option(__version__, prog_name="ray-eval")
def commands() -> None:
    """Exact, fast scoring of video and referring segmentation."""


def run_command() -> None:
    console.show_log()
    try:
        commands(prog_name="ray-eval")
    except RayEvalError as error:
        console.error(str(error))
        sys.exit(console.BAD_INPUT if isinstance(error, InputError) else 1)
    except UnicodeEncodeError as error:
        if sys.getfilesystemencoding() == "utf-8":
            raise
        console.error(f"this locale cannot spell {error.object}. Set PYTHONUTF8=1, and run the same command again.")
        sys.exit(1)
