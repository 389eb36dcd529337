"""Where tasks run: in a pool on this machine, or on Ray. Importing this package loads neither Ray nor NumPy."""

from ray_eval.execution.activity import concerning
from ray_eval.execution.backend import KeptDying
from ray_eval.execution.calls import Ref, Stage
from ray_eval.execution.compute import Compute
from ray_eval.execution.engine import Engine
from ray_eval.execution.sharing import SharedPath
from ray_eval.execution.stopping import RESUME, stop_if_cancelled
from ray_eval.execution.waiting import gather

__all__ = [
    "RESUME",
    "Compute",
    "Engine",
    "KeptDying",
    "Ref",
    "SharedPath",
    "Stage",
    "concerning",
    "gather",
    "stop_if_cancelled",
]
