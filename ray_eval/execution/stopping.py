"""How work ends early: because it was cancelled, or because it stalled."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ray_eval.errors import InputError, RayEvalError

RESUME = "Finished work is kept: run the same command again to resume."
GRACE_SECONDS = 5.0  # how long a cancelled task may take to notice

_is_cancelled: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)


class Cancelled(BaseException):
    """Unwinds a cancelled task. Not an Exception, so that no handler takes it for a model's failure."""


def stop_if_cancelled() -> None:
    """End the calling task if nobody wants its result any more. Call it between batches and before writing."""
    if _is_cancelled.get()():
        raise Cancelled


@contextmanager
def cancelled_when(condition: Callable[[], bool]) -> Iterator[None]:
    """Make `stop_if_cancelled` follow `condition` in this thread."""
    token = _is_cancelled.set(condition)
    try:
        yield
    finally:
        _is_cancelled.reset(token)


def stall_seconds() -> float:
    """How long a run may go without any task finishing."""
    text = os.environ.get("RAY_EVAL_STALL_SECONDS") or "900"
    try:
        seconds = float(text)
    except ValueError:
        seconds = 0
    if not seconds > 0:
        raise InputError(f"RAY_EVAL_STALL_SECONDS must be a positive number of seconds, not {text!r}.")
    return seconds


def stalled(seconds: float, hint: str = "") -> RayEvalError:
    return RayEvalError(
        f"the run stalled: no task finished for {seconds:g} s. {hint}{RESUME}\n"
        "If tasks are only slow, raise RAY_EVAL_STALL_SECONDS."
    )
