"""Results go to standard output; progress, warnings and errors to standard error."""

import contextlib
import io
import logging
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, TextIO

import click

from ray_eval.errors import RayEvalError
from ray_eval.report.terminal import printable

if TYPE_CHECKING:
    from ray_eval.driver.progress import Progress, ShowProgress

LINE_SECONDS = 15.0  # between lines of progress, where there is no terminal

BAD_INPUT, SOME_FAILED = 2, 3


def result(text: str) -> None:
    _echo(printable(text), sys.stdout)


def data(text: str) -> None:
    """A result for a program, which needs the names as they are, whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    _echo(text, sys.stdout)


def error(message: str) -> None:
    _tell("error", "red", message)


def _tell(label: str, colour: str, message: str) -> None:
    # To whatever sys.stderr is now: a progress bar swaps it, to keep messages above itself.
    _echo(f"{click.style(f'{label}:', fg=colour, bold=True)} {printable(message)}", sys.stderr)


def _echo(text: str, stream: TextIO) -> None:
    """A reader that has left, as `head` does, changes neither the work nor the exit status."""
    try:
        click.echo(text, stream)
    except OSError as failure:
        with open(os.devnull, "w") as nowhere:  # Python flushes what is left once more as it exits
            os.dup2(nowhere.fileno(), stream.fileno())
        if stream is sys.stdout and not isinstance(failure, BrokenPipeError):
            raise RayEvalError(f"cannot write to standard output: {failure.strerror}.") from None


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


def progress_bar(label: str) -> contextlib.AbstractContextManager["ShowProgress"]:
    """Return a block that shows progress: as a bar on a terminal, and otherwise as a line now and then."""
    return _bar(label) if sys.stderr.isatty() else _lines(label)


@contextlib.contextmanager
def _lines(label: str) -> Iterator["ShowProgress"]:
    from ray_eval.execution.ticker import Ticker
    from ray_eval.report.progress_text import progress_line

    followed: Progress | None = None

    def follow(progress: "Progress") -> None:
        nonlocal followed
        followed = progress

    def print_line() -> None:
        _tell("progress", "cyan", f"{label}: {progress_line(followed)}")

    ticker = Ticker(LINE_SECONDS, print_line)
    ticker.start()
    try:
        yield follow
    finally:
        ticker.stop(patience=1)


@contextlib.contextmanager
def _bar(label: str) -> Iterator["ShowProgress"]:
    from rich import console, progress

    from ray_eval.report.progress_text import bar_text

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[state]}"),
    )
    # Without a thread to refresh it, which would keep the engine from forking.
    screen = console.Console(stderr=True)
    with progress.Progress(*columns, console=screen, auto_refresh=False, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(label), total=None, state="listing files")

        def advance(now: "Progress") -> None:
            done, total = now.masks
            if total:
                bar.update(task, completed=done, total=total, state=bar_text(now), refresh=True)

        yield advance
