"""A driver on S3 is frozen past its lease, and a second run finishes in its folder. Then the first one wakes."""

import os
import signal
import threading
import time

import pytest
from support import datasets, s3
from support.flaky_proxy import HOLD, FlakyProxy
from support.ray_cluster import RayCluster
from support.sweeps import SHORT_LEASE, Process, Sweep, command, draw, objects

from ray_eval import load, storage
from ray_eval.storage.locks import lease as s3_lease

# The request at which the driver is frozen, once some of its frames are stored. Its task goes on only after the rival.
MOMENTS = {
    "counting": lambda request: request.method == "GET" and "/models/" in request.path,
    "reducing": lambda request: request.method == "PUT" and "/official/" in request.path,
    "publishing": lambda request: request.method == "GET" and "/work/reduced/" in request.path,
}


@pytest.fixture(scope="module")
def proxy(s3_endpoint):
    with FlakyProxy(s3_endpoint) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def cluster(proxy):
    with RayCluster(head_cpus=1, environment=s3.environment(proxy.url)) as cluster:
        yield cluster


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("engine", ["local", "ray"])
def test_it_ends_with_status_1_and_changes_nothing(bucket, proxy, request, tmp_path, monkeypatch, engine, moment):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setattr(s3_lease, "LAPSE_SECONDS", 3)
    monkeypatch.setattr(s3_lease, "RENEW_SECONDS", 0.5)
    monkeypatch.setattr(s3_lease, "TENURE_SECONDS", 3)
    sweep, out, frozen = Sweep(tmp_path, draw(dict.fromkeys("uvwxyz", 4))), f"{bucket}/out", threading.Event()
    first = s3.upload(datasets.zipped(sweep.a, f"{sweep.a}.zip"), f"{bucket}/models/a.zip")

    def freeze(request):
        has_stored = any(one.method == "PUT" and "/frames/" in one.path for one in proxy.requests)
        if frozen.is_set() or not (has_stored and MOMENTS[moment](request)):
            return None
        driver.send_signal(signal.SIGSTOP)
        frozen.set()
        return HOLD if request.method == "GET" else None

    proxy.requests.clear()
    proxy.let_go.clear()
    proxy.rule = freeze
    if engine == "ray":
        cluster = request.getfixturevalue("cluster")
        where, environment = {"address": cluster.address}, cluster.environment
    else:
        where, environment = {"engine": "local"}, os.environ | s3.environment(proxy.url)
    driver = Process(sweep.arguments(first, out=out, workers=1, **where), environment, SHORT_LEASE)
    try:
        assert frozen.wait(120)
        time.sleep(4)
        second = command(*sweep.arguments(sweep.b, out=out, replace=True))
        assert second.status == 0, second.stderr
        left_by_second = objects(out)
    finally:
        proxy.let_go.set()
        driver.send_signal(signal.SIGCONT)
    ended = driver.ended()
    assert ended.status == 1 and "was lost" in ended.stderr, ended.stderr
    assert objects(out) == left_by_second
    assert set(load(out).scores) == {"b"} and all(path.startswith("b-") for path in storage.walk(f"{out}/frames"))
