"""The manual's `ray job submit` line, against a head on loopback that has no CPUs."""

import re
import shlex
import subprocess
from pathlib import Path

from support.ray_cluster import RayCluster

ROOT = Path(__file__).parents[2]


def test_a_submitted_sweep_is_scored(job, activated):
    pages = [(ROOT / page).read_text() for page in ("jobs/README.md", "docs/cluster.md")]
    [line] = {re.search(r"(?m)^ray job submit .* -- .*$", page)[0] for page in pages}
    with RayCluster(dashboard=True) as cluster:
        cluster.add_node(cpus=1)
        command = shlex.split(line.replace("http://127.0.0.1:8265", cluster.dashboard_url))
        assert cluster.dashboard_url in command
        done = subprocess.run(
            command, cwd=job.root, env=cluster.environment, capture_output=True, text=True, timeout=300
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert job.scores() == {"early": 0.25, "late": 0.75}
