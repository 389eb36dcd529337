"""Results go to standard output; progress, warnings and errors to standard error."""

import contextlib
import io
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import TextIO

import click

from ray_eval.errors import RayEvalError
from ray_eval.report.terminal import printable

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
    )
    # Without a thread to refresh it, which would keep the engine from forking.
    screen = console.Console(stderr=True)
    with progress.Progress(*columns, console=screen, auto_refresh=False, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(label), total=None, state="listing files")
        started = time.monotonic()

        def advance(done: int, total: int) -> None:
            nonlocal started
            state = f"{done} of {total} masks"
            if done:
                # Over the whole count: tasks finish in bursts, which throw Rich's own estimate far off.
                rate = done / (time.monotonic() - started)
                state += f", {rate:.0f} a second, {timedelta(seconds=round((total - done) / rate))} left"
            else:
                started = time.monotonic()
            bar.update(task, completed=done, total=total, state=state, refresh=True)

        yield advance
