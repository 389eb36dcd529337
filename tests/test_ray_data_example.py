"""The manual's Ray Data job writes a table that is scored as it is."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from support import datasets
from support.ray_cluster import RayCluster
from support.scoring import strips

import ray_eval

EXAMPLE = Path(__file__).parents[1] / "docs/ray_data_inference.py"


def test_its_table_is_scored(tmp_path):
    datasets.davis17(tmp_path / "truth", {"bear": strips("1.2.", "11.2", ".122", "..12")})
    colours = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0]])
    frames = datasets.dump(tmp_path / "frames", {"bear": colours[strips("1.2.", "1..2", "...2", "1.12")]})
    with RayCluster() as cluster:
        cluster.add_node(cpus=2)
        environment = cluster.environment | {"RAY_ADDRESS": cluster.address}
        arguments = [sys.executable, EXAMPLE, frames, tmp_path / "table"]
        done = subprocess.run(arguments, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    run = ray_eval.score("davis17", tmp_path / "truth", tmp_path / "table", out=tmp_path / "run", missing="empty")
    assert run.tracks["J"].to_pylist() == [0.25, 0.75]
