"""The manual's way of shipping ray-eval with a job, to a cluster whose Python lacks it and one of its dependencies."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

from support.ray_cluster import RayCluster

ROOT = Path(__file__).parents[2]
LACKING = "ray_eval", "deflate"


def environment_without(folder, names):
    """Return the Python of a new environment, which has links to all of this one's packages but those."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if not any(name in package.name for name in names):
            (packages / package.name).symlink_to(package)
    return folder / "bin/python"


def pack_as_wheel(name, folder):
    """Pack an installed package again, for a pip that reaches no index."""
    installed = metadata.distribution(name)
    tag = re.search(r"Tag: (.*)", installed.read_text("WHEEL"))[1]
    with zipfile.ZipFile(folder / f"{name}-{installed.version}-{tag}.whl", "w") as wheel:
        for file in installed.files:
            wheel.write(file.locate(), file)


def test_nodes_get_the_package_and_what_it_needs_from_the_job(job, activated, tmp_path, monkeypatch):
    [line] = re.findall(r"(?m)^ray job submit .*\\\n.*runtime-env.*$", (ROOT / "docs/cluster.md").read_text())
    shutil.copytree(ROOT / "jobs/submit", job.root / "jobs/submit")
    shutil.copytree(ROOT / "ray_eval", job.root / "ray_eval")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    python = environment_without(tmp_path / "nodes", LACKING)
    for name in LACKING:
        lookup = subprocess.run([python, "-c", f"import {name}"], cwd="/", capture_output=True, text=True)
        assert f"No module named '{name}'" in lookup.stderr
    pack_as_wheel("deflate", tmp_path)

    on_nodes = {"PATH": f"{python.parent}:{os.defpath}", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
    with RayCluster(dashboard=True, python=python, environment=on_nodes) as cluster:
        cluster.add_node(cpus=1)
        command = shlex.split(line.replace("\\\n", "").replace("http://127.0.0.1:8265", cluster.dashboard_url))
        assert cluster.dashboard_url in command
        at_home = cluster.environment | {"PATH": os.environ["PATH"]}
        done = subprocess.run(command, cwd=job.root, env=at_home, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and "succeeded" in done.stdout, done.stdout + done.stderr
    assert job.scores() == {"early": 0.25, "late": 0.75}
