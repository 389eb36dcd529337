"""Fresh buckets at Google and Azure, as `s3.bucket` is at Amazon, and what tests do alike to all three."""

import os
import uuid
from pathlib import Path

import pytest
from support import azure, gcs

from ray_eval import storage

FIXTURES = {"s3": "s3_bucket", "gs": "google_bucket", "az": "azure_container"}
ENDPOINTS = {"s3": "AWS_ENDPOINT_URL", "gs": "GOOGLE_BASE_URL", "az": "AZURE_STORAGE_ENDPOINT"}
SECRETS = {
    "s3": ["AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID"],
    "gs": ["GOOGLE_BEARER_TOKEN"],
    "az": ["AZURE_STORAGE_ACCOUNT_KEY"],
}

every_cloud = pytest.mark.parametrize("cloud", FIXTURES)


def forget_credentials(monkeypatch, cloud):
    for variable in SECRETS[cloud]:
        monkeypatch.delenv(variable)


def copy(folder, uri):
    """Copy a folder's files to below `uri`, and return that."""
    for path in storage.walk(str(folder)):
        storage.write(f"{uri}/{path}", Path(folder, path).read_bytes())
    return uri


def _set_only(monkeypatch, prefixes, environment):
    for variable in [variable for variable in os.environ if variable.startswith(prefixes)]:
        monkeypatch.delenv(variable)
    for variable, value in environment.items():
        monkeypatch.setenv(variable, value)


@pytest.fixture
def google():
    with gcs.GoogleStorage() as server:
        yield server


@pytest.fixture
def google_bucket(google, monkeypatch, tmp_path):
    # obstore would fall back on the login that gcloud keeps under HOME. Compiled kernels stay where they are.
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": cache}
    _set_only(monkeypatch, ("GOOGLE_", "GCE_", "SERVICE_ACCOUNT"), google.environment() | home)
    name = f"test-{uuid.uuid4().hex[:12]}"
    google.buckets[name] = {}
    return f"gs://{name}"


@pytest.fixture(scope="session")
def azure_endpoint():
    if not azure.AZURITE:
        pytest.skip("RAY_EVAL_TEST_AZURITE does not name azurite-blob")
    with azure.running_server() as endpoint:
        yield endpoint


@pytest.fixture
def azure_container(azure_endpoint, monkeypatch):
    _set_only(monkeypatch, ("AZURE_", "IDENTITY_"), azure.environment(azure_endpoint))
    name = f"test-{uuid.uuid4().hex[:12]}"
    azure.create_container(azure_endpoint, name)
    return f"az://{name}"
