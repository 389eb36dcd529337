"""Clients for a bucket: botocore's for everything, and obstore's as a cheaper first try at reading and listing."""

import hashlib
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cached_property, lru_cache
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from ray_eval.storage.stores.pool import CONCURRENCY
from ray_eval.storage.stores.s3.retry import misconfigured, no_bucket, retrying
from ray_eval.storage.uris import bucket_and_key

CONNECT_SECONDS, SILENCE_SECONDS = 5.0, 20.0
# botocore renews temporary keys at least ten minutes before they end, so a copy of them is good for this long.
_KEYS_GOOD_FOR = timedelta(minutes=8)


def stamp_of(etag: str) -> int:
    return int.from_bytes(hashlib.blake2b(etag.strip('"').encode(), digest_size=8).digest(), "big") >> 1


def if_match(etag: str, request: Callable[..., Any]) -> Any:
    """Return the answer to `request(IfMatch=etag)`. Some stores refuse an ETag in quotes, so try without too."""
    try:
        return request(IfMatch=etag)
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] != 412:
            raise
    return request(IfMatch=etag.strip('"'))


@dataclass(frozen=True, repr=False)
class Bucket:
    """A bucket with botocore's client for its region, and that client's credentials."""

    name: str
    client: Any
    credentials: Any

    def call(self, operation: str, key: str, expect: tuple[int, ...] = (), **parameters: Any) -> Any:
        """Return botocore's answer to an operation on one key, with retries. A status in `expect` raises Declined."""
        request = getattr(self.client, operation)
        return retrying(f"s3://{self.name}/{key}", lambda: request(Bucket=self.name, Key=key, **parameters), expect)

    @cached_property
    def store(self) -> Any:
        """Return obstore's client, with botocore's endpoint, region and keys. It never retries."""
        from obstore.store import S3Store

        endpoint = self.client.meta.endpoint_url.rstrip("/")
        virtual = (self.client.meta.config.s3 or {}).get("addressing_style") == "virtual"
        silence = timedelta(seconds=SILENCE_SECONDS)
        return S3Store(
            self.name,
            endpoint=endpoint.replace("://", f"://{self.name}.", 1) if virtual else endpoint,
            virtual_hosted_style_request=virtual,
            region=self.client.meta.region_name,
            credential_provider=self._keys,
            client_options={"allow_http": True, "timeout": silence},
            retry_config={"max_retries": 0, "retry_timeout": silence},
        )

    def _keys(self) -> Any:
        keys = self.credentials.get_frozen_credentials()
        return {
            "access_key_id": keys.access_key,
            "secret_access_key": keys.secret_key,
            "token": keys.token,
            "expires_at": datetime.now(timezone.utc) + _KEYS_GOOD_FOR,
        }


_connecting = threading.Lock()  # A botocore session is not safe to share between threads, though its clients are.


def connect(uri: str) -> tuple[Bucket, str]:
    """Return a URI's bucket and key. Clients are kept for as long as the process and its AWS settings stay the same."""
    name, key = bucket_and_key(uri)
    settings = (os.getpid(), *((each, os.environ[each]) for each in os.environ if each.startswith(("AWS_", "HOME"))))
    return _bucket(name, settings), key


@lru_cache(32)
def _bucket(name: str, settings: tuple[Any, ...]) -> Bucket:
    uri = f"s3://{name}"
    client, credentials = _client(uri, settings, None)

    def find_region() -> str | None:
        try:
            response = client.head_bucket(Bucket=name)
        except ClientError as error:
            response = error.response
            status = response["ResponseMetadata"]["HTTPStatusCode"]
            if status == 404:
                raise no_bucket(uri) from None
            # A refusal names the region too, and access may be granted for some prefixes only.
            if error.operation_name != "HeadBucket" or status not in (301, 400, 403):
                raise
        return response["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region")

    region = retrying(uri, find_region)
    if region and region != client.meta.region_name:
        client, credentials = _client(uri, settings, region)
    return Bucket(name, client, credentials)


def _client(uri: str, settings: tuple[Any, ...], region: str | None) -> tuple[Any, Any]:
    """Return botocore's client for a region, or for the configured one, and its credentials."""
    try:
        with _connecting:
            return _shared_client(settings, region)
    except (BotoCoreError, ValueError) as error:
        raise misconfigured(uri, error) from None


@lru_cache(8)
def _shared_client(settings: tuple[Any, ...], region: str | None) -> tuple[Any, Any]:
    session = botocore.session.get_session()
    config = Config(
        connect_timeout=CONNECT_SECONDS,
        read_timeout=SILENCE_SECONDS,
        max_pool_connections=2 * CONCURRENCY,
        retries={"mode": "standard", "total_max_attempts": 1},
        # The newer checksums break some compatible stores.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    region = region or os.environ.get("AWS_REGION") or session.get_config_variable("region") or "us-east-1"
    credentials = session.get_credentials()
    if credentials is None:
        raise NoCredentialsError
    client = session.create_client("s3", region_name=region, config=config)
    client.meta.events.register_first("before-parse.s3.ListObjectsV2", _keep_raw_listing)
    return client, credentials


def _keep_raw_listing(response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: Any) -> None:
    """Pass a listing's XML on unparsed: botocore would spend 150 µs on each key, ten times what `listing` does."""
    if response_dict["status_code"] == 200:
        customized_response_dict["Xml"] = response_dict["body"]
        response_dict["body"] = b"<ListBucketResult/>"
