"""The table that `ray-eval score` ends with."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ray_eval.problems import counted
from ray_eval.report import terminal
from ray_eval.runs.run import (
    Run,
    benchmark_of,
    caveats_of,
    lack_notes,
    lack_of,
    protocol_notes,
    status_of,
    unofficial_note,
)
from ray_eval.scores.subsets import Score


def percent(value: float | None) -> str:
    return "-" if value is None else _rounded(100 * value, 1)


def number(score: Score, value: float | None) -> str:
    """Return the value as papers show it: as percent, unless the score has decimals of its own."""
    return percent(value) if value is None or score.decimals is None else _rounded(value, score.decimals)


def _rounded(value: float, decimals: int) -> str:
    text = f"{value:.{decimals}f}"
    return text.removeprefix("-") if float(text) == 0 else text


def headline(run: Run, model: str, subset: str, scores: Mapping[str, Score]) -> tuple[str, str, str]:
    """Return the headline score's name, its value and its interval."""
    [(name, ends)] = run.intervals[model][subset].items()
    interval = " to ".join(number(scores[name], end) for end in ends) if ends else "-"
    return name, number(scores[name], run.scores[model][subset][name]), interval


def model_label(run: Run, model: str) -> str:
    return model + {"ok": "", "partial": " (partial)", "incomplete": " (missing frames)"}[status_of(run, model)]


def score_table(run: Run) -> str:
    metrics, by_model = benchmark_of(run).metrics, run.scores
    known = metrics.by_name
    shown = [(model, name) for model, subsets in by_model.items() for name in subsets if metrics.subsets.is_shown(name)]
    columns = [score for score in metrics.shown if any(score in by_model[model][name] for model, name in shown)]
    labels, rows, leads = 2 if len(shown) > len(by_model) else 1, [], dict[str, None]()
    for model, subset in shown:
        scores, (lead, _, interval) = by_model[model][subset], headline(run, model, subset, known)
        values = [number(known[score], scores[score]) if score in scores else "" for score in columns]
        rows.append([*[model_label(run, model), subset][:labels], *values, interval])
        leads[lead] = None
    header = [*["model", "subset"][:labels], *columns, f"95% of {' or '.join(leads)}"]
    notes = filter(None, [metrics.footnote, *caveats_of(run), unofficial_note(run), *protocol_notes(run)])
    lines = [terminal.table(header, rows, labels), "", *notes, *lacks_in(run), *_provenance(run, metrics.noun)]
    if run.failed:
        lines.append(f"failed: {', '.join(run.failed)}")
    if run.pending:
        lines.append(pending_line(run))
    return terminal.printable("\n".join(lines))


def lacks_in(run: Run) -> list[str]:
    metrics = benchmark_of(run).metrics
    return lack_notes({model: lack_of(metrics, run, model) for model in run.scores})


def pending_line(run: Run) -> str:
    names = (
        f"{name} (the scores shown are of its earlier files)" if name in run.scores else name for name in run.pending
    )
    return terminal.printable(f"pending: {', '.join(names)}")


def _provenance(run: Run, noun: str) -> Iterator[str]:
    models = defaultdict(list)
    for model, signature in run.signatures.items():
        models[signature, coverage_line(run.coverage[model], noun)].append(model)
    for (signature, coverage), names in models.items():
        if len(models) > 1:
            yield f"{', '.join(names)}:"
        yield from (f"signature  {signature}", f"coverage   {coverage}")


def coverage_line(coverage: dict[str, Any], noun: str = "video") -> str:
    nouns = {"videos": noun, "tracks": "track", "frames": "frame"}
    parts = [f"{coverage[key]['scored']} of {counted(coverage[key]['of'], name)}" for key, name in nouns.items()]
    if missing := coverage["missing_frames"]:
        parts.append(f"{counted(missing, 'missing frame')} scored as {'a failure' if missing == 1 else 'failures'}")
    if empty := coverage.get("taken_as_empty"):
        parts.append(f"{counted(empty, 'missing mask')} taken as empty")
    return ", ".join(parts) + ("; a partial result" if coverage["partial"] else "")
