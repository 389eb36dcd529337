"""Joining a cluster that someone else started. Ray retries a wrong address for minutes, so it is tried here first."""

import os
import socket
from contextlib import AbstractContextManager

from ray_eval.errors import InputError, RayEvalError
from ray_eval.pipeline.engines import ray_api

FROM_OUTSIDE = "Run ray-eval on one of the cluster's nodes, or send it there with `ray job submit`."


def joined_cluster(address: str) -> AbstractContextManager[None]:
    """Be a driver of the cluster at HOST:PORT, or for `auto` of the one on this machine."""
    if "://" in address:
        raise InputError(
            f"the Ray address (--address or RAY_ADDRESS) must be HOST:PORT or auto, not a URL. {FROM_OUTSIDE}"
        )
    if address == "auto":
        address = ray_api.find_address() or ""
        if not address:
            raise RayEvalError("no Ray cluster runs on this machine. Start one, or drop the address.")
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 65536):
        raise InputError(f"the Ray address (--address or RAY_ADDRESS) must be HOST:PORT or auto, not {address!r}.")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=10) as connection:
            if not (os.environ.get("RAY_USE_TLS") or _speaks_grpc(connection)):
                raise OSError("something else answers there, perhaps the dashboard; a head's own port is usually 6379")
    except (OSError, UnicodeError) as error:
        raise RayEvalError(
            f"cannot reach a Ray cluster at {address}: {getattr(error, 'strerror', None) or error}. "
            "Check the address (--address or RAY_ADDRESS), or drop it to run on this machine."
        ) from None
    if not ray_api.node_runs_here():
        raise RayEvalError(f"cannot join the Ray cluster at {address}: this machine is not a Ray node. {FROM_OUTSIDE}")
    return ray_api.connected(address)


def _speaks_grpc(connection: socket.socket) -> bool:
    """Greet in HTTP/2, which a gRPC server answers with a frame of type 4, its settings."""
    connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
    with connection.makefile("rb") as answer:
        return answer.read(4)[3:] == b"\x04"
