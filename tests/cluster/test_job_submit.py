"""The manual's `ray job submit` line, against a head on loopback that has no CPUs."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import yaml
from PIL import Image
from support.ray_cluster import RayCluster

ROOT = Path(__file__).parents[2]


def draw_video(folder, columns):
    """Three frames of one object that is `columns` wide."""
    folder.mkdir(parents=True)
    mask = np.zeros((32, 32), np.uint8)
    mask[8:24, 8 : 8 + columns] = 1
    image = Image.fromarray(mask)
    image.putpalette([0, 0, 0, 128, 0, 0])
    for frame in range(3):
        image.save(folder / f"{frame:05}.png")


def test_a_submitted_sweep_is_scored(tmp_path):
    pages = [(ROOT / page).read_text() for page in ("jobs/README.md", "docs/cluster.md")]
    [line] = {re.search(r"(?m)^ray job submit .*$", page)[0] for page in pages}

    draw_video(tmp_path / "truth/Annotations/480p/bear", 16)
    (tmp_path / "truth/ImageSets/2017").mkdir(parents=True)
    (tmp_path / "truth/ImageSets/2017/val.txt").write_text("bear\n")
    draw_video(tmp_path / "models/early/bear", 4)
    draw_video(tmp_path / "models/late/bear", 12)
    run = {
        "name": "davis",
        "benchmark": "davis17",
        "truth": f"{tmp_path}/truth",
        "pred": f"{tmp_path}/models/{{model}}",
    }
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/sweep.yaml").write_text(yaml.safe_dump({"out": f"{tmp_path}/out", "runs": [run]}))

    programs = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with RayCluster(dashboard=True, environment={"PATH": programs}) as cluster:
        cluster.add_node(cpus=1)
        command = shlex.split(line.replace("http://127.0.0.1:8265", cluster.dashboard_url))
        assert cluster.dashboard_url in command
        job = subprocess.run(
            command, cwd=tmp_path, env=cluster.environment, capture_output=True, text=True, timeout=300
        )
    assert job.returncode == 0, job.stdout + job.stderr
    models = json.loads((tmp_path / "out/davis/scores.json").read_text())["models"]
    assert {name: model["scores"]["all"]["J"] for name, model in models.items()} == {"early": 0.25, "late": 0.75}
