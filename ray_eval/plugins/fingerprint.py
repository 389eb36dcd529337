"""A digest of a plug-in's source and of the values that its functions use, such as a constant read from a file.

A pickle's bytes would not do: they hold paths, random ids, and sets in an order that differs between processes.
"""

import contextlib
import copyreg
import dis
import hashlib
import pickle
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from ray_eval import kit
from ray_eval.plugins.own_modules import FILE_MODULE, OwnModules

_PLAIN = (type(None), bool, int, float, complex, str, bytes)


def fingerprint(definition: kit.Benchmark, source: bytes, own: OwnModules) -> str:
    """Return the digest. Raises ValueError if a function imports an own module, whose edits it would then miss."""
    files = (vars(module).get("__file__") for module in own.loaded().values())
    sources = [source, *(Path(file).read_bytes() for file in files if file and Path(file).is_file())]
    values = _Values(own)
    # Field by field, so that a new field of the kit does not change every digest.
    metrics = [(one.name, one.from_counts, one.from_pixels, one.worst) for one in definition.metrics]
    shown = [(one.lower_is_better, one.decimals) for one in definition.metrics], definition.headline
    scored = definition.extends, definition.tracks, definition.predictions, metrics
    return _joined([values.digest((sources, scored, shown)), *values.digests_of_attributes()]).hex()[:8]


class _Values:
    """Of a module, only the attributes that some function names count. Others may differ at each load, to no effect."""

    def __init__(self, own: OwnModules) -> None:
        self._own, self._own_names = own, {FILE_MODULE, "__main__", *own.loaded()}
        self._modules: dict[str, ModuleType] = {}  # own ones that were met
        self._names: set[str] = set()  # that the functions met so far use
        self._digests: dict[int, tuple[Any, bytes]] = {}  # by id, with the value, which keeps that id taken

    def digest(self, value: Any) -> bytes:
        if type(value) in _PLAIN:
            return _joined([repr(value).encode()])
        if id(value) not in self._digests:
            self._digests[id(value)] = value, b"itself"
            parts = [*map(self.digest, self._parts(value))]
            self._digests[id(value)] = value, _joined(sorted(parts) if isinstance(value, set | frozenset) else parts)
        return self._digests[id(value)][1]

    def digests_of_attributes(self) -> list[bytes]:
        """Return one for each named attribute of the modules that were met, and of those that these lead to."""
        found: dict[tuple[str, str], bytes] = {}
        while waiting := self._named_attributes() - found.keys():
            for module, name in sorted(waiting):
                found[module, name] = self.digest((name, vars(self._modules[module])[name]))
        return [found[key] for key in sorted(found)]

    def _named_attributes(self) -> set[tuple[str, str]]:
        held = ((module, name) for module, contents in self._modules.items() for name in vars(contents))
        return {(module, name) for module, name in held if name in self._names and not name.startswith("__")}

    def _parts(self, value: Any) -> Iterable[Any]:
        """Return what the value consists of. Code is covered by its source, and a library's by its name."""
        if type(value) in (list, tuple) or isinstance(value, set | frozenset):
            return type(value).__name__, *value
        if type(value) in (dict, MappingProxyType):
            return "dict", *value.items()
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
        if isinstance(value, ModuleType):
            if value.__name__ in self._own_names:
                self._modules[value.__name__] = value
            return [value.__name__]
        if isinstance(value, FunctionType):
            return self._parts_of_function(value)
        if isinstance(value, type):
            return self._parts_of_class(value)
        if isinstance(value, property):
            return [value.fget]
        is_wrapper = (callable(value) or isinstance(value, classmethod)) and hasattr(value, "__wrapped__")
        if is_wrapper and type(value).__module__ not in self._own_names:
            return [value.__wrapped__]  # a cached or a compiled function, whose other state comes of its use
        return _as_pickled(value)

    def _parts_of_class(self, kind: type) -> Iterator[Any]:
        yield kind.__qualname__
        if kind.__module__ in self._own_names:
            yield kind.__bases__
            yield {name: one for name, one in vars(kind).items() if callable(one) or not name.startswith("__")}

    def _parts_of_function(self, function: FunctionType) -> Iterator[Any]:
        yield function.__name__
        is_public = getattr(sys.modules.get(function.__module__), function.__name__, None) is function
        if is_public and function.__module__ not in self._own_names:
            return
        yield from (function.__defaults__, function.__kwdefaults__, vars(function))
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # of a variable that was never set
                yield cell.cell_contents
        is_own = function.__globals__.get("__name__") in self._own_names  # and not a library's wrapper around that
        for code in _with_nested(function.__code__) if is_own else ():
            self._refuse_own_imports(code)
            self._names.update(code.co_names, (one for one in code.co_consts if isinstance(one, str)))
            used = (step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
            yield {name: function.__globals__.get(name) for name in used if not name.startswith("__")}

    def _refuse_own_imports(self, code: CodeType) -> None:
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, step in zip(steps, steps[2:], strict=False):  # an import follows its level and its names
            if step.opname == "IMPORT_NAME" and (level.argval or self._own.would_hold(step.argval)):
                raise ValueError(
                    f"the function {code.co_name} in {code.co_filename} imports {'.' * level.argval}{step.argval}, "
                    "which is no installed library, and so must be imported at the top of that file"
                )


def _as_pickled(value: Any) -> list[Any]:
    """Return what pickle would rebuild the value from; or only its type, as for a class's descriptors."""
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except (TypeError, pickle.PicklingError):
        return [type(value)]
    if isinstance(reduced, str):  # a global's name
        return [reduced]
    return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _joined(parts: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()
