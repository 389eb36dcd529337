"""What `ray-eval run` prints: its plan, or one table across its runs."""

from collections.abc import Iterator, Sequence

from ray_eval.api.jobs.job_file import Job
from ray_eval.api.jobs.sweep import RunOutcome
from ray_eval.api.request import Request
from ray_eval.errors import InputError
from ray_eval.report import terminal
from ray_eval.report.score_table import headline
from ray_eval.runs.run import protocol_of


def plan_text(job: Job, requests: dict[str, Request | InputError]) -> str:
    blocks = []
    for run in job.runs:
        request = requests[run.name]
        if isinstance(request, InputError):
            continue
        settings = request.settings
        about = [settings.benchmark, *[f"split {settings.split}"] * bool(settings.split)]
        about += [f"{name} {value}" for name, value in settings.changes().items()]
        lines = [
            f"{run.name}: {'pack' if run.pack else 'score'} {len(request.dumps)} models on {', '.join(about)}",
            f"  truth  {request.truth}",
            f"  out    {request.out}",
            *(f"  model  {name} = {uri}" for name, uri in request.dumps.items()),
        ]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def job_table(outcomes: Sequence[RunOutcome]) -> str:
    rows = [[outcome.name, *row] for outcome in outcomes for row in _rows(outcome)]
    return terminal.table(["run", "model", "status", "subset", "score", "value", "95%"], rows, labels=5)


def _rows(outcome: RunOutcome) -> Iterator[list[str]]:
    if run := outcome.run:
        parts = protocol_of(run).scoring.parts or ("all",)
        for model, subsets in run.scores.items():
            status = "partial" if run.coverage[model]["partial"] else "ok"
            yield from ([model, status, name, *headline(run, model, name)] for name in subsets if name in parts)
    yield from ([model, "packed", "", "", "", ""] for model in outcome.packed)
    yield from ([model, "failed", "", "", "", ""] for model in outcome.failed | (run.failed if run else {}))
