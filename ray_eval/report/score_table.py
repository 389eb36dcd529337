"""The table that `ray-eval score` ends with."""

from collections import defaultdict
from typing import Any

from ray_eval.report import terminal
from ray_eval.runs.run import Run, protocol_of
from ray_eval.scores.subsets import PLAIN_SCORES


def number(score: str, value: float | None) -> str:
    """As papers show it: percent, but for the few scores that are not."""
    if value is None:
        return "-"
    return f"{value:z.{PLAIN_SCORES[score]}f}" if score in PLAIN_SCORES else f"{100 * value:z.1f}"


def headline(run: Run, model: str, subset: str) -> tuple[str, str, str]:
    """The headline score's name, its value and its interval."""
    [(score, ends)] = run.intervals[model][subset].items()
    interval = f"{number(score, ends[0])} to {number(score, ends[1])}" if ends else "-"
    return score, number(score, run.scores[model][subset][score]), interval


def model_label(run: Run, model: str) -> str:
    return f"{model} (partial)" if run.coverage[model]["partial"] else model


def score_table(run: Run) -> str:
    scoring = protocol_of(run).scoring
    shown = [
        (model, name) for model, subsets in run.scores.items() for name in subsets if name not in scoring.hidden_subsets
    ]
    columns = [score for score in scoring.shown if any(score in run.scores[model][name] for model, name in shown)]
    labels = 2 if len(shown) > len(run.scores) else 1
    rows = []
    for model, subset in shown:
        scores = run.scores[model][subset]
        values = [number(score, scores[score]) if score in scores else "" for score in columns]
        rows.append([*[model_label(run, model), subset][:labels], *values, headline(run, model, subset)[2]])
    leads = dict.fromkeys(headline(run, model, subset)[0] for model, subset in shown)
    header = [*["model", "subset"][:labels], *columns, f"95% of {' or '.join(leads)}"]
    lines = [terminal.table(header, rows, labels), "", *filter(None, [scoring.footnote]), *_provenance(run)]
    lines += [f"failed: {', '.join(run.failed)}"] * bool(run.failed)
    return terminal.printable("\n".join(lines))


def _provenance(run: Run) -> list[str]:
    models = defaultdict(list)
    for model, signature in run.signatures.items():
        models[signature, coverage_line(run.coverage[model])].append(model)
    return [
        line
        for (signature, coverage), names in models.items()
        for line in [f"{', '.join(names)}:"] * (len(models) > 1) + [f"signature  {signature}", f"coverage   {coverage}"]
    ]


def coverage_line(coverage: dict[str, Any]) -> str:
    parts = [f"{coverage[name]['scored']} of {coverage[name]['of']} {name}" for name in ("videos", "tracks", "frames")]
    parts += [f"{coverage['missing_frames']} missing frames scored as failures"] * bool(coverage["missing_frames"])
    return ", ".join(parts) + "; a partial result" * coverage["partial"]
