"""`ray-eval run`."""

import logging
import re
import sys
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import click

from ray_eval.cli import console, options
from ray_eval.errors import InputError

_USUAL_WAIT, _LONGEST_WAIT = 60, 7 * 24 * 3600


class _WithOptionalSeconds(click.Command):
    """Gives a bare `--watch` its seconds. Click's own optional values would take JOB.yaml for one."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = [
            f"--watch={_USUAL_WAIT}" if word == "--watch" and not _is_number(following) else word
            for word, following in zip_longest(args, args[1:], fillvalue="")
        ]
        return super().parse_args(ctx, words)


def _is_number(word: str) -> bool:
    """Return whether the word is meant as one. `5m` is, and gets an error that says so."""
    return re.fullmatch(r"-?[\d.,]*\d[a-z]*", word) is not None


@click.command(cls=_WithOptionalSeconds)
@click.argument("job_file", metavar="JOB.yaml")
@click.option("--dry-run", is_flag=True, help="Show the plan, and write nothing.")
@click.option(
    "--watch",
    type=float,
    metavar="[SECONDS]",
    help=f"Go on scoring models as they appear, until stopped. It looks every {_USUAL_WAIT} seconds by default.",
)
@options.log
@options.compute
def run(job_file: str, dry_run: bool, watch: float | None, log: tuple[str, ...], **given: Any) -> None:
    """Score many benchmarks and models in one job.

    Running the same command again resumes it. These options override the job file's.
    """
    from ray_eval import storage
    from ray_eval.api.jobs import sweep
    from ray_eval.api.jobs.job_file import SUMMARY, read_job
    from ray_eval.api.jobs.watch import Watcher
    from ray_eval.api.status.work_left import work_left
    from ray_eval.execution import Compute, Engine
    from ray_eval.report.job_table import job_table, plan_text
    from ray_eval.report.work_left_text import work_left_text
    from ray_eval.trackers import installed_trackers

    if watch is not None and not 0 < watch <= _LONGEST_WAIT:
        raise InputError(f"--watch takes the seconds between two looks, above 0 and up to a week, not {watch:g}.")
    job = read_job(job_file)
    job = replace(job, runs=[replace(one, trackers=installed_trackers(log or one.trackers)) for one in job.runs])
    chosen = options.take_compute(given)
    if chosen.get("engine") == "local":
        chosen.setdefault("address", None)  # a job meant for a cluster can be tried without one
    compute = Compute(**job.compute | chosen)
    if dry_run:
        requests = sweep.requests_of(job, may_match_nothing=watch is not None)
        if plan := plan_text(job, requests):
            console.result(plan)
        if left := work_left(job, requests):
            console.result(f"\n{work_left_text(left)}")
        if obstacles := sweep.obstacles(requests):
            raise InputError("\n".join(obstacles))
        return
    last_table = None

    def run_pass(held: sweep.HeldJob | None = None) -> list[sweep.RunOutcome]:
        nonlocal last_table
        with Engine(compute, owns_process=True) as engine, console.progress_bar(job_file) as progress:
            outcomes = sweep.run_job(job, engine, progress, held)
        if any(" --" in cause for outcome in outcomes for cause in outcome.failed.values()):
            advice = "in a job file, write an option such as --missing zero as `missing: zero`"
            logging.getLogger("ray_eval").info(advice)
        table = job_table(outcomes)
        if table != last_table and any(one.run or one.packed or one.failed or one.pending for one in outcomes):
            console.result(f"{table}\n\nwritten to {storage.join(job.out, SUMMARY)}")
        last_table = table
        return outcomes

    if watch is not None:
        Watcher(job, run_pass, watch).watch()
    outcomes = run_pass()
    sweep.deliver_scores(job, outcomes)
    if any(outcome.failed for outcome in outcomes):
        sys.exit(console.SOME_FAILED if any(outcome.succeeded for outcome in outcomes) else console.BAD_INPUT)
