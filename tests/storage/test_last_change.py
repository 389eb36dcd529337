"""Telling an upload that goes on from one that has ended, on every store."""

import os
import time
from unittest import mock

from ray_eval import storage


def test_any_change_below_a_folder_or_to_a_file_shows(place):
    assert storage.last_change(f"{place}/dump") is None
    storage.write(f"{place}/dump/video/0.png", b"first")
    storage.write(f"{place}/dump.zip", b"first")
    before = {name: storage.last_change(f"{place}/{name}") for name in ("dump", "dump.zip")}
    with mock.patch("time.time", return_value=time.time() + 600):
        later = storage.last_change(f"{place}/dump")
    assert later.digest == before["dump"].digest and before["dump"].age < 600 <= later.age + 1
    storage.write(f"{place}/dump/video/0.png", b"second")
    assert storage.last_change(f"{place}/dump").digest != before["dump"].digest
    assert storage.last_change(f"{place}/dump.zip").digest == before["dump.zip"].digest
    storage.write(f"{place}/dump.zip", b"second")
    assert storage.last_change(f"{place}/dump.zip").digest != before["dump.zip"].digest


def test_a_copy_that_keeps_old_times_is_still_new(tmp_path):
    (file := tmp_path / "dump.zip").touch()
    os.utime(file, (0, 0))
    assert storage.last_change(str(file)).age < 3600
