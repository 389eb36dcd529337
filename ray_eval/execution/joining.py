"""Joining a cluster that someone else started. Ray retries a wrong address for minutes, so it is tried here first."""

import io
import logging
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any, TextIO

import ray

from ray_eval.errors import InputError, RayEvalError
from ray_eval.execution.process import undoing_changes
from ray_eval.execution.ray_tasks import RayTasks

FROM_OUTSIDE = "Run ray-eval on one of the cluster's nodes, or send it there with `ray job submit`."
CONNECTING = {"RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1", "RAY_gcs_server_port_wait_time_s": "1"}


def join(address: str, limit: int | None, on_gpu: bool) -> RayTasks:
    """Return the backend for the cluster at HOST:PORT, or for `auto` the one on this machine."""
    if address != "auto":
        _require_head(address)
    if not _node_runs_here():
        if address == "auto":
            raise RayEvalError("no Ray cluster runs on this machine. Start one, or drop the address.")
        raise RayEvalError(f"cannot join the Ray cluster at {address}: this machine is not a Ray node. {FROM_OUTSIDE}")
    with ExitStack() as exits:
        exits.enter_context(_silenced())
        exits.callback(_disconnect)
        _connect(address)
        return RayTasks(limit=limit, on_gpu=on_gpu, leave=exits.pop_all().close)


def _require_head(address: str) -> None:
    wanted = "the Ray address (--address or RAY_ADDRESS) must be HOST:PORT or auto"
    if "://" in address:
        raise InputError(f"{wanted}, not a URL. {FROM_OUTSIDE}")
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 65536):
        raise InputError(f"{wanted}, not {address!r}.")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=10) as connection:
            if not (os.environ.get("RAY_USE_TLS") or _speaks_grpc(connection)):
                raise OSError("something else answers there, perhaps the dashboard; a head's own port is usually 6379")
    except (OSError, UnicodeError) as error:
        raise RayEvalError(
            f"cannot reach a Ray cluster at {address}: {getattr(error, 'strerror', None) or error}. "
            "Check the address (--address or RAY_ADDRESS), or drop it to run on this machine."
        ) from None


def _speaks_grpc(connection: socket.socket) -> bool:
    """Greet in HTTP/2, which a gRPC server answers with a frame of type 4, its settings."""
    connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
    with connection.makefile("rb") as answer:
        return answer.read(4)[3:] == b"\x04"


def _node_runs_here() -> bool:
    import psutil  # type: ignore[import-untyped, unused-ignore]  # Ray brings it

    return any("raylet" in (process.info["name"] or "") for process in psutil.process_iter(["name"]))


def _connect(address: str) -> None:
    try:
        with undoing_changes(CONNECTING | {"RAY_ADDRESS": address}):  # for `auto`, Ray would prefer the variable
            ray.init(address, log_to_driver=False, configure_logging=False)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        if type(error).__name__ == "AuthenticationError":  # a class that older Rays lack
            raise InputError(
                f"the Ray cluster at {address} wants its authentication token. "
                "Set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH to the one that its head was started with."
            ) from None
        reason = str(error.__cause__ or error).strip().partition("\n")[0].partition(" Last connection error")[0]
        raise RayEvalError(
            f"cannot join the Ray cluster at {address}: {reason}\n"
            "Give the head's own port (usually 6379), and use the same versions of Ray and Python as it does."
        ) from None


def _disconnect() -> None:
    with undoing_changes({}), redirect_stdout(io.StringIO()):  # it prints the repeated messages that it held back
        ray.shutdown()


@contextmanager
def _silenced() -> Iterator[None]:
    log = logging.getLogger("ray")
    level, handlers = log.level, list(log.handlers)  # connecting drops the handlers
    log.setLevel(logging.CRITICAL)
    try:
        with redirect_stdout(_WithoutRay(sys.stdout)):
            yield
    finally:
        log.setLevel(level)
        log.handlers = handlers


class _WithoutRay:
    """Standard output, less what Ray's threads write: with no switch for it, they tell of every dead worker there."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return len(text) if threading.current_thread().name.startswith("ray_") else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
