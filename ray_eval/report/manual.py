"""Each benchmark's manual, for the terminal and for docs/benchmarks.md, from one source."""

import textwrap

from ray_eval.benchmarks import BENCHMARKS, Benchmark
from ray_eval.report import terminal


def overview() -> str:
    rows = [[one.name, one.split or "", one.scoring.shown[0], one.manual.summary] for one in BENCHMARKS.values()]
    return terminal.table(["benchmark", "split", "headline", "what it is"], rows, labels=4)


def as_text(benchmark: Benchmark) -> str:
    paragraphs = [
        textwrap.fill(
            body.replace("`", ""), 110, initial_indent=f"{title:17}", subsequent_indent=" " * 17, break_on_hyphens=False
        )
        for title, body in _sections(benchmark).items()
    ]
    return "\n".join([f"{benchmark.name}: {benchmark.manual.summary}", "", *paragraphs])


def all_as_markdown() -> str:
    return "\n".join(map(_as_markdown, BENCHMARKS.values()))


def _as_markdown(benchmark: Benchmark) -> str:
    items = [f"- **{title}:** {body}" for title, body in _sections(benchmark).items()]
    return "\n".join([f"## {benchmark.name}", "", f"{benchmark.manual.summary}.", "", *items, ""])


def _sections(benchmark: Benchmark) -> dict[str, str]:
    manual = benchmark.manual
    options = [f"--split {benchmark.split}"] * bool(benchmark.split)
    options += [f"--{name.replace('_', '-')}" + " FILE" * (name == "vocabulary") for name in sorted(benchmark.options)]
    sections = {
        "Command": f"`ray-eval score {benchmark.name} --truth URI --pred URI {' '.join(f'[{o}]' for o in options)}`",
        "Truth": manual.truth,
        "Prediction": manual.prediction,
        "Scores": ", ".join(f"`{score.name}`" for score in benchmark.scoring.scores),
        "Rules": manual.rules,
        "Checked against": manual.checked_against,
        "Our own rule": manual.ours,
    }
    return {title: body for title, body in sections.items() if body}
