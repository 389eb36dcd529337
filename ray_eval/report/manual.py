"""Each benchmark's manual, for the terminal and for docs/benchmarks.md, from one source."""

import logging
import textwrap

from ray_eval.benchmarks.options import FILE_OPTIONS, SWITCHES
from ray_eval.benchmarks.registry import BENCHMARKS
from ray_eval.errors import InputError
from ray_eval.plugins.loading import installed_names, load_plugin
from ray_eval.protocol.benchmark import Benchmark
from ray_eval.report import terminal


def overview() -> str:
    """Return a table of the built-in benchmarks and the installed plug-ins. One that is broken gets a warning."""
    benchmarks, log = list(BENCHMARKS.values()), logging.getLogger("ray_eval")
    for name in installed_names():
        try:
            if plugin := load_plugin(name):
                benchmarks.append(plugin.benchmark())
        except InputError as error:
            log.warning("%s", error)
    rows = [[one.name, one.truth.split or "", one.metrics.shown[0], one.manual.summary] for one in benchmarks]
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
    options = [f"--split {benchmark.truth.split}"] if benchmark.truth.split else []
    options += [option.flag for option in SWITCHES if option.name in benchmark.options]
    options += [f"{option.flag} FILE" for option in FILE_OPTIONS if option.name in benchmark.options]
    sections = {
        "Command": f"`ray-eval score {benchmark.name} --truth URI --pred URI {' '.join(f'[{o}]' for o in options)}`",
        "Truth": manual.truth,
        "Prediction": manual.prediction,
        "Scores": ", ".join(f"`{name}`" for name in benchmark.metrics.by_name),
        "Rules": manual.rules,
        "Checked against": manual.checked_against,
        "Our own rule": manual.ours,
    }
    return {title: body for title, body in sections.items() if body}
