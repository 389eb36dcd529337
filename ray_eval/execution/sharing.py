"""Whether other nodes see the driver's local paths."""

import os
import socket
from dataclasses import dataclass
from functools import cache

from ray_eval.errors import SetupError


@dataclass(frozen=True)
class SharedPath:
    """A path of the user's, and the file whose presence shows that a node sees it."""

    path: str
    proof: str


@cache
def require_visible(shared: SharedPath) -> None:
    """Raise SetupError unless this worker sees the path. It looks only until it has seen it once."""
    if not os.path.exists(shared.proof):
        raise SetupError(
            f"the node {socket.gethostname()} does not see the driver's {shared.path}. "
            "On a cluster, use s3://, gs://, az:// or a mount that every node shares at the same path."
        )
