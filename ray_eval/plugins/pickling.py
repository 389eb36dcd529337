"""A plug-in's definition as bytes that hold its own code, so that no worker needs its files."""

import contextlib
import functools
import io
from collections.abc import Callable, Collection
from types import ModuleType
from typing import Any

import cloudpickle

from ray_eval import kit
from ray_eval.plugins.own_modules import FILE_MODULE

_CACHED_FUNCTION = type(functools.cache(len))
_OF_IMPORTING = ("__builtins__", "__loader__", "__path__", "__spec__")


def pickled(definition: kit.Benchmark, own: Collection[ModuleType] = ()) -> bytes:
    """Return the definition with all that it uses of its `own` modules. Libraries are only named."""
    buffer = io.BytesIO()
    with contextlib.ExitStack() as stack:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        _Pickler(buffer, {FILE_MODULE, *(module.__name__ for module in own)}).dump(definition)
    return buffer.getvalue()


class _Pickler(cloudpickle.CloudPickler):
    """By itself, cloudpickle only names a cached function, and fails on modules that refer to each other."""

    def __init__(self, file: io.BytesIO, own_names: Collection[str]) -> None:
        super().__init__(file)
        self._own_names = own_names

    def reducer_override(self, value: Any) -> Any:
        if type(value) is ModuleType and value.__name__ in self._own_names:
            contents = {name: one for name, one in vars(value).items() if name not in _OF_IMPORTING}
            return ModuleType, (value.__name__,), contents
        if type(value) is _CACHED_FUNCTION and value.__module__ in self._own_names:
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**parameters)(function)
