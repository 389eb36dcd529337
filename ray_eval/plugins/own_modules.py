"""Which modules belong to a plug-in and not to a library, and importing those afresh from their source."""

import contextlib
import inspect
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

FILE_MODULE = "ray_eval_plugin"  # the `__name__` under which a plug-in's file runs
_STANDARD = Path(os.__file__).parent


class OwnModules:
    """Those of an entry point's `package`, and of any other that is neither installed nor partly compiled."""

    def __init__(self, package: str | None = None) -> None:
        self._package = package

    @contextlib.contextmanager
    def imported_afresh(self) -> Iterator[None]:
        """Let the block import them as their files are now. The program's own copies and path are then put back."""
        path, programs = list(sys.path), self.loaded()
        for name in programs:
            del sys.modules[name]
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            for name in self.loaded():
                del sys.modules[name]
            sys.modules.update(programs)
            sys.path[:] = path

    def loaded(self) -> dict[str, ModuleType]:
        """Return those that are imported now, in the order of their names."""
        modules = dict(sorted(sys.modules.copy().items()))
        # Not getattr, which would wake a module that loads lazily.
        specs = {name: inspect.getattr_static(module, "__spec__", None) for name, module in modules.items()}
        specs = {name: spec for name, spec in specs.items() if isinstance(spec, ModuleSpec) and spec.name == name}
        compiled = {name for name, spec in specs.items() if isinstance(spec.loader, ExtensionFileLoader)}
        loose = {name for name, spec in specs.items() if "." not in name and _is_loose(spec)}
        packages = loose.difference(map(package_of, compiled)) | {self._package}
        return {name: modules[name] for name in specs if package_of(name) in packages and name not in compiled}

    def would_hold(self, name: str) -> bool:
        """Return whether the module would be one of them, without importing it."""
        package = package_of(name)
        if package in sys.modules:
            return package in self.loaded()
        spec = self.find_spec(package, None)
        return spec is not None and _is_loose(spec)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Return what Python's other finders find, but with a loader that ignores bytecode where it may be stale."""
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and type(spec.loader) is SourceFileLoader and (package_of(name) == self._package or _is_loose(spec)):
            spec.loader = _WithoutBytecode(name, str(spec.origin))
        return spec


class _WithoutBytecode(SourceFileLoader):
    """Python trusts bytecode while the source has the same size and second, so it can outlive a quick edit."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def package_of(module: str) -> str:
    return module.partition(".")[0]


def _is_loose(spec: ModuleSpec) -> bool:
    """Return whether the module lies outside Python, this package and all that an installer has copied."""
    places = list(spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else []))
    is_exempt = package_of(spec.name) in ("ray_eval", "__main__")
    return bool(places) and not is_exempt and not any(_is_installed(Path(place), spec.name) for place in places)


def _is_installed(place: Path, module: str) -> bool:
    if place.is_relative_to(_STANDARD) or {"site-packages", "dist-packages"}.intersection(place.parts):
        return True
    # `pip install --target` fills a folder of any name, and lists there what it has put in it.
    root = place.absolute().parents[min(module.count("."), len(place.absolute().parents) - 1)]
    starts = f"{package_of(module)}/", f"{package_of(module)}.py,"
    records = (record.read_text(errors="replace") for record in root.glob("*.dist-info/RECORD"))
    return any(line.startswith(starts) for record in records for line in record.splitlines())
