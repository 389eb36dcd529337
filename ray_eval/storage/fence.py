"""Changing a folder only while it is ours."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from ray_eval.errors import RayEvalError
from ray_eval.storage import local
from ray_eval.storage.files import Stat
from ray_eval.storage.objects import for_each
from ray_eval.storage.uris import is_remote


@dataclass(frozen=True)
class Fence(ABC):
    """The right to change a folder, for as long as the lock at the URI `lock` holds `token`. It can be pickled."""

    lock: str
    token: str

    @abstractmethod
    def check(self, *, afresh: bool = False) -> None:
        """Raise RayEvalError if the folder is, or may be, no longer ours. Cheap, unless `afresh` forbids a cache."""

    def write(self, uri: str, data: bytes) -> Stat:
        """Put a whole file in place at once. Returns what `stat` would say of it."""
        if is_remote(uri):
            from ray_eval.storage import s3_fenced

            return s3_fenced.write(uri, data, self.check)
        self.check()
        with local.create(uri) as file:
            file.write(data)
            self.check()  # Writing takes time, and the file appears only now.
        if written := local.stat(uri):
            return written
        raise RayEvalError(f"{uri} was removed during the run. Run the same command to resume.")

    def remove(self, uris: Iterable[str]) -> None:
        """Remove those of the files that exist, and local folders that this leaves empty."""
        uris = list(uris)
        local.remove(self._each_checked(uri for uri in uris if not is_remote(uri)))
        if remote := [uri for uri in uris if is_remote(uri)]:
            from ray_eval.storage import s3_fenced

            self.check()  # Or else every thread might read the lock for itself.
            for_each(partial(s3_fenced.remove_one, check=self.check), remote)

    def _each_checked(self, paths: Iterable[str]) -> Iterator[str]:
        for path in paths:
            self.check()
            yield path
