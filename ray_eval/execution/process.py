"""Keeping the caller's process as it was: Ray sets environment variables and takes over SIGTERM."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def undoing_changes(environment: dict[str, str]) -> Iterator[None]:
    """Add to the environment for a while; afterwards it and the handler of SIGTERM are as before."""
    before, handler = dict(os.environ), signal.getsignal(signal.SIGTERM)
    os.environ.update(environment)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
        if handler is not None and owns_signals():
            signal.signal(signal.SIGTERM, handler)


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Let SIGTERM run clean-ups as Ctrl-C does, unless the program has its own plan for it."""
    if not owns_signals() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    terminated = False

    def terminate(*_: object) -> None:
        nonlocal terminated
        terminated = True
        sys.exit(128 + signal.SIGTERM)

    signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if terminated:
            terminate()  # again: passing through one of Ray's waits, the exit loses its status


def owns_signals() -> bool:
    return threading.current_thread() is threading.main_thread()
