import os
import subprocess
import sys

import pytest

from ray_eval.compiling import cache as kernel_cache

PLACES = "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "TMPDIR"
SCRIPT = """
from ray_eval.compiling.cache import cache_folder
from ray_eval.masks.kernels.summaries import summarise
from ray_eval.masks.runs import Masks
import numpy as np
area = Masks.of([np.array([[0, 2, 9, 1]], np.int32)], [(1, 9)]).summary().area[0]
print(area, cache_folder() is not None, sum(summarise.stats.cache_hits.values()))
"""


@pytest.fixture
def blocked(tmp_path, monkeypatch):
    """Every place lies below a file, which stops root too."""
    (tmp_path / "file").touch()
    for name in (*PLACES, "HOME"):
        monkeypatch.setenv(name, str(tmp_path / "file" / name))


def run_a_kernel():
    return subprocess.check_output([sys.executable, "-c", SCRIPT], text=True, stderr=subprocess.STDOUT).strip()


def find_folder():
    return kernel_cache.cache_folder.__wrapped__()


def test_kernels_work_where_nothing_is_writable(blocked):
    assert run_a_kernel() == "7 False 0"


def test_a_kernel_is_compiled_once(blocked, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert [run_a_kernel(), run_a_kernel()] == ["7 True 0", "7 True 1"]


def test_the_first_writable_place_is_taken(blocked, tmp_path, monkeypatch):
    for name in reversed(PLACES):
        monkeypatch.setenv(name, str(tmp_path / name))
        assert find_folder().is_relative_to(tmp_path / name)


def test_another_users_folder_is_not_trusted(blocked, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(os, "getuid", lambda: tmp_path.stat().st_uid + 1)
    assert find_folder() is None


def test_checked_kernels_are_kept_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("NUMBA_BOUNDSCHECK", raising=False)
    unchecked = find_folder()
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    assert find_folder() != unchecked
