"""Changing a folder only while it is ours."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from ray_eval.storage.files import Stat
from ray_eval.storage.objects import remove
from ray_eval.storage.stores.dispatch import backend


@dataclass(frozen=True)
class Fence(ABC):
    """The right to change a folder, for as long as the lock at the URI `lock` holds `token`. It can be pickled."""

    lock: str
    token: str

    @abstractmethod
    def check(self, *, afresh: bool = False) -> None:
        """Raise RayEvalError if the folder is, or may be, no longer ours. Cheap, unless `afresh` forbids a cache."""

    def write(self, uri: str, data: bytes) -> Stat:
        """Put a whole file in place at once, and return what `stat` would say of it."""
        return backend(uri).write_fenced(uri, data, self.check)

    def remove(self, uris: Iterable[str]) -> None:
        """Remove those of the files that exist, and local folders that this leaves empty."""
        remove(uris, self.check)
