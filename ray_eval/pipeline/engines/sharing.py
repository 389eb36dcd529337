"""Whether other nodes see the driver's local paths."""

import os
import socket
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ray_eval.errors import InputError, RayEvalError

MARKER = "shared-"  # how the names begin of the files under work/ that other nodes look for


@dataclass(frozen=True)
class SharedPath:
    """A path of the user's, and the file whose presence shows that a node sees it."""

    path: str
    proof: str


def local_inputs(uris: Iterable[str]) -> list[SharedPath]:
    """The URIs that are local paths. One that even the driver lacks is another fault, with its own message."""
    return [SharedPath(path, path) for path in (os.path.abspath(uri) for uri in uris if _is_local(uri))]


@contextmanager
def marked_output(out: str) -> Iterator[list[SharedPath]]:
    """Mark a local output folder: each node could have its own of that name, and results would scatter over them."""
    if not _is_local(out):
        yield []
        return
    work = Path(out).absolute() / "work"
    marker = work / f"{MARKER}{uuid.uuid4().hex}"
    had_work = work.exists()
    try:
        work.mkdir(exist_ok=True)
        marker.touch()
    except OSError as error:
        raise RayEvalError(f"cannot write to {out}: {error.strerror}.") from None
    try:
        yield [SharedPath(str(work.parent), str(marker))]
    finally:
        with suppress(OSError):
            marker.unlink()
            if not had_work:
                work.rmdir()


@cache
def require_visible(shared: SharedPath) -> None:
    """On a worker, once for each path."""
    if not os.path.exists(shared.proof):
        raise InputError(
            f"the node {socket.gethostname()} does not see the driver's {shared.path}. "
            "On a cluster, use s3:// or a mount that every node shares at the same path."
        )


def _is_local(uri: str) -> bool:
    return "://" not in uri and os.path.exists(uri)
