import os
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from dataclasses import replace
from unittest import mock

import pytest
from support.flaky_proxy import CUT, THROTTLE, in_turn

from ray_eval import storage
from ray_eval.errors import InputError, RayEvalError
from ray_eval.storage import join, s3_lease


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_folder_has_one_holder_at_a_time_and_keeps_no_trace(place):
    for _ in range(2):
        with storage.hold(place) as guard:
            with pytest.raises(InputError, match="is busy"), storage.hold(place):
                pass
            guard.check()
    assert storage.walk(place) == {}
    assert not os.path.exists(place)


def test_a_killed_holder_frees_the_folder_though_its_child_lives(tmp_path):
    script = f"""
import os, sys
from ray_eval import storage
with storage.hold({str(tmp_path)!r}):
    if os.fork() == 0:
        print(flush=True)
    sys.stdin.read()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(InputError, match="is busy"), storage.hold(str(tmp_path)):
            pass
        holder.send_signal(signal.SIGKILL)
        holder.wait()
        with storage.hold(str(tmp_path)) as guard:
            guard.check()


def test_a_removed_lock_is_noticed(tmp_path):
    with storage.hold(str(tmp_path)) as guard:
        (tmp_path / "work/lock").unlink()
        with pytest.raises(RayEvalError, match="was removed"):
            guard.check()


def test_a_lease_is_renewed(bucket, monkeypatch):
    monkeypatch.setattr(s3_lease, "RENEW_SECONDS", 0.05)
    with storage.hold(bucket) as guard:
        first = storage.stat(join(bucket, "work/lock"))
        wait_for(lambda: storage.stat(join(bucket, "work/lock")) != first)
        guard.check()


def test_a_lease_lapses_and_its_old_holder_learns_so(bucket, monkeypatch):
    uri = join(bucket, "work/lock")
    silent = s3_lease.Lease(bucket, uri)
    silent.acquire()
    monkeypatch.setattr(s3_lease, "LAPSE_SECONDS", 0.5)
    time.sleep(1.1)  # The store's clock counts whole seconds.
    with storage.hold(bucket) as guard:
        with pytest.raises(RayEvalError, match="was lost"):
            silent.check()
        silent.release()
        guard.check()


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_lease_about_to_lapse_is_waited_for(bucket, monkeypatch, comes_back):
    silent, rival = (s3_lease.Lease(bucket, join(bucket, "work/lock")) for _ in range(2))
    silent.acquire()
    found, pauses = replace(rival._look(), age=40), []
    looks = iter([lambda: found, rival._look])
    monkeypatch.setattr(rival, "_look", lambda: next(looks)())
    clock = mock.Mock(wraps=time, sleep=lambda seconds: pauses.append(seconds) or (comes_back and silent.renew()))
    monkeypatch.setattr(s3_lease, "time", clock)
    with pytest.raises(InputError, match="is busy") if comes_back else nullcontext():
        rival.acquire()
    assert pauses == [s3_lease.LAPSE_SECONDS - 40]


def test_of_two_who_saw_a_free_folder_one_wins(bucket, monkeypatch):
    late = s3_lease.Lease(bucket, join(bucket, "work/lock"))
    looks = iter([lambda: None, late._look])
    monkeypatch.setattr(late, "_look", lambda: next(looks)())
    with storage.hold(bucket), pytest.raises(InputError, match="is busy"):
        late.acquire()


def test_a_lost_answer_does_not_lose_the_lease(bucket, proxy):
    proxy.rule = in_turn(CUT, None, CUT, method="PUT")
    with storage.hold(bucket) as guard:
        guard.renew()
        guard.check()
    assert proxy.faults[CUT] == 2
    assert storage.walk(bucket) == {}


def test_an_outage_at_the_end_does_not_fail_a_finished_run(bucket, proxy):
    with storage.hold(bucket):
        proxy.rule = lambda request: THROTTLE
    assert proxy.faults[THROTTLE]
