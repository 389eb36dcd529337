"""`--log`: recording scores in MLflow, Weights & Biases or TensorBoard. Importing this package loads none of them."""

from collections.abc import Iterable
from importlib.util import find_spec

from ray_eval.errors import InputError

TRACKERS = ("mlflow", "wandb", "tensorboard")  # each is the name of its library, and of the extra that brings it


def installed_trackers(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return each tracker's name once. Raises InputError for one that is unknown or not installed."""
    names = tuple(dict.fromkeys([given] if isinstance(given, str) else given or ()))
    for name in names:
        if name not in TRACKERS:
            raise InputError(f"unknown tracker {name!r}. Choose one of {', '.join(TRACKERS)}.")
        library = find_spec(name)
        if library is None or library.origin is None:  # a folder of its logs would pass for a package
            raise InputError(f"logging to {name} needs its library. Install ray-eval with the extra `{name}`.")
    return names
