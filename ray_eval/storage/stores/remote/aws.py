"""Amazon's buckets, and those of stores like it. botocore finds the credentials, the endpoint and the region."""

import os
import re
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from pathlib import Path
from typing import Any

import botocore.session
from botocore import UNSIGNED
from botocore import exceptions as boto
from botocore.config import Config
from botocore.parsers import ResponseParserError
from obstore.store import S3Store
from urllib3.exceptions import HTTPError

from ray_eval.storage.failures import CredentialsError, MissingCredentials
from ray_eval.storage.stores.pool import CONCURRENCY
from ray_eval.storage.stores.remote.aws_spare import SpareClient
from ray_eval.storage.stores.remote.bucket import SILENCE_SECONDS, Bucket
from ray_eval.storage.stores.remote.retry import UNSIGNED_PATIENCE_SECONDS, Failure, no_credentials, retrying

# botocore renews temporary keys at least ten minutes before they end, so a copy of them is good for this long.
_KEYS_GOOD_FOR = timedelta(minutes=8)
_BROKEN_TRANSFER = (
    boto.ConnectionError,
    boto.HTTPClientError,
    boto.IncompleteReadError,
    ResponseParserError,
    HTTPError,
)


@lru_cache(8)
def _session(settings: tuple[Any, ...]) -> Any:
    """Return the session that buckets share, so that credentials are found once."""
    return botocore.session.get_session()


class S3Bucket(Bucket):
    # Object Lock demands a checksum on every write, and some other stores refuse one. So it is sent once it is missed.
    _sends_checksums = False

    def open(self, key: str) -> None:
        retrying(self.uri, self._configure)
        region = retrying(self.uri, self._find_region, patience=UNSIGNED_PATIENCE_SECONDS if self.unsigned else None)
        if region and region != self._botocore.meta.region_name:
            self._use_region(region)

    def make_store(self, client_options: Any, retry_config: Any) -> Any:
        meta = self._botocore.meta
        endpoint = meta.endpoint_url.rstrip("/")
        virtual = (meta.config.s3 or {}).get("addressing_style") == "virtual"
        if authorities := self._session.get_config_variable("ca_bundle") or os.environ.get("REQUESTS_CA_BUNDLE"):
            client_options["root_certificate"] = Path(authorities).read_bytes()
        return S3Store(
            self.name,
            config={"checksum_algorithm": "SHA256"} if self._sends_checksums else {},
            aws_endpoint_url_s3=endpoint.replace("://", f"://{self.name}.", 1) if virtual else endpoint,
            virtual_hosted_style_request=virtual,
            region=meta.region_name,
            skip_signature=self.unsigned,
            credential_provider=self._keys,
            disable_bulk_delete=True,  # That needs a checksum which stores disagree about.
            client_options=client_options,
            retry_config=retry_config,
        )

    def client(self, key: str, retries: int = 0, slowness: int = 1) -> Any:
        if not self.unsigned:
            self._keys()  # A failure to renew them would come out of obstore as mere text.
        return super().client(key, retries, slowness)

    def failure_of(self, uri: str, error: Exception) -> Exception:
        if re.search("Content-?MD5", str(error), re.IGNORECASE):
            self._sends_checksums = self.spare_client.sends_checksums = True
            self.store.cache_clear()
            return Failure(0, "a checksum is required")
        if isinstance(error, boto.ClientError):
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            code = error.response.get("Error", {}).get("Code", "")
            failure = Failure(status, "" if code == str(status) else code)
            is_rejected = error.operation_name.startswith("AssumeRole") and not failure.may_pass
            return Failure(401, code) if is_rejected else failure
        if isinstance(error, _BROKEN_TRANSFER):
            return Failure(0, type(error).__name__)
        if isinstance(error, boto.NoCredentialsError | boto.PartialCredentialsError):
            return no_credentials(uri)
        if isinstance(error, boto.CredentialRetrievalError | boto.SSOError | boto.TokenRetrievalError):
            cause = type(error).__name__
            return MissingCredentials(f"the AWS credentials for {uri} could not be renewed ({cause}). Log in.", uri)
        if isinstance(error, boto.BotoCoreError):
            return CredentialsError(f"cannot reach {uri}: {error}. Check the AWS settings.")
        if isinstance(error, RuntimeError) and "still expired" in str(error):  # botocore has no class for this one.
            return MissingCredentials(f"the AWS credentials for {uri} have expired. Renew them.", uri)
        return super().failure_of(uri, error)

    def _configure(self) -> None:
        try:
            self._session = _session(self.settings)
            self._credentials = self._session.get_credentials()
            self.unsigned = self._credentials is None
            self._use_region(os.environ.get("AWS_REGION") or self._session.get_config_variable("region") or "us-east-1")
        except ValueError:
            advice = "the endpoint or region is malformed. Check AWS_ENDPOINT_URL."
            raise CredentialsError(f"cannot reach {self.uri}: {advice}") from None
        except boto.BotoCoreError as error:
            raise self.failure_of(self.uri, error) from None

    def _use_region(self, region: str) -> None:
        config = Config(
            signature_version=UNSIGNED if self.unsigned else None,
            connect_timeout=5,
            read_timeout=SILENCE_SECONDS,
            max_pool_connections=2 * CONCURRENCY,
            retries={"mode": "standard", "total_max_attempts": 1},
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        self._botocore = self._session.create_client("s3", region_name=region, config=config)
        self.spare_client = SpareClient(self._botocore, self.name)

    def _find_region(self) -> str | None:
        """Return the bucket's region, which comes in a header that obstore does not show."""
        try:
            response = self._botocore.head_bucket(Bucket=self.name)
        except Exception as error:
            failure = self.failure_of(self.uri, error)
            # A refusal names the region too, and access may be granted for some prefixes only.
            status = failure.status if isinstance(failure, Failure) else None
            if not isinstance(error, boto.ClientError) or status not in (301, 400, 403):
                raise Failure(404, "NoSuchBucket") if status == 404 else failure from None
            response = error.response
        return response["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region")

    def _keys(self) -> Any:
        keys = self._credentials.get_frozen_credentials()
        return {
            "access_key_id": keys.access_key,
            "secret_access_key": keys.secret_key,
            "token": keys.token,
            "expires_at": datetime.now(timezone.utc) + _KEYS_GOOD_FOR,
        }
