"""Whole files by URI, wherever they lie."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, BinaryIO, TypeVar

from ray_eval.errors import InputError
from ray_eval.storage import local, sightings
from ray_eval.storage.files import Stat
from ray_eval.storage.sightings import Look, Question, Sighting
from ray_eval.storage.uris import is_remote

Item = TypeVar("Item")
Result = TypeVar("Result")
_FILES_AT_ONCE = 32


def backend(uri: str) -> ModuleType:
    """The module that serves this URI. S3's is imported on first use, as its libraries take half a second."""
    if not is_remote(uri):
        return local
    from ray_eval.storage import s3

    return s3


def for_each(function: Callable[[Item], Result], items: Sequence[Item], place: str | None = None) -> list[Result]:
    """Apply a function to items, in parallel if each call waits for a network. They are URIs, or lie at `place`."""
    if len(items) < 2 or not _is_reachable_store(place or str(items[0])):
        return [function(item) for item in items]
    from ray_eval.storage.s3_retry import request_pool

    with request_pool() as pool:
        return list(pool.map(function, items))


def _is_reachable_store(uri: str) -> bool:
    """Connects, or else every thread would make a client of its own. A refusal is left for the calls to meet."""
    if not is_remote(uri):
        return False
    from ray_eval.storage.s3_client import connect

    try:
        connect(uri)
    except InputError:
        return False
    return True


def ask(question: Question, uris: Sequence[str]) -> list[Any]:
    """Return the answers for URIs of one place. Inputs are looked at only this way, so that a witness sees it all."""
    answers = for_each(getattr(backend(uris[0]), question), uris) if uris else []
    for uri, answer in zip(uris, answers, strict=True):
        sightings.note((question, uri), answer)
    return answers


def still_true(earlier: Sequence[Sighting]) -> list[bool]:
    """Return, for each sighting, whether taking its looks again gives the same answers."""

    def answer_digest(look: Look) -> bytes:
        question, uri = look
        try:
            return sightings.digest_of(getattr(backend(uri), question)(uri))
        except InputError:  # The work is then done again, and meets the error where it can be explained.
            return b""

    looks_by_sighting = [sighting.looks for sighting in earlier]
    looks = list({look: None for some in looks_by_sighting for look in some})
    remote = next((uri for _, uri in looks if is_remote(uri)), None)
    digests = dict(zip(looks, for_each(answer_digest, looks, remote), strict=True))
    return [
        sightings.joint_digest(digests[look] for look in some) == sighting.digest
        for sighting, some in zip(earlier, looks_by_sighting, strict=True)
    ]


def stat(uri: str) -> Stat | None:
    """None unless a file or object is there."""
    return ask("stat", [uri])[0]


def read(uri: str) -> bytes:
    """A whole file. InputError if it is absent or unreadable."""
    with stream(uri) as file:
        return file.read()


def read_each(uris: Sequence[str]) -> Iterator[bytes | None]:
    """Yield whole files in order, fetching some at a time. None stands for one that is not there."""

    def read_if_there(uri: str) -> bytes | None:
        try:
            return read(uri)
        except InputError:
            if stat(uri):
                raise
            return None

    for first in range(0, len(uris), _FILES_AT_ONCE):
        yield from for_each(read_if_there, uris[first : first + _FILES_AT_ONCE])


def stream(uri: str) -> AbstractContextManager[BinaryIO]:
    """A file to read from start to end. On S3 a broken body is resumed where it broke."""
    if sightings.is_witnessed():
        stat(uri)
    return backend(uri).stream(uri)


def write(uri: str, data: bytes) -> None:
    """Put a whole file in place at once, making its folders."""
    with create(uri) as file:
        file.write(data)


def create(uri: str) -> AbstractContextManager[BinaryIO]:
    """A file to write from start to end. It appears, whole, only if the block succeeds."""
    return backend(uri).create(uri)


def remove(uris: Iterable[str]) -> None:
    """Remove those of the files that exist, and local folders that this leaves empty."""
    uris = list(uris)
    local.remove(uri for uri in uris if not is_remote(uri))
    if remote := [uri for uri in uris if is_remote(uri)]:
        # One request each: deleting in bulk needs a checksum that stores disagree about.
        for_each(backend(remote[0]).remove_one, remote)


def walk(uri: str) -> dict[str, Stat]:
    """Every file below a folder, litter included, by relative path."""
    return backend(uri).walk(uri)
