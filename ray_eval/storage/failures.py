"""Why a file cannot be had, and whether that is one model's failure or the whole run's."""

from collections.abc import Collection

from ray_eval.errors import InputError, SetupError


class CredentialsError(SetupError):
    """No file can be read until the user acts."""


class Refused(InputError):
    """The store denies access, or has no such bucket. One dump may be at fault, or the credentials."""


class MissingCredentials(CredentialsError, Refused):
    """No credentials were to be had for `uri`, which is not public. A second look-up may find some."""

    def __init__(self, message: str, uri: str = "") -> None:
        super().__init__(message)
        self.uri = uri


def raise_unless_separate(outcomes: Collection[object]) -> None:
    """Given each model's result or error, raise one that is no model's own: bad credentials, or a refusal of all."""
    refused = all(isinstance(outcome, Refused) for outcome in outcomes)
    for outcome in outcomes:
        if isinstance(outcome, CredentialsError) or (refused and isinstance(outcome, Refused)):
            raise outcome


def changed(where: str) -> InputError:
    return InputError(f"{where} changed while it was being read. Run again once nothing is writing to it.")


def absent(where: str) -> InputError:
    return InputError(f"{where} does not exist. Check the path, and that nothing is moving or deleting it.")
