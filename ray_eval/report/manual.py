"""Each benchmark's manual, for the terminal and for docs/benchmarks.md, from one source."""

import itertools
import logging
import textwrap

from ray_eval.benchmarks.options import FILE_OPTIONS, SWITCHES
from ray_eval.benchmarks.registry import by_task
from ray_eval.errors import InputError
from ray_eval.plugins.loading import installed_names, load_plugin
from ray_eval.protocol.benchmark import Benchmark
from ray_eval.report import terminal


def overview() -> str:
    """Return the built-in benchmarks by task, then the installed plug-ins. One that is broken gets a warning."""
    tasks = {**by_task(), "Installed plug-ins": _installed()}
    rows = [
        [f"  {one.name}", one.truth.split or "", one.metrics.shown[0], one.manual.summary]
        for benchmarks in tasks.values()
        for one in benchmarks
    ]
    table = iter(terminal.table(["benchmark", "split", "headline", "what it is"], rows, labels=4).splitlines())
    lines = [next(table), next(table)]
    for task, benchmarks in tasks.items():
        if benchmarks:
            lines += [task, *itertools.islice(table, len(benchmarks)), ""]
    return "\n".join([*lines, "`ray-eval benchmarks NAME` shows one's layout, scores and rules."])


def _installed() -> tuple[Benchmark, ...]:
    benchmarks = []
    for name in installed_names():
        try:
            if plugin := load_plugin(name):
                benchmarks.append(plugin.benchmark())
        except InputError as error:
            logging.getLogger("ray_eval").warning("%s", error)
    return tuple(benchmarks)


def as_text(benchmark: Benchmark) -> str:
    paragraphs = [
        textwrap.fill(
            body.replace("`", "").replace("**", ""),
            110,
            initial_indent=f"{title:17}",
            subsequent_indent=" " * 17,
            break_on_hyphens=False,
        )
        for title, body in _sections(benchmark).items()
    ]
    return "\n".join([f"{benchmark.name}: {benchmark.manual.summary}", "", *paragraphs])


def contents_as_markdown() -> str:
    """Return a table with a link to each benchmark's section."""
    rows = [f"| {task} | {', '.join(map(_link, benchmarks))} |" for task, benchmarks in by_task().items()]
    return "\n".join(["| Task | Benchmarks |", "|---|---|", *rows, ""])


def _link(benchmark: Benchmark) -> str:
    return f"[{benchmark.name}](#{benchmark.name.replace('+', '-1')})"  # which is how a second `refcoco` is anchored


def all_as_markdown() -> str:
    return "\n".join(part for task, some in by_task().items() for part in (f"## {task}\n", *map(_as_markdown, some)))


def _as_markdown(benchmark: Benchmark) -> str:
    items = [f"- **{title}:** {body}" for title, body in _sections(benchmark).items()]
    return "\n".join([f"### {benchmark.name}", "", f"{benchmark.manual.summary}.", "", *items, ""])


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
