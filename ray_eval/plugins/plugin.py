"""A loaded plug-in, in the forms that travel: whole to the workers, and without its code into a run's folder."""

import functools
import pickle
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from ray_eval import kit
from ray_eval.errors import PluginError
from ray_eval.plugins.assembly import assemble
from ray_eval.plugins.failures import blaming
from ray_eval.protocol.benchmark import Benchmark

_DESCRIBED = ("name", "version", "extends", "predictions", "split", "headline", "summary")


@dataclass(frozen=True)
class Plugin:
    origin: str  # its file or entry point, for messages
    digest: str  # of its source, and of the values that its functions use
    pickled: bytes  # its definition with its own code inside, so that no worker needs its files

    @classmethod
    def of(cls, definition: kit.Benchmark, origin: str, digest: str = "", own: Collection[ModuleType] = ()) -> "Plugin":
        from ray_eval.plugins.pickling import pickled

        return cls(origin, digest, pickled(definition, own))

    @property
    def version(self) -> str:
        return f"{_definition_of(self).version}+{self.digest}"

    def benchmark(self) -> Benchmark:
        return assemble(_definition_of(self), self.origin)

    def description(self) -> dict[str, Any]:
        """Return all that is needed to compare its results, as plain values."""
        definition = _definition_of(self)
        metrics = [
            {"name": one.name, "lower_is_better": bool(one.lower_is_better), "decimals": one.decimals}
            for one in definition.metrics
        ]
        return {key: getattr(definition, key) for key in _DESCRIBED} | {"metrics": metrics}


def described(
    description: dict[str, Any], tracks: Callable[[kit.Files, str | None], Iterable[kit.Track]] | None = None
) -> kit.Benchmark:
    """Return a definition that averages stored scores as the plug-in does. A run's folder never holds code to run."""
    metrics = [kit.Metric(**one, from_pixels=_not_at_hand, worst=0) for one in description["metrics"]]
    own_tracks = None if description["extends"] else tracks or _not_at_hand
    return kit.Benchmark(**{key: description[key] for key in _DESCRIBED}, metrics=metrics, tracks=own_tracks)


def _not_at_hand(*arguments: Any) -> Any:
    raise PluginError("a run's folder does not hold its plug-in's code. Name the plug-in to score with it.")


@functools.lru_cache(maxsize=32)
def _definition_of(plugin: Plugin) -> kit.Benchmark:
    with blaming(plugin.origin, "on its way to a worker, which needs every library that it imports"):
        return pickle.loads(plugin.pickled)
