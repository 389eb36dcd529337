"""What some work saw of the disk or the store, kept so that a later run can tell that nothing has changed."""

import base64
import hashlib
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple, TypeVar

Result = TypeVar("Result")
Question = Literal["stat", "names", "scan", "scan_below"]  # a function of `local` or `remote`
Look = tuple[Question, str]  # and the URI that it was asked about


class Sighting(NamedTuple):
    """The looks that were taken, at a few bytes each, and one digest of all their answers."""

    packed_looks: str
    digest: str
    listings: int  # how many of the looks list a folder. The others ask for one file's size and time

    @property
    def looks(self) -> list[Look]:
        return [(question, uri) for question, uri in json.loads(zlib.decompress(base64.b64decode(self.packed_looks)))]


class Witness:
    """Collects the looks taken within a `witnessed` block, each with the digest of its first answer."""

    def __init__(self) -> None:
        self.answers: dict[Look, bytes] = {}

    def sightings(self) -> list[Sighting]:
        """Return what was seen so far: one sighting, or none if nothing was looked at."""
        if not self.answers:
            return []
        packed = base64.b64encode(zlib.compress(json.dumps(list(self.answers)).encode())).decode()
        listings = sum(question != "stat" for question, _ in self.answers)
        return [Sighting(packed, joint_digest(self.answers.values()), listings)]


_witness: ContextVar[Witness | None] = ContextVar("witness", default=None)


@contextmanager
def witnessed() -> Iterator[Witness]:
    """Note every look that this thread takes within the block."""
    outer, token = _witness.get(), _witness.set(witness := Witness())
    try:
        yield witness
    finally:
        _witness.reset(token)
        if outer:
            outer.answers = witness.answers | outer.answers


def with_sightings(function: Callable[..., Result], *args: Any) -> tuple[list[Sighting], Result]:
    """Return what the call saw, and its result."""
    with witnessed() as witness:
        result = function(*args)
    return witness.sightings(), result


def is_witnessed() -> bool:
    return _witness.get() is not None


def note(look: Look, answer: object) -> None:
    if witness := _witness.get():
        witness.answers.setdefault(look, digest_of(answer))


def digest_of(answer: object) -> bytes:
    """Return a digest of a store's answer, walking its dicts and tuples so that bulky bytes are never copied."""
    digest = hashlib.blake2b(digest_size=16)
    waiting = [answer]
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict | tuple):
            waiting += part.items() if isinstance(part, dict) else part
        else:
            digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return digest.digest()


def joint_digest(digests: Iterable[bytes]) -> str:
    return hashlib.blake2b(b"".join(digests), digest_size=12).hexdigest()
