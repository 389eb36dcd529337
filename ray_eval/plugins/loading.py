"""Finding a plug-in by its file or its entry point, and running its source afresh, so that every edit counts."""

import runpy
import sys
import threading
from importlib import metadata
from pathlib import Path

from ray_eval import kit
from ray_eval.benchmarks.registry import BENCHMARKS
from ray_eval.errors import PluginError
from ray_eval.plugins.failures import blaming
from ray_eval.plugins.fingerprint import fingerprint
from ray_eval.plugins.own_modules import FILE_MODULE, OwnModules, package_of
from ray_eval.plugins.plugin import Plugin

GROUP = "ray_eval.benchmarks"
_loading = threading.RLock()  # sys.path and sys.modules are shared by all threads


def installed_names() -> list[str]:
    return sorted(metadata.entry_points(group=GROUP).names)


def load_plugin(name: str) -> Plugin | None:
    """Return the plug-in `FILE.py`, `FILE.py:NAME` or an entry point's name; None if there is no such entry point."""
    path, _, chosen = (name, "", "") if name.endswith(".py") else name.rpartition(":")
    with _loading:
        if path.endswith(".py"):
            return _from_file(Path(path).expanduser().absolute(), chosen)
        return _from_entry_point(name) if name in installed_names() else None


def _from_file(path: Path, chosen: str) -> Plugin:
    if not path.is_file():
        raise PluginError(f"the plug-in {path} does not exist. Check the path.")
    own = OwnModules()
    with blaming(str(path), "to load"), own.imported_afresh():
        sys.path.insert(0, str(path.parent))
        source = path.read_bytes()
        defined = runpy.run_path(str(path), run_name=FILE_MODULE).values()
        found = {one.name: one for one in defined if isinstance(one, kit.Benchmark)}
        if chosen not in found and (chosen or len(found) != 1):
            names = ", ".join(found) or "none"
            raise ValueError(f"it must define one ray_eval.kit.Benchmark, or be named as FILE:NAME. It has {names}")
        definition = found[chosen] if chosen else next(iter(found.values()))
        return _packed(definition, str(path), own, source)


def _from_entry_point(name: str) -> Plugin:
    entry, *others = metadata.entry_points(group=GROUP, name=name)
    origin, own = f"{name} ({entry.value})", OwnModules(package_of(entry.module))
    with blaming(origin, "to load"), own.imported_afresh():
        if others:
            raise ValueError(f"{others[0].value} is installed under the same name")
        definition = entry.load()
        if not isinstance(definition, kit.Benchmark) or definition.name != name:
            raise ValueError(f"its entry point must be a ray_eval.kit.Benchmark named {name!r}")
        return _packed(definition, origin, own)


def _packed(definition: kit.Benchmark, origin: str, own: OwnModules, source: bytes = b"") -> Plugin:
    """Return the plug-in with the code of its `own` modules inside, having checked that it can be put together."""
    if definition.name in BENCHMARKS:
        raise ValueError(f"the name {definition.name} is taken by a built-in benchmark")
    plugin = Plugin.of(definition, origin, fingerprint(definition, source, own), own.loaded().values())
    plugin.benchmark()
    return plugin
