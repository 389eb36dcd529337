"""What `ray-eval run --dry-run` says of the work that is left."""

from collections.abc import Sequence

from ray_eval.api.status.work_left import WorkLeft
from ray_eval.problems import counted
from ray_eval.report.progress_text import duration
from ray_eval.report.status_text import cpu_hours


def work_left_text(runs: Sequence[WorkLeft]) -> str:
    lines = ["work left, as far as shows without opening a dump:", *(f"  {run.run}: {_left(run)}" for run in runs)]
    if timed := [run for run in runs if run.seconds]:
        seconds, cpu_seconds = sum(run.seconds or 0 for run in timed), sum(run.cpu_seconds or 0 for run in timed)
        bound = "at least" if any(run.models_left and run.seconds is None for run in runs) else "about"
        lines.append(f"  {bound} {duration(max(seconds, 1))} and {cpu_hours(cpu_seconds)}, at this job's pace so far")
    return "\n".join(lines)


def _left(run: WorkLeft) -> str:
    if not run.models_left:
        return "nothing"
    models = f"{run.models_left} of {counted(run.models, 'model')}"
    if run.masks is None:
        return f"{models}; the masks are known once the run has read its truth"
    return f"{models}, about {counted(run.masks, 'mask', with_commas=True)}"
