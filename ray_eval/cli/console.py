"""Results go to standard output; progress, warnings and errors to standard error."""

import contextlib
import io
import logging
import sys
from collections.abc import Callable, Iterator

import click

from ray_eval.report.terminal import printable

BAD_INPUT, SOME_FAILED = 2, 3


def result(text: str) -> None:
    click.echo(printable(text))


def error(message: str) -> None:
    _tell("error", "red", message)


def _tell(label: str, colour: str, message: str) -> None:
    # To whatever sys.stderr is now: a progress bar swaps it, to keep messages above itself.
    click.echo(f"{click.style(f'{label}:', fg=colour, bold=True)} {printable(message)}", file=sys.stderr)


class _Log(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        labels = {logging.ERROR: ("error", "red"), logging.WARNING: ("warning", "yellow")}
        _tell(*labels.get(record.levelno, ("note", "cyan")), record.getMessage())


def show_log() -> None:
    log = logging.getLogger("ray_eval")
    log.handlers, log.propagate = [_Log()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A function of the masks done and their total; None when standard error is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[state]}"),
        progress.TimeRemainingColumn(),
    )
    # Without a thread to refresh it, which would keep the engine from forking.
    screen = console.Console(stderr=True)
    with progress.Progress(*columns, console=screen, auto_refresh=False, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(label), total=None, state="listing files")

        def advance(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            rate = bar.tasks[0].speed or 0
            bar.update(task, state=f"{done} of {total} masks, {rate:.0f} a second, time left", refresh=True)

        yield advance
