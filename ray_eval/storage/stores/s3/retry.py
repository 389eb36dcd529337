"""Which of S3's failures are worth another try, for how long, and what the others mean to a user."""

import random
import time
from collections.abc import Callable
from http.client import HTTPException
from typing import TypeVar
from xml.etree.ElementTree import ParseError

import urllib3.exceptions
from botocore import exceptions as boto
from botocore.parsers import ResponseParserError

from ray_eval.errors import InputError, RayEvalError
from ray_eval.storage.failures import CredentialsError, Refused
from ray_eval.storage.stores.pool import abandonment
from ray_eval.storage.uris import bucket_and_key

T = TypeVar("T")

ATTEMPTS = 10
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 10.0
PATIENCE_SECONDS = 120.0

BROKEN_TRANSFER = (
    boto.ConnectionError,
    boto.HTTPClientError,
    boto.IncompleteReadError,
    boto.FlexibleChecksumError,
    ResponseParserError,
    ParseError,
    HTTPException,
    urllib3.exceptions.HTTPError,
    ConnectionError,
    TimeoutError,
)
_PASSING_CODES = {"RequestTimeout", "SlowDown", "Throttling", "ConditionalRequestConflict", "IncompleteBody"}
_BAD_CREDENTIAL_CODES = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken"}
_NO_CREDENTIALS = (boto.NoCredentialsError, boto.PartialCredentialsError)
_STALE_CREDENTIALS = (boto.CredentialRetrievalError, boto.SSOError, boto.TokenRetrievalError)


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
        except boto.ClientError as error:
            cause = _passing_cause(uri, error, expect)
        except BROKEN_TRANSFER as error:
            cause = type(error).__name__  # Its text may quote a proxy's address, password and all.
        except boto.BotoCoreError as error:
            raise misconfigured(uri, error) from None
        except RuntimeError as error:
            if "still expired" not in str(error):  # botocore has no class for this one.
                raise
            raise CredentialsError(f"the AWS credentials for {uri} have expired. Renew them.") from None
        pause = min(FIRST_PAUSE_SECONDS * 2**attempt, LONGEST_PAUSE_SECONDS) * random.uniform(0.5, 1.5)
        attempt += 1
        if attempt == ATTEMPTS or time.monotonic() + pause > deadline or abandonment.get().wait(pause):
            raise RayEvalError(
                f"the store did not serve {uri} in {attempt} attempts (last failure: {cause}). "
                "Check the network and AWS_ENDPOINT_URL, then run the same command to resume."
            )


def _passing_cause(uri: str, error: boto.ClientError, expect: tuple[int, ...]) -> str:
    """Return the name of a failure that may pass, and raise any other. The store's text may quote keys: omit it."""
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    code = error.response.get("Error", {}).get("Code") or str(status)
    answer = code if code == str(status) else f"{status} {code}"
    if code in _PASSING_CODES or status in (408, 429) or (status >= 500 and status not in (501, 507)):
        return answer
    if code == "NoSuchBucket":
        raise no_bucket(uri) from None
    if code in _BAD_CREDENTIAL_CODES or error.operation_name.startswith("AssumeRole"):
        raise CredentialsError(
            f"the AWS credentials were rejected for {uri} ({code}). Renew or correct them."
        ) from None
    if status in expect:
        raise Declined(status) from None
    if code == "InvalidObjectState":
        raise InputError(f"{uri} is in cold storage. Restore it first.") from None
    if status in (401, 403):
        raise Refused(
            f"access to {uri} was denied. Check which credentials are in use, and that their policy allows this."
        ) from None
    raise RayEvalError(f"the store refused {error.operation_name} for {uri} ({answer}).") from None


def no_bucket(uri: str) -> InputError:
    return Refused(f"the bucket {bucket_and_key(uri)[0]} does not exist. Check its name and AWS_ENDPOINT_URL.")


def misconfigured(uri: str, error: Exception) -> InputError:
    if isinstance(error, _NO_CREDENTIALS):
        return CredentialsError(
            f"no AWS credentials were found for {uri}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            "or AWS_PROFILE, or give the machine a role."
        )
    if isinstance(error, _STALE_CREDENTIALS):
        return CredentialsError(f"the AWS credentials for {uri} could not be renewed ({type(error).__name__}). Log in.")
    if isinstance(error, ValueError):
        return CredentialsError(f"cannot reach {uri}: the endpoint or region is malformed. Check AWS_ENDPOINT_URL.")
    return CredentialsError(f"cannot reach {uri}: {error}. Check the AWS settings.")
