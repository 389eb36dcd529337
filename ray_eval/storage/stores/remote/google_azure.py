"""Google's buckets and Azure's containers. obstore finds their credentials itself, when it first needs them."""

import os
from contextlib import suppress
from typing import Any

from obstore.store import AzureStore, GCSStore

from ray_eval.storage.stores.remote.bucket import NO_TOKEN, Bucket
from ray_eval.storage.stores.remote.retry import UNSIGNED_PATIENCE_SECONDS, Declined, Failure, retrying


class _TokenBucket(Bucket):
    def open(self, key: str) -> None:
        key = key or "any"

        def read_a_byte() -> None:  # The answer to a HEAD would not tell a missing bucket from a missing key.
            try:
                with self.attempt(key) as client:
                    client.get(key, options={"range": (0, 1)})
            except Failure as failure:
                if failure.code != NO_TOKEN:
                    raise
                self.unsigned = True
                self.store.cache_clear()

        with suppress(Declined):
            retrying(self.uri, read_a_byte, expect=(403, 404, 416))
            if self.unsigned:
                retrying(self.uri, read_a_byte, expect=(404, 416), patience=UNSIGNED_PATIENCE_SECONDS)


class GoogleBucket(_TokenBucket):
    def make_store(self, client_options: Any, retry_config: Any) -> Any:
        if payer := os.environ.get("GOOGLE_CLOUD_QUOTA_PROJECT"):
            client_options["default_headers"] = {"x-goog-user-project": payer}
        return GCSStore(
            self.name, skip_signature=self.unsigned, client_options=client_options, retry_config=retry_config
        )


class AzureContainer(_TokenBucket):
    def make_store(self, client_options: Any, retry_config: Any) -> Any:
        return AzureStore(
            self.name, skip_signature=self.unsigned, client_options=client_options, retry_config=retry_config
        )
