"""Holding a folder and writing through its fence: what is alike on disk and on S3, and what is the disk's own."""

import getpass
import os
import pickle
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support.s3 import sizes

from ray_eval import storage
from ray_eval.errors import InputError, RayEvalError
from ray_eval.storage import join
from ray_eval.storage.stores import local


def test_a_folder_has_one_holder_at_a_time_and_keeps_no_trace(place):
    for _ in range(2):
        with storage.hold(place) as fence:
            with pytest.raises(InputError, match="is busy"), storage.hold(place):
                pass
            fence.check()
    assert storage.walk(place) == {}
    assert not os.path.exists(place)


def test_a_refusal_names_the_holder_and_the_lock(place):
    with storage.hold(place) as fence, pytest.raises(InputError) as refusal, storage.hold(place):
        pass
    assert fence.lock == join(place, "work/lock")
    assert fence.lock in str(refusal.value)
    assert f"{getpass.getuser()} on {socket.gethostname()}, process {os.getpid()}" in str(refusal.value)


def test_a_fence_writes_replaces_and_removes(place):
    uri = join(place, "frames/a")
    with storage.hold(place) as fence:
        for data in b"first", b"", b"", bytes(20 << 20), bytes(21 << 20), b"last":
            assert fence.write(uri, data) == storage.stat(uri)
            assert storage.read(uri) == data
        fence.remove(iter([uri, join(place, "absent")]))
    assert storage.walk(place) == {}


def test_a_fence_works_in_another_process(place):
    script = "import pickle, sys; pickle.load(sys.stdin.buffer).write(sys.argv[1], b'rows')"

    def write_elsewhere(name):
        command = [sys.executable, "-c", script, join(place, name)]
        return subprocess.run(command, input=pickle.dumps(fence), capture_output=True).stderr.decode()

    with storage.hold(place) as fence:
        assert not write_elsewhere("in time")
    assert f"{fence.lock} was" in write_elsewhere("late")
    assert sizes(place) == {"in time": 4}


@pytest.mark.parametrize("retaken", [False, True])
def test_the_fence_of_an_ended_hold_changes_nothing(place, retaken):
    with storage.hold(place) as old:
        old.write(join(place, "kept"), b"kept")
    with storage.hold(place, "work/lock" if retaken else "other"):
        for change in (
            old.check,
            lambda: old.write(join(place, "kept"), b"stale"),
            lambda: old.write(join(place, "frames/new"), b"stale"),
            lambda: old.remove([join(place, "kept")]),
        ):
            with pytest.raises(RayEvalError, match=r"was lost|was removed during the run") as failure:
                change()
            assert not isinstance(failure.value, InputError)
    assert sizes(place) == {"kept": 4}
    assert not os.path.exists(join(place, "frames"))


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
        with storage.hold(str(tmp_path)) as fence:
            fence.check()


def test_a_lock_file_left_with_anything_in_it_is_taken(tmp_path):
    (tmp_path / "lock").write_bytes(b"\xff" * 1000)
    with storage.hold(str(tmp_path), "lock") as fence:
        fence.check()


def test_a_lock_removed_during_a_write_keeps_the_file_from_appearing(tmp_path, monkeypatch):
    create = local.create

    @contextmanager
    def losing_the_lock(path):
        with create(path) as file:
            os.unlink(fence.lock)
            yield file

    monkeypatch.setattr(local, "create", losing_the_lock)
    with storage.hold(str(tmp_path)) as fence, pytest.raises(RayEvalError, match="was removed during the run"):
        fence.write(str(tmp_path / "scores.json"), b"stale")
    assert storage.walk(str(tmp_path)) == {}
