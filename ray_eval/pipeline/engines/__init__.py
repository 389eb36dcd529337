"""Where a job's functions run: in this process's threads, in forks of it, or as Ray tasks."""

from ray_eval.pipeline.engines.compute import Compute
from ray_eval.pipeline.engines.engine import Engine
from ray_eval.pipeline.engines.stopping import stop_if_cancelled

__all__ = ["Compute", "Engine", "stop_if_cancelled"]
