"""What `ray-eval demo` ends with. It fits one screen."""

import os
import shlex
from dataclasses import replace

from ray_eval.report.comparison.findings import explain
from ray_eval.report.comparison.ranking_tables import causes_table, leaderboard
from ray_eval.report.comparison.sources import of_run
from ray_eval.report.comparison.standings import standings_of
from ray_eval.report.comparison.tables import as_terminal
from ray_eval.runs.run import Run
from ray_eval.storage import is_remote


def demo_text(run: Run, report: str) -> str:
    """Return the ranking and its causes without their notes, then where to go from there."""
    [ranking] = standings_of([of_run(run)]).rankings
    tables = leaderboard(ranking), causes_table(ranking, explain(ranking))
    next_steps = [
        f"report:     {_short(report)}",
        f"in full:    ray-eval compare {shlex.quote(_short(run.uri))}",
        "your data:  ray-eval score vos --truth TRUE_MASKS --pred PREDICTED_MASKS",
        "            Each holds <video>/<frame>.png. `ray-eval benchmarks` lists the other layouts.",
    ]
    return "\n\n".join([*(as_terminal(replace(table, notes=[])) for table in tables), "\n".join(next_steps)])


def _short(uri: str) -> str:
    """Return it from the current folder, if it lies below that."""
    return uri if is_remote(uri) else uri.removeprefix(os.getcwd() + os.sep)
