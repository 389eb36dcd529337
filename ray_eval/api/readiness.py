"""`ready` and `settle`: holding back the models whose files may still be on their way."""

import math
import os
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, replace

from ray_eval import storage
from ray_eval.driver.request import Request
from ray_eval.errors import InputError, SetupError

FindLastChange = Callable[[str], storage.LastChange | None]


@dataclass(frozen=True)
class Readiness:
    """What a dump must show before it is scored. By default, nothing."""

    ready: str | None = None  # the path of a marker, from the dump or from the folder of its archive
    settle: float | None = None  # seconds without a change

    def __post_init__(self) -> None:
        if self.ready is not None and not _is_relative_file(self.ready):
            raise InputError(
                f"`ready` cannot be {self.ready!r}. Name a file in each dump, or beside its archive, such as _SUCCESS."
            )
        if self.settle is not None and not (isinstance(self.settle, int | float) and 0 <= self.settle < math.inf):
            raise InputError(f"`settle` must be a number of seconds, such as 120, not {self.settle!r}.")

    def applied(self, request: Request, last_change: FindLastChange = storage.last_change) -> Request:
        """Return the request, in which the models that are not ready are pending."""
        if self.ready is None and not self.settle:
            return request
        # A pattern such as runs/{model} also matches the markers beside the archives.
        markers = {self._marker(name, posixpath.dirname(uri)) for name, uri in request.dumps.items() if self.ready}
        dumps = {name: uri for name, uri in request.dumps.items() if uri not in markers}
        place = next(filter(storage.is_remote, dumps.values()), request.out)
        reasons = storage.for_each(lambda name: self._reason(name, dumps[name], last_change), list(dumps), place)
        pending = {name: reason for name, reason in zip(dumps, reasons, strict=True) if reason}
        return replace(request, dumps=dumps).holding_back(pending)

    def _reason(self, name: str, uri: str, last_change: FindLastChange) -> str | None:
        """Return why the model must wait, if it must. The words hold no time, so that a rerun has nothing to write."""
        try:
            if self.ready is not None:
                is_folder = storage.backend(uri).is_folder(uri)
                if not is_folder and storage.stat(uri) is None:
                    return absent(uri)
                marker = self._marker(name, uri if is_folder else posixpath.dirname(uri))
                if storage.stat(marker) is None:
                    return f"waiting for {marker}"
            if self.settle:
                if (change := last_change(uri)) is None:
                    return absent(uri)
                if change.age < self.settle:
                    return f"waiting until {uri} has not changed for {self.settle:g} seconds"
        except SetupError:
            raise
        except InputError as error:  # such as a denial. Scoring it anyway might score half of it
            return f"cannot tell whether it is ready: {error}"
        return None

    def _marker(self, name: str, folder: str) -> str:
        scheme, separator, path = folder.partition("://") if storage.is_remote(folder) else ("", "", folder)
        file = os.fspath(self.ready or "").replace("{model}", name)
        return scheme + separator + posixpath.normpath(storage.join(path, file))


def absent(uri: str) -> str:
    """Return the reason for a model of which nothing has arrived."""
    return f"waiting for {uri}, which does not exist"


def _is_relative_file(path: object) -> bool:
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else ""
    is_plain = text.isprintable() and "://" not in text and not text.startswith(("/", "~"))
    return is_plain and posixpath.basename(text).strip() not in ("", ".", "..")
