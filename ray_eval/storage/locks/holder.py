"""What a lock says about its holder, on disk and in a bucket alike."""

import getpass
import json
import os
import socket
from dataclasses import asdict, dataclass
from typing import NamedTuple

from ray_eval.errors import InputError


@dataclass(frozen=True)
class Holder:
    """`token` tells one hold from every other, and `who` is for people.

    A renewal of a lease also has a number, and is void unless it lands before `deadline` on the store's clock.
    """

    token: str = ""
    who: str = ""
    renewal: int = 0
    deadline: float | None = None

    @classmethod
    def new(cls) -> "Holder":
        """Return a holder for this process, with a token of its own."""
        try:
            user = getpass.getuser()
        except (KeyError, OSError):  # A container's user may have no name.
            user = f"user {os.getuid()}"
        return cls(os.urandom(16).hex(), f"{user} on {socket.gethostname()}, process {os.getpid()}")

    @classmethod
    def decode(cls, content: bytes) -> "Holder":
        """Return the holder that a lock names, or a nameless one if the lock is damaged or of another release."""
        try:
            return cls(**json.loads(content))
        except (ValueError, TypeError):
            return cls()

    def encode(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    def busy(self, folder: str, lock: str, advice: str = "") -> InputError:
        """Return the refusal for a run that finds this holder in its way."""
        return InputError(
            f"{folder} is busy: another run ({self.who or 'unnamed'}) holds its lock {lock}. "
            f"Wait for that run, or choose another folder. {advice}".rstrip()
        )


class FoundLock(NamedTuple):
    """A lock as an onlooker finds it. One that `is_held` by nobody was left by a process that died."""

    holder: Holder
    is_held: bool
