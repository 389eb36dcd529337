"""A private Ray cluster that lasts as long as its driver.

A keeper process (keeper.py) starts it and is its Ray driver, so this process never imports Ray. Tasks are relayed over
a socket. The keeper clears everything away when its standard input closes, as it does however this process ends.
"""

import itertools
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from collections import deque
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from typing import Any

from ray_eval.errors import RayEvalError
from ray_eval.execution.backend import Finished, Report
from ray_eval.execution.calls import Call
from ray_eval.execution.stopping import RESUME

SETTINGS = {
    "RAY_AUTH_MODE": "token",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: stay on loopback, and do not probe for an outer address
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
}
NOT_INHERITED = {"RAY_ADDRESS", "RAY_REDIS_ADDRESS", "RAY_RUNTIME_ENV_HOOK", "RAY_JOB_CONFIG_JSON_ENV_VAR"}
LONGEST_TEMPORARY_PATH = 16  # Ray's sockets lie some 85 bytes below it, and a socket's path ends at 103


class _Held:
    """The handle of parts that the keeper holds under a task's number."""

    def __init__(self, number: int, released: deque[int]) -> None:
        self.number, self._released = number, released

    def __del__(self) -> None:
        self._released.append(self.number)  # sent with the next task: a finalizer may interrupt a send


class EmbeddedCluster:
    """A backend."""

    most_deaths = 5
    lost_nodes = 0

    def __init__(self, cpus: int, gpus: int) -> None:
        self.workers, self.window = cpus, 2 * cpus
        self._numbers = itertools.count()
        self._reports: dict[int, Report] = {}
        self._released: deque[int] = deque()
        with ExitStack() as exits:
            self._start_keeper(exits, cpus, gpus)
            try:
                fault = self._keeper.recv()
            except (EOFError, OSError):
                fault = "it crashed"
            if fault:
                raise RayEvalError(f"Ray could not start here: {fault}\nChoose the engine local.")
            self._exits = exits.pop_all()
        self._listener = threading.Thread(target=self._listen, name="ray-eval-relay", daemon=True)
        self._listener.start()

    def shortage(self) -> str:
        return ""

    def submit(self, call: Call, handles: list[_Held], report: Report) -> None:
        number = next(self._numbers)
        self._reports[number] = report
        released = [self._released.popleft() for _ in range(len(self._released))]
        try:
            self._keeper.send(
                (number, call.stage, call.pickled, call.keeps, [handle.number for handle in handles], released)
            )
        except OSError:
            report(_crashed())

    def close(self) -> None:
        self._exits.close()
        self._listener.join()
        self._keeper.close()

    def _start_keeper(self, exits: ExitStack, cpus: int, gpus: int) -> None:
        too_long = len(os.fsencode(tempfile.gettempdir())) > LONGEST_TEMPORARY_PATH
        folder = exits.enter_context(tempfile.TemporaryDirectory(prefix="rayeval", dir="/tmp" if too_long else None))
        environment = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED} | SETTINGS
        environment["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        environment["PYTHONPATH"] = os.pathsep.join(os.path.abspath(path) for path in sys.path)
        self._keeper, far_end = Pipe()
        # In place of the current folder, which `-c` puts first and which could shadow any module.
        program = "import sys; sys.path[:] = filter(None, sys.path); from ray_eval.execution.keeper import keep; keep()"
        with far_end:
            process: Any = subprocess.Popen(
                [sys.executable, "-c", program, folder, str(cpus), str(gpus), str(far_end.fileno())],
                env=environment,
                pass_fds=[far_end.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is for the driver, which then ends things in order
            )
        exits.callback(process.wait)
        exits.callback(process.stdin.close)

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._deliver(*self._keeper.recv())
        while self._reports:
            self._reports.popitem()[1](_crashed())

    def _deliver(self, number: int, ending: Any) -> None:
        if isinstance(ending, Finished) and ending.handle:
            ending = Finished(ending.outcome, _Held(number, self._released))
        self._reports.pop(number)(ending)


def _crashed() -> RayEvalError:
    return RayEvalError(f"the embedded Ray cluster crashed or was killed, perhaps for memory. {RESUME}")
