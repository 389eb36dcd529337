"""A lease in a bucket. A `Lease` used by hand renews only when told to, so it stands in for a frozen driver."""

import os
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from unittest import mock

import pytest
from support import s3
from support.clouds import every_cloud
from support.flaky_proxy import CUT, DENY, HOLD, REFUSE, THROTTLE, in_turn
from support.s3 import sizes

from ray_eval import storage
from ray_eval.errors import InputError, RayEvalError
from ray_eval.storage import join
from ray_eval.storage.locks import lease as s3_lease
from ray_eval.storage.locks import lease_fence
from ray_eval.storage.locks.lease_fence import look

LAPSE = 3


@pytest.fixture
def lock(bucket):
    return join(bucket, "work/lock")


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(s3_lease, "RENEW_SECONDS", 0.5)
    monkeypatch.setattr(s3_lease, "LAPSE_SECONDS", LAPSE)
    monkeypatch.setattr(s3_lease, "TENURE_SECONDS", 3)


@pytest.fixture
def silent(bucket, lock, proxy):
    lease = s3_lease.Lease(bucket, lock)
    lease.acquire()
    return lease


@contextmanager
def taken_over(bucket):
    """Hold the folder as a rival for whom every lease has lapsed already."""
    rival = s3_lease.Lease(bucket, join(bucket, "work/lock"))
    with mock.patch.multiple(s3_lease, LAPSE_SECONDS=-1, TENURE_SECONDS=0):
        rival.acquire()
    yield rival.fence
    rival.release()


@contextmanager
def frozen(proxy, action, when):
    """Start an action, and hold its first request that meets `when` until the block ends. Gives its future."""
    proxy.rule = lambda request: HOLD if when(request) and not proxy.faults[HOLD] else None
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(action)
        try:
            wait_for(lambda: proxy.faults[HOLD])
            yield future
        finally:
            proxy.let_go.set()


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def pass_time(monkeypatch, seconds):
    """Move this process's clock on, and not the store's."""
    clock = lease_fence.clock
    monkeypatch.setattr(lease_fence, "clock", lambda: clock() + seconds)


def is_put(request):
    return request.method == "PUT"


def methods(proxy):
    """The methods of the requests since the last call."""
    seen, proxy.requests = proxy.requests, []
    return [request.method for request in seen]


def test_a_short_lease_is_kept_past_its_lapse(short, bucket):
    with storage.hold(bucket) as fence:
        end = time.monotonic() + LAPSE + 0.5
        while time.monotonic() < end:
            fence.write(join(bucket, "a"), b"")
            time.sleep(0.1)
    assert sizes(bucket) == {"a": 0}


def test_what_a_fence_costs(bucket, silent, proxy, monkeypatch):
    silent.fence.check()
    fence = pickle.loads(pickle.dumps(silent.fence))
    methods(proxy)
    fence.write(join(bucket, "a"), b"new")
    assert methods(proxy) == ["PUT"]
    fence.write(join(bucket, "a"), b"again")
    assert methods(proxy) == ["PUT", "HEAD", "GET", "PUT"]
    fence.remove([join(bucket, "a")])
    assert methods(proxy) == ["DELETE"]
    pass_time(monkeypatch, s3_lease.RENEW_SECONDS)
    fence.check()
    fence.check()
    assert methods(proxy) == ["GET"]


@pytest.mark.parametrize("comes_back", [False, True])
@every_cloud
def test_a_lease_about_to_lapse_is_waited_for(bucket, lock, silent, monkeypatch, comes_back):
    found, pauses = look(lock), []
    looks = iter([lambda uri: replace(found, read=found.written + 40), look])
    monkeypatch.setattr(s3_lease, "look", lambda uri: next(looks)(uri))
    clock = mock.Mock(wraps=time, sleep=lambda seconds: pauses.append(seconds) or (comes_back and silent.renew()))
    monkeypatch.setattr(s3_lease, "time", clock)
    with pytest.raises(InputError, match="is busy") if comes_back else nullcontext():
        s3_lease.Lease(bucket, lock).acquire()
    assert pauses == [s3_lease.LAPSE_SECONDS - 40]


@every_cloud
def test_of_two_who_saw_a_free_folder_one_wins(bucket, lock, proxy):
    winner = s3_lease.Lease(bucket, lock)
    with frozen(proxy, s3_lease.Lease(bucket, lock).acquire, is_put) as late:
        winner.acquire()
    assert "is busy" in str(late.exception())
    winner.fence.check()


@pytest.mark.parametrize("content", [b'{"holder": "5f", "write": 3}', b"\xff{", b"[]", b""])
@every_cloud
def test_a_lease_that_cannot_be_read_holds_until_it_lapses(bucket, lock, content):
    storage.write(lock, content)
    with pytest.raises(InputError, match=r"is busy.*unnamed"), storage.hold(bucket):
        pass
    with taken_over(bucket) as fence:
        fence.check()
    assert storage.walk(bucket) == {}


@every_cloud
def test_an_old_holder_leaves_a_rivals_lease_alone(bucket, silent):
    with taken_over(bucket) as fence:
        assert not silent.renew()
        silent.release()
        with pytest.raises(RayEvalError, match="was lost"):
            silent.fence.check()
        fence.check()
    assert not silent.renew()
    assert storage.walk(bucket) == {}


def test_a_holder_frozen_while_releasing_leaves_a_rivals_lease_alone(bucket, silent, monkeypatch):
    def read_then_freeze(*place):
        found = lease_fence.read_once(*place)
        monkeypatch.setattr(s3_lease, "read_once", lease_fence.read_once)
        storage.write(silent.fence.lock, b"a rival's")
        return replace(found, asked=found.asked - s3_lease.LAPSE_SECONDS)

    monkeypatch.setattr(s3_lease, "read_once", read_then_freeze)
    silent.release()
    assert storage.read(silent.fence.lock) == b"a rival's"


def test_a_renewal_that_lands_after_a_rival_has_come_and_gone_is_void(short, bucket, lock, silent, proxy):
    with frozen(proxy, silent.renew, is_put):
        time.sleep(LAPSE)
        with storage.hold(bucket):
            pass
        assert storage.walk(bucket) == {}
    assert bool(storage.stat(lock)) == bool(s3.MINIO)  # moto does not let it land.
    with pytest.raises(RayEvalError, match="was lost"):
        silent.fence.check()
    assert not silent.renew()
    silent.release()
    assert storage.walk(bucket) == {}


def test_a_renewal_that_lands_too_late_to_rule_out_a_rival_is_void(silent, monkeypatch):
    monkeypatch.setattr(s3_lease, "LAPSE_SECONDS", 0)
    monkeypatch.setattr(s3_lease, "TENURE_SECONDS", 1)
    silent.renew()
    with pytest.raises(RayEvalError, match="was lost"):
        silent.fence.check()


def test_an_overdue_lease_vouches_for_nothing_until_a_renewal_lands(short, bucket, silent, proxy):
    proxy.rule = lambda request: REFUSE if is_put(request) else None
    time.sleep(LAPSE - 1)
    assert silent.renew()
    with pytest.raises(RayEvalError, match=r"was lost.*stopped renewing"):
        silent.fence.check()
    proxy.rule = lambda request: None
    silent.release()
    assert storage.walk(bucket) == {}


def test_an_outage_longer_than_the_lease_is_survived_if_no_rival_came(short, bucket, lock, proxy):
    with storage.hold(bucket) as fence:
        proxy.rule = lambda request: THROTTLE if is_put(request) else None
        wait_for(lambda: look(lock).age > LAPSE)
        over = time.monotonic() + 0.3
        proxy.rule = lambda request: THROTTLE if is_put(request) and time.monotonic() < over else None
        fence.check()
        assert time.monotonic() > over


@every_cloud
def test_lost_answers_do_no_harm(bucket, lock, proxy):
    lease = s3_lease.Lease(bucket, lock)
    for step in lease.acquire, lease.renew, *(lambda: lease.fence.write(join(bucket, "a"), b"rows"),) * 2:
        proxy.rule = in_turn(CUT, None, CUT, method="PUT")
        step()
    assert proxy.faults[CUT] >= 6
    lease.release()
    assert sizes(bucket) == {"a": 4}


def test_a_store_that_refuses_quoted_etags_works(bucket, lock, silent, proxy):
    proxy.rule = lambda request: REFUSE if '"' in request.headers.get("If-Match", "") else None
    before = storage.stat(lock)
    assert silent.renew() and storage.stat(lock) != before
    with taken_over(bucket) as fence:
        fence.write(join(bucket, "a"), b"old")
        fence.write(join(bucket, "a"), b"newer")
    assert sizes(bucket) == {"a": 5}


def test_a_store_that_refuses_every_etag_is_named_as_the_cause(bucket, silent, proxy):
    proxy.rule = lambda request: REFUSE if "If-Match" in request.headers else None
    silent.fence.write(join(bucket, "a"), b"old")
    with pytest.raises(RayEvalError, match="kept refusing"):
        silent.fence.write(join(bucket, "a"), b"new")
    with pytest.raises(RayEvalError, match=r"work/lock\. Remove it"), taken_over(bucket):
        pass


@pytest.mark.parametrize("step", ["create", "look", "replace"])
def test_a_write_frozen_after_its_check_cannot_replace_a_later_runs_file(bucket, silent, proxy, step):
    uri = join(bucket, "scores.json")
    when = {
        "create": is_put,
        "look": lambda request: request.method == "HEAD",
        "replace": lambda request: "If-Match" in request.headers,
    }
    if step != "create":
        silent.fence.write(uri, b"first")
    with frozen(proxy, lambda: silent.fence.write(uri, b"stale"), when[step]) as write, taken_over(bucket) as rival:
        rival.write(uri, b"later")
    assert "was lost" in str(write.exception())
    assert storage.read(uri) == b"later"


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
@pytest.mark.parametrize("fault", [None, THROTTLE])
def test_a_change_that_outlasts_the_lease_fails_and_is_not_retried(bucket, silent, proxy, monkeypatch, method, fault):
    def lose_the_lease(request):
        proxy.rule = lambda request: None
        direct.delete_object(Bucket=bucket.removeprefix("s3://"), Key="work/lock")
        pass_time(monkeypatch, s3_lease.LAPSE_SECONDS)
        return fault

    with mock.patch.dict(os.environ, AWS_ENDPOINT_URL=f"http://{proxy.upstream}"):
        direct = s3.client()
    uri = join(bucket, "a")
    silent.fence.check()
    methods(proxy)
    proxy.rule = lose_the_lease
    with pytest.raises(RayEvalError, match="was lost"):
        silent.fence.write(uri, b"stale") if method == "PUT" else silent.fence.remove([uri])
    assert methods(proxy) == [method, "GET"]


def test_a_lease_that_may_not_be_read_is_no_fault_of_the_input(silent, proxy):
    proxy.rule = lambda request: DENY
    with pytest.raises(RayEvalError, match="denied") as failure:
        silent.fence.check()
    assert not isinstance(failure.value, InputError)


def test_an_outage_at_the_end_does_not_fail_a_finished_run(bucket, proxy):
    with storage.hold(bucket):
        proxy.rule = lambda request: THROTTLE
    assert proxy.faults[THROTTLE]
