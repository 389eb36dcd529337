"""Which of a store's failures are worth another try, for how long, and what the others mean to a user."""

import random
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ray_eval.errors import InputError, RayEvalError
from ray_eval.storage.failures import CredentialsError, MissingCredentials, Refused
from ray_eval.storage.stores.pool import abandonment
from ray_eval.storage.uris import bucket_and_key

T = TypeVar("T")

ATTEMPTS = 10
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 10.0
PATIENCE_SECONDS = 120.0
UNSIGNED_PATIENCE_SECONDS = 1.0  # for the first request without credentials, which is only a guess that none are needed

_PASSING_CODES = {"RequestTimeout", "SlowDown", "Throttling", "ConditionalRequestConflict", "IncompleteBody"}
_PASSING_CODES |= {"NoSuchUpload", "InvalidBlockList"}  # The answer that completed an upload was lost.
_BAD_KEY_CODES = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken", "AuthenticationFailed"}


class Cloud(NamedTuple):
    """The words for a cloud in messages: its name, the variable that says where it is, and how to give credentials."""

    name: str
    address: str
    login: str


CLOUDS = {
    "s3": Cloud("AWS", "AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"),
    "gs": Cloud("Google Cloud", "GOOGLE_BASE_URL", "GOOGLE_APPLICATION_CREDENTIALS"),
    "az": Cloud("Azure", "AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT_KEY, or AZURE_USE_AZURE_CLI=true"),
}


class Failure(Exception):
    """One attempt's failure, without the client's text, which may quote keys. Status 0 means no whole answer."""

    def __init__(self, status: int, code: str = "") -> None:
        super().__init__(f"{status or ''} {code}".strip())
        self.status, self.code = status, code

    @property
    def may_pass(self) -> bool:
        is_server_fault = self.status >= 500 and self.status not in (501, 507)
        return is_server_fault or self.status in (0, 408, 429) or self.code in _PASSING_CODES


class Declined(Exception):
    """An answer that the caller said it expects, such as 404."""

    def __init__(self, status: int) -> None:
        self.status = status


def retrying(uri: str, request: Callable[[], T], expect: tuple[int, ...] = (), patience: float | None = None) -> T:
    """Return the answer to a request that is safe to repeat, trying for up to `patience` seconds."""
    deadline = time.monotonic() + (patience or PATIENCE_SECONDS)
    attempt = 0
    while True:
        try:
            return request()
        except Failure as failure:
            if not failure.may_pass:
                raise _meaning(uri, failure, expect) from None
            cause = str(failure)
        pause = min(FIRST_PAUSE_SECONDS * 2**attempt, LONGEST_PAUSE_SECONDS) * random.uniform(0.5, 1.5)
        attempt += 1
        if attempt == ATTEMPTS or time.monotonic() + pause > deadline or abandonment.get().wait(pause):
            raise RayEvalError(
                f"the store did not serve {uri} in {attempt} attempts (last failure: {cause}). "
                f"Check the network and {cloud_of(uri).address}, then run the same command to resume."
            )


def _meaning(uri: str, failure: Failure, expect: tuple[int, ...]) -> Exception:
    if failure.code in ("NoSuchBucket", "ContainerNotFound"):
        name = bucket_and_key(uri)[0]
        return Refused(f"the bucket {name} does not exist. Check its name and {cloud_of(uri).address}.")
    if failure.code in _BAD_KEY_CODES or failure.status == 401:
        cause = failure.code or failure.status
        return CredentialsError(
            f"the {cloud_of(uri).name} credentials were rejected for {uri} ({cause}). Renew or correct them."
        )
    if failure.status in expect:
        return Declined(failure.status)
    if failure.code in ("InvalidObjectState", "BlobArchived"):
        return InputError(f"{uri} is in cold storage. Restore it first.")
    if failure.code == "UserProjectMissing":
        return Refused(f"{uri} is in a Requester Pays bucket. Set GOOGLE_CLOUD_QUOTA_PROJECT to the project that pays.")
    if failure.status == 403:
        advice = "Check which credentials are in use, and that their policy allows this."
        if uri.startswith("s3://"):
            advice += " For a Requester Pays bucket, set AWS_REQUEST_PAYER=requester."
        return Refused(f"access to {uri} was denied. {advice}")
    return RayEvalError(f"the store refused a request for {uri} ({failure}).")


def cloud_of(uri: str) -> Cloud:
    return CLOUDS[uri.partition(":")[0]]


def no_credentials(uri: str) -> MissingCredentials:
    cloud = cloud_of(uri)
    advice = f"Set {cloud.login}, or give the machine a role."
    return MissingCredentials(f"no {cloud.name} credentials were found for {uri}. {advice}", uri)
