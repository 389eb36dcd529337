"""Exact, fast scoring of video and referring segmentation.

The names in `__all__` and in `ray_eval.kit` are the whole public interface. Every other submodule is internal, and may
change in any release.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ray_eval.errors import InputError, RayEvalError
from ray_eval.version import __version__

if TYPE_CHECKING:
    from ray_eval.api.evaluator import Evaluator
    from ray_eval.api.score import score
    from ray_eval.report.comparison.api import Comparison, compare
    from ray_eval.runs.run import Run, load

__all__ = ["Comparison", "Evaluator", "InputError", "RayEvalError", "Run", "__version__", "compare", "load", "score"]

# Imported at first use, so that `ray-eval --help` does not wait for NumPy.
_HOMES = {
    "score": "api.score",
    "Evaluator": "api.evaluator",
    "Run": "runs.run",
    "load": "runs.run",
    "compare": "report.comparison.api",
    "Comparison": "report.comparison.api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"ray_eval.{_HOMES[name]}"), name)
