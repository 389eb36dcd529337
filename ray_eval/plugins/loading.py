"""Finding a plug-in by its file or its entry point, and running its source."""

import contextlib
import functools
import hashlib
import os
import runpy
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from types import ModuleType

from ray_eval import kit
from ray_eval.benchmarks.registry import BENCHMARKS
from ray_eval.errors import PluginError
from ray_eval.plugins.failures import blaming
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
    """The file is run afresh each time, so that an edit counts even within one process."""
    if not path.is_file():
        raise PluginError(f"the plug-in {path} does not exist. Check the path.")
    before = set(sys.modules)
    with blaming(str(path), "to load"), _importing_from(path.parent):
        source = path.read_bytes()
        try:
            defined = runpy.run_path(str(path), run_name="ray_eval_plugin").values()
            found = {one.name: one for one in defined if isinstance(one, kit.Benchmark)}
            if chosen not in found and (chosen or len(found) != 1):
                names = ", ".join(found) or "none"
                raise ValueError(f"it must define one ray_eval.kit.Benchmark, or be named as FILE:NAME. It has {names}")
            definition = found[chosen] if chosen else next(iter(found.values()))
            return _packed(definition, str(path), _modules_beside(path), source)
        finally:
            for module in _modules_beside(path):
                if module.__name__ not in before:
                    del sys.modules[module.__name__]


@functools.cache
def _from_entry_point(name: str) -> Plugin:
    """Once per process, as Python imports its modules only once."""
    entry, *others = metadata.entry_points(group=GROUP, name=name)
    origin = f"{name} ({entry.value})"
    with blaming(origin, "to load"):
        if others:
            raise ValueError(f"{others[0].value} is installed under the same name")
        definition = entry.load()
        if not isinstance(definition, kit.Benchmark) or definition.name != name:
            raise ValueError(f"its entry point must be a ray_eval.kit.Benchmark named {name!r}")
        package = entry.module.partition(".")[0]
        return _packed(definition, origin, [one for one in _modules() if one.__name__.partition(".")[0] == package])


def _packed(definition: kit.Benchmark, origin: str, own: Sequence[ModuleType], source: bytes = b"") -> Plugin:
    """Return the plug-in with the code of its `own` modules inside, having checked that it can be put together."""
    import cloudpickle

    if definition.name in BENCHMARKS:
        raise ValueError(f"the name {definition.name} is taken by a built-in benchmark")
    sources = [source, *(Path(str(module.__file__)).read_bytes() for module in own)]
    with contextlib.ExitStack() as stack:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        plugin = Plugin.of(definition, origin, hashlib.sha256(b"\0".join(sources)).hexdigest()[:8])
    plugin.benchmark()
    return plugin


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let a file import its neighbours, and leave no bytecode that could outlive a quick edit."""
    sys.path.insert(0, str(folder))
    writes_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = writes_none
        sys.path.remove(str(folder))


def _modules_beside(path: Path) -> list[ModuleType]:
    """Return the loaded modules and packages that lie in the file's folder, other than the program and this package."""
    beside = []
    for module in _modules():
        package = module.__name__.partition(".")[0]
        home = str(path.parent / package)
        if package not in ("ray_eval", "__main__") and str(module.__file__).startswith((f"{home}.py", home + os.sep)):
            beside.append(module)
    return beside


def _modules() -> list[ModuleType]:
    """Return the loaded modules that are Python source, in the order of their names."""
    named = [one for name, one in sorted(sys.modules.items()) if type(one) is ModuleType and one.__name__ == name]
    return [module for module in named if str(vars(module).get("__file__")).endswith(".py")]
