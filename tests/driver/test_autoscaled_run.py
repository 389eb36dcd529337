"""A whole run under Ray's own autoscaler, on a cluster that begins as a head without CPUs."""

from importlib.util import find_spec

import pytest
from support.autoscaler import AutoscaledCluster
from support.sweeps import Process, Sweep, contents, draw


@pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the extra gpu")
def test_a_gpu_run_starts_its_own_machines(tmp_path):
    tiny = Sweep(tmp_path, draw({"bear": 4}, (6, 8)))
    with AutoscaledCluster() as cluster:
        arguments = tiny.arguments(tiny.a, out=tmp_path / "grown", address=cluster.address, device="gpu")
        ended = Process(arguments, cluster.environment).ended()
        assert ended.status == 0, ended.stderr
        assert "gpu" in cluster.started_kinds()
    assert contents(tmp_path / "grown") == contents(tiny.score(tiny.a).uri)
