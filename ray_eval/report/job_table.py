"""What `ray-eval run` prints: its plan, or one table across its runs."""

from collections.abc import Iterator, Sequence

from ray_eval.api.jobs.job_file import Job
from ray_eval.api.jobs.sweep import RunOutcome
from ray_eval.api.request import Request
from ray_eval.errors import InputError
from ray_eval.problems import counted
from ray_eval.report import terminal
from ray_eval.report.score_table import coverage_line, headline, lacks_in
from ray_eval.runs.run import Run, benchmark_of, caveats_of, protocol_notes, status_of, unofficial_note


def plan_text(job: Job, requests: dict[str, Request | InputError]) -> str:
    blocks = []
    for run in job.runs:
        request = requests[run.name]
        if isinstance(request, InputError):
            continue
        settings = request.settings
        about = [settings.benchmark_name, f"split {settings.split}"] if settings.split else [settings.benchmark_name]
        about += [f"{name} {value}" for name, value in settings.changes().items()]
        models = counted(len(request.dumps), "model")
        lines = [
            f"{run.name}: {'pack' if run.pack else 'score'} {models} on {', '.join(about)}",
            f"  truth  {request.truth}",
            f"  out    {request.out}",
            *(f"  model  {name} = {uri}" for name, uri in request.dumps.items()),
            *(f"  model  {name} is pending: {reason}" for name, reason in request.pending.items()),
        ]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def job_table(outcomes: Sequence[RunOutcome]) -> str:
    rows = [[outcome.name, *row] for outcome in outcomes for row in _rows(outcome)]
    table = terminal.table(["run", "model", "status", "subset", "score", "value", "95%"], rows, labels=5)
    notes = [f"{one.name} has {note}" for one in outcomes if one.run and (note := unofficial_note(one.run))]
    for outcome in outcomes:
        if run := outcome.run:
            notes += [
                f"{outcome.name}: {note}" for note in (*caveats_of(run), *protocol_notes(run), *_model_notes(run))
            ]
    return "\n".join([table, *notes])


def _model_notes(run: Run) -> Iterator[str]:
    yield from lacks_in(run)
    for model, coverage in run.coverage.items():
        if coverage["missing_frames"] or coverage.get("taken_as_empty"):
            yield f"{model} has {coverage_line(coverage, benchmark_of(run).metrics.noun)}"
        if model in run.pending:
            yield f"{model} is pending, and the scores shown are of its earlier files"


def _rows(outcome: RunOutcome) -> Iterator[list[str]]:
    if run := outcome.run:
        metrics = benchmark_of(run).metrics
        for model, subsets in run.scores.items():
            yield from (
                [model, status_of(run, model), name, *headline(run, model, name, metrics.by_name)]
                for name in subsets
                if name in metrics.subsets.leading
            )
    yield from ([model, "packed", "", "", "", ""] for model in outcome.packed)
    yield from ([model, "failed", "", "", "", ""] for model in outcome.failed | (run.failed if run else {}))
    yield from ([model, "pending", "", "", "", ""] for model in outcome.pending)
