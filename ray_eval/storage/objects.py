"""Whole files by URI, wherever they lie."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import filterfalse
from typing import Any, BinaryIO

from ray_eval.errors import InputError
from ray_eval.storage.files import Stat
from ray_eval.storage.sightings import Look, Question, Sighting, digest_of, is_witnessed, joint_digest, note
from ray_eval.storage.stores import local
from ray_eval.storage.stores.dispatch import backend, for_each
from ray_eval.storage.uris import is_remote

_FILES_AT_ONCE = 32


def ask(question: Question, uris: Sequence[str]) -> list[Any]:
    """Return the answers for URIs of one place. Inputs are looked at only this way, so that a witness sees it all."""
    answers = for_each(getattr(backend(uris[0]), question), uris) if uris else []
    for uri, answer in zip(uris, answers, strict=True):
        note((question, uri), answer)
    return answers


def still_true(earlier: Sequence[Sighting]) -> list[bool]:
    """Return, for each sighting, whether taking its looks again gives the same answers."""

    def answer_digest(look: Look) -> bytes:
        question, uri = look
        try:
            return digest_of(getattr(backend(uri), question)(uri))
        except InputError:  # The work is then done again, and meets the error where it can be explained.
            return b""

    looks_by_sighting = [sighting.looks for sighting in earlier]
    looks = list({look: None for some in looks_by_sighting for look in some})
    remote = next((uri for _, uri in looks if is_remote(uri)), None)
    digests = dict(zip(looks, for_each(answer_digest, looks, remote), strict=True))
    return [
        joint_digest(digests[look] for look in some) == sighting.digest
        for sighting, some in zip(earlier, looks_by_sighting, strict=True)
    ]


def stat(uri: str) -> Stat | None:
    """Return the file's size and stamp, or None if no file is there."""
    return ask("stat", [uri])[0]


def read(uri: str) -> bytes:
    """Return a whole file. Raise InputError if it is absent or unreadable."""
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
    """Return a file to read from start to end. From a bucket, a broken body is resumed where it broke."""
    if is_witnessed():
        stat(uri)
    return backend(uri).stream(uri)


def write(uri: str, data: bytes) -> None:
    """Put a whole file in place at once, making its folders."""
    with create(uri) as file:
        file.write(data)


def create(uri: str) -> AbstractContextManager[BinaryIO]:
    """Return a file to write from start to end. It appears, whole, only if the block succeeds."""
    return backend(uri).create(uri)


def remove(uris: Iterable[str], check: Callable[[], None] = lambda: None) -> None:
    """Remove those of the files that exist, and local folders that this leaves empty. `check` comes before each."""
    uris = list(uris)

    def checked_paths() -> Iterator[str]:
        for path in filterfalse(is_remote, uris):
            check()
            yield path

    local.remove(checked_paths())
    if remote := [uri for uri in uris if is_remote(uri)]:
        check()  # Or else every thread might read the lock for itself.
        for_each(partial(backend(remote[0]).remove_one, check=check), remote)


def walk(uri: str) -> dict[str, Stat]:
    """Return every file below a folder, litter included, by relative path."""
    return backend(uri).walk(uri)
