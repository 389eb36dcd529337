"""The `ray-eval` command. It parses and prints; each command imports what it needs, so that `--help` is quick.

This module imports next to nothing, so that `main` is there to meet Ctrl-C from the first moment.
"""

import gc
import os
import signal
import sys
from typing import Any, NoReturn


def main() -> None:
    # Nothing here needs BLAS's threads, which spin at start-up on the cores that would be counting.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage: by default, collecting takes a fifth of a small run.
    gc.set_threshold(100_000)
    was_interrupted = False

    def interrupt(*_: object) -> NoReturn:
        nonlocal was_interrupted
        was_interrupted = True
        raise KeyboardInterrupt

    try:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, interrupt)
        from ray_eval.cli.group import run_command

        run_command()
    except (KeyboardInterrupt, Exception):
        # An import that is interrupted may fail as anything: NumPy's gives an ImportError.
        if not was_interrupted:
            raise
        sys.exit("\nAborted!")  # as Click ends a command
    finally:
        gc.freeze()


def __getattr__(name: str) -> Any:
    if name != "commands":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ray_eval.cli.group import commands

    return commands
