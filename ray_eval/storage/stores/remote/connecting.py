"""From a URI to its bucket's clients."""

import os
import threading
import time

from ray_eval.errors import InputError, RayEvalError
from ray_eval.storage.stores.remote.bucket import Bucket
from ray_eval.storage.stores.remote.google_azure import AzureContainer, GoogleBucket
from ray_eval.storage.stores.remote.retry import no_credentials
from ray_eval.storage.stores.remote.variables import require_well_formed
from ray_eval.storage.uris import bucket_and_key

_SETTINGS = ("AWS_", "AZURE_", "GOOGLE_", "HOME")
_buckets: dict[tuple[object, ...], Bucket] = {}
_opening = threading.Lock()


def connect(uri: str) -> tuple[Bucket, str]:
    """Return a URI's bucket and key. Clients are kept for as long as the process and its settings stay the same."""
    name, key = bucket_and_key(uri)
    root = f"{uri.partition(':')[0]}://{name}"
    settings = (os.getpid(), *((each, os.environ[each]) for each in os.environ if each.startswith(_SETTINGS)))

    def known() -> Bucket | None:
        bucket = _buckets.get((root, settings))
        return bucket if bucket and time.monotonic() < bucket.good_until else None

    if not (bucket := known()):
        with _opening:
            bucket = _buckets[root, settings] = known() or _open(root, settings, key)
    return bucket, key


def _open(root: str, settings: tuple[object, ...], key: str) -> Bucket:
    require_well_formed(root)
    bucket: Bucket
    if root.startswith("s3://"):
        from ray_eval.storage.stores.remote.aws import S3Bucket  # botocore takes half a second to import.

        bucket = S3Bucket(root, settings)
    else:
        bucket = GoogleBucket(root, settings) if root.startswith("gs://") else AzureContainer(root, settings)
    try:
        bucket.open(key)
    except RayEvalError as error:
        if bucket.unsigned and not isinstance(error, InputError):  # Nothing shows that the bucket is public.
            raise no_credentials(root) from None
        raise
    return bucket
