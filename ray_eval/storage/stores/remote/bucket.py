"""Single attempts at requests to a bucket, through obstore. `retry` repeats and explains those that fail."""

import hashlib
import math
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

from obstore.exceptions import AlreadyExistsError, BaseError

from ray_eval.errors import InputError, RayEvalError
from ray_eval.storage import traffic
from ray_eval.storage.failures import CredentialsError
from ray_eval.storage.stores.remote import retry
from ray_eval.storage.stores.remote.retry import Failure, cloud_of, no_credentials

SILENCE_SECONDS = 20.0
# obstore takes the time in which it sends for silence. So an upload gets SILENCE_SECONDS for each so many bytes.
BYTES_PER_SILENCE = 1 << 20
NO_TOKEN = "no token"  # the code of a failure to get one from a metadata or login service

# obstore cannot name or list a key with a control character, or with a step that is empty, `.` or `..`.
ODD_KEY = re.compile(r"[\x00-\x1f\x7f]|^/|//|(^|/)\.\.?(/|$)")


class OddKey(InputError):
    """A key was asked for or listed that obstore cannot name."""


def stamp_of(etag: str) -> int:
    return int.from_bytes(hashlib.blake2b(etag.strip('"').encode(), digest_size=8).digest(), "big") >> 1


def slowness_of(size: int) -> int:
    """Return by how much to stretch time limits for sending so many bytes: a power of four, as each takes a client."""
    return 4 ** math.ceil(math.log(max(size / BYTES_PER_SILENCE, 1), 4))


def if_unchanged(found: Any, put: Callable[[Any], str]) -> str:
    """Return `put(mode)` for replacing the object `found`. Some stores refuse a quoted ETag, so try a bare one too."""
    etag, generation = found["e_tag"], found["version"] or ""  # Google goes by the second.
    try:
        return put({"e_tag": etag, "version": generation})
    except Failure as failure:
        if failure.status != 412:
            raise
    return put({"e_tag": etag.strip('"'), "version": generation})


@cache
def _first_process() -> int:
    """Return the process that obstore's threads belong to. A request from a fork of it would crash that process."""
    return os.getpid()


class Bucket(ABC):
    """A bucket's clients. Where no credentials are found it is `unsigned`, which is enough if it is public."""

    def __init__(self, uri: str, settings: tuple[Any, ...]) -> None:
        self.uri, self.name, self.settings = uri, uri.partition("://")[2], settings
        self.unsigned = False
        self.good_until = math.inf
        self.spare_client: Any = None  # for what obstore cannot do
        self.store = cache(self._new_store)

    @abstractmethod
    def open(self, key: str) -> None:
        """Find the credentials, and make sure that the bucket exists. `key` is the first that is wanted."""

    @abstractmethod
    def make_store(self, client_options: Any, retry_config: Any) -> Any:
        """Return a new obstore client."""

    def client(self, key: str, retries: int = 0, slowness: int = 1) -> Any:
        """Return obstore's client, or the spare one where that cannot serve."""
        is_forked = _first_process() != os.getpid()
        if not is_forked and not ODD_KEY.search(key):
            return self.store(retries, slowness)
        if self.spare_client:
            return self.spare_client
        if is_forked:
            raise RayEvalError(
                f"cannot reach {self.uri} from a process that was forked after its parent had used a bucket. "
                "Start processes with the method spawn or forkserver."
            )
        raise self._odd(key)

    @contextmanager
    def attempt(self, key: str, *, retries: int = 0, slowness: int = 1, requests: int = 1) -> Iterator[Any]:
        """Yield a client for a key, and raise its errors as Failures. It tries each request `retries` times more.

        `requests` says how many the block sends, for the count of them.
        """
        traffic.count(requests=requests)
        try:
            yield self.client(key, retries, slowness)
        except Exception as error:
            failure = self.failure_of(f"{self.uri}/{key}", error)
            if self.unsigned and isinstance(failure, Failure) and _asks_for_credentials(failure):
                # The look-up may have missed. It is made again soon, but not by every request that is under way.
                self.good_until = min(self.good_until, time.monotonic() + 0.5)
                failure = no_credentials(f"{self.uri}/{key}")
            raise failure from None

    def head(self, key: str) -> Any:
        """Return the object's `size`, `e_tag`, `version` and `last_modified`."""
        with self.attempt(key) as client:
            return client.head(key)

    def put(self, key: str, data: bytes, mode: Any = "overwrite") -> str:
        """Return the ETag of the object, sent in one request. With the mode 'create', one that exists gives 412."""
        with self.attempt(key, slowness=slowness_of(len(data))) as client:
            return client.put(key, data, mode=mode, use_multipart=False)["e_tag"]

    def delete(self, key: str) -> None:
        with self.attempt(key) as client:
            client.delete(key)

    def failure_of(self, uri: str, error: Exception) -> Exception:
        """Return what to raise for a client's error. obstore gives a store's status and code only within its text."""
        if not isinstance(error, BaseError | FileNotFoundError):
            return error
        text = str(error).partition("\n\nDebug source")[0]
        if odd := re.search(r'Path "(.*?)"(: Encountered illegal| contained empty)', text, re.DOTALL):
            return self._odd(odd[1])
        if "non-partial response" in text:
            return RayEvalError(f"the store ignored a request for part of {uri}. Use one that serves ranges.")
        if re.search("token request|token response|federated token file|get-access-token", text):
            rejection = re.search("invalid_grant|invalid_client|unauthorized_client", text)
            return Failure(401, rejection[0]) if rejection else Failure(0, NO_TOKEN)
        status, code = re.search(r"(?:status code|\(code): (\d+)", text), re.search(r"<Code>(\w+)<", text)
        if isinstance(error, AlreadyExistsError) and (not code or code[1] == "BlobAlreadyExists"):
            return Failure(412)
        if status:
            return Failure(int(status[1]), code[1] if code else "")
        if isinstance(error, FileNotFoundError):  # Azure's folders, in an account that has real ones.
            return Failure(404)
        kind = re.search(r"kind: (\w+)", str(error))  # such as Connect or Timeout
        return Failure(0, f"{kind[1]} error" if kind else "a malformed answer")

    def _odd(self, key: str) -> OddKey:
        return OddKey(
            f"the key {key!r} in {self.uri} has a control character, a doubled slash or a step of dots, so neither it "
            "nor its folder can be read. Rename or remove it."
        )

    def _new_store(self, retries: int, slowness: int) -> Any:
        silence, pause = timedelta(seconds=SILENCE_SECONDS * slowness), timedelta(seconds=retry.FIRST_PAUSE_SECONDS)
        backoff = {"init_backoff": pause, "max_backoff": 100 * pause, "base": 2}
        try:
            return self.make_store(
                {"allow_http": True, "read_timeout": silence, "timeout": timedelta(days=1)},
                {"max_retries": retries, "retry_timeout": 2 * silence, "backoff": backoff},
            )
        except OSError as error:
            raise CredentialsError(f"cannot reach {self.uri}: {error.filename}: {error.strerror}.") from None
        except (BaseError, ValueError):  # Its text may quote a key.
            cloud = cloud_of(self.uri)
            raise CredentialsError(
                f"cannot reach {self.uri}: the {cloud.name} settings are incomplete or malformed. "
                f"Check {cloud.address} and {cloud.login}."
            ) from None


def _asks_for_credentials(failure: Failure) -> bool:
    """Azure tells a stranger that a private container is not found. obstore wants a token for any write to Google."""
    return failure.status in (401, 403) or failure.code in ("ResourceNotFound", "PublicAccessNotPermitted", NO_TOKEN)
