import os
from urllib.parse import urlsplit

import pytest
from support import clouds
from support.flaky_proxy import FlakyProxy


@pytest.fixture(params=["disk", *clouds.FIXTURES])
def place(request, tmp_path):
    """An empty folder, on disk and then in a bucket of each cloud."""
    if request.param == "disk":
        return str(tmp_path / "place")
    return request.getfixturevalue(clouds.FIXTURES[request.param]) + "/place"


@pytest.fixture
def work(tmp_path):
    return str(tmp_path / "work")


@pytest.fixture
def cloud():
    """Where `bucket` is, unless the test is marked `every_cloud`."""
    return "s3"


@pytest.fixture
def bucket(request, cloud):
    return request.getfixturevalue(clouds.FIXTURES[cloud])


@pytest.fixture
def proxy(bucket, cloud, monkeypatch):
    """A proxy before the bucket, with the pauses between retries cut short."""
    monkeypatch.setattr("ray_eval.storage.stores.remote.retry.FIRST_PAUSE_SECONDS", 0.0005)
    endpoint = os.environ[clouds.ENDPOINTS[cloud]]
    with FlakyProxy(endpoint, stall_seconds=0.05) as server:
        monkeypatch.setenv(clouds.ENDPOINTS[cloud], server.url + urlsplit(endpoint).path)
        yield server
