import pytest
from support.flaky_proxy import FlakyProxy


@pytest.fixture(params=["disk", "s3"])
def place(request, tmp_path):
    """An empty folder, on disk and then in a bucket."""
    return str(tmp_path / "place") if request.param == "disk" else request.getfixturevalue("bucket") + "/place"


@pytest.fixture
def work(tmp_path):
    return str(tmp_path / "work")


@pytest.fixture
def proxy(request, monkeypatch):
    """A proxy before the bucket, with the pauses between retries cut short."""
    request.getfixturevalue("bucket")
    monkeypatch.setattr("ray_eval.storage.stores.s3.retry.FIRST_PAUSE_SECONDS", 0.0005)
    with FlakyProxy(request.getfixturevalue("s3_endpoint"), stall_seconds=0.05) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server
