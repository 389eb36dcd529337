"""`ray-eval run`."""

import logging
import sys
from typing import Any

import click

from ray_eval.cli import console, options
from ray_eval.errors import InputError


@click.command()
@click.argument("job_file", metavar="JOB.yaml")
@click.option("--dry-run", is_flag=True, help="Show the plan, and write nothing.")
@options.compute
def run(job_file: str, dry_run: bool, **given: Any) -> None:
    """Score many benchmarks and models in one job.

    Running the same command again resumes it. These options override the job file's.
    """
    from ray_eval import storage
    from ray_eval.api.jobs import sweep
    from ray_eval.api.jobs.job_file import SUMMARY, read_job
    from ray_eval.api.status.work_left import work_left
    from ray_eval.execution import Compute, Engine
    from ray_eval.report.job_table import job_table, plan_text
    from ray_eval.report.work_left_text import work_left_text

    job = read_job(job_file)
    chosen = options.take_compute(given)
    if chosen.get("engine") == "local":
        chosen.setdefault("address", None)  # a job meant for a cluster can be tried without one
    compute = Compute(**job.compute | chosen)
    if dry_run:
        requests = sweep.requests_of(job)
        if plan := plan_text(job, requests):
            console.result(plan)
        if left := work_left(job, requests):
            console.result(f"\n{work_left_text(left)}")
        if obstacles := sweep.obstacles(requests):
            raise InputError("\n".join(obstacles))
        return
    with Engine(compute, owns_process=True) as engine, console.progress_bar(job_file) as progress:
        outcomes = sweep.run_job(job, engine, progress)
    if any(" --" in cause for outcome in outcomes for cause in outcome.failed.values()):
        logging.getLogger("ray_eval").info("in a job file, write an option such as --missing zero as `missing: zero`")
    console.result(f"{job_table(outcomes)}\n\nwritten to {storage.join(job.out, SUMMARY)}")
    if any(outcome.failed for outcome in outcomes):
        sys.exit(console.SOME_FAILED if any(outcome.succeeded for outcome in outcomes) else console.BAD_INPUT)
