"""The manual's example plug-in: as a file, installed, and on a cluster whose nodes do not have it."""

import json
import os
import pickle
import re
import shutil
import subprocess
import sys

import pytest
from support import datasets, lab
from support.ray_cluster import RayCluster, wait_until
from support.scoring import has
from support.sweeps import command, scores_json

import ray_eval

FILE = lab.EXAMPLE / "lab_tools.py"


def ray_eval_process(*arguments, environment):
    words = [sys.executable, "-m", "ray_eval", *map(str, arguments)]
    return subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.fixture
def installed(tmp_path):
    """The folder that pip put it in."""
    source, site = shutil.copytree(lab.EXAMPLE, tmp_path / "source"), tmp_path / "site"
    flags = "--quiet --no-index --no-deps --no-build-isolation --disable-pip-version-check --target"
    subprocess.run([sys.executable, "-m", "pip", "install", *flags.split(), site, source], check=True)
    return site


def test_it_is_short_and_the_manual_shows_all_of_it():
    page = (lab.EXAMPLE.parent / "plugins.md").read_text()
    assert sum(len(path.read_text().splitlines()) for path in (FILE, lab.EXAMPLE / "pyproject.toml")) <= 60
    assert [line for line in FILE.read_text().splitlines()[1:] if line not in page] == []


def test_its_scores_are_those_worked_out_by_hand(score, truth, pred):
    lab.write(truth, pred)
    result = score(FILE)
    has(result["all"], lab.SCORES)
    has(result["hook"], {"Dice": 1, "drift": 0})
    assert list(result.scores) == ["all", "grasper", "hook"] and not result.warnings
    assert result.run.frames["Dice"].to_pylist()[:6] == [2 / 3, 2 / 3, 1, 1, 1, None]
    assert list(result.run.intervals["model"]["all"]) == ["Dice"]
    assert re.match(r"lab-tools\|split:test\|missing:error\|version:1\+[0-9a-f]{8}\|", result.run.signatures["model"])
    assert score(FILE, datasets.zipped(truth, f"{truth}.zip")).scores == result.scores


def test_a_missing_frame_gets_each_metrics_worst(score, truth, pred):
    lab.write(truth, pred)
    (pred / "liver/00002.png").unlink()
    rows = [row for row in score(FILE, missing="zero").run.frames.to_pylist() if row["missing"]]
    assert [(row["Dice"], row["drift"]) for row in rows] == [(0, 1000)] * 2


def test_arrays_get_its_metrics_too():
    evaluator = ray_eval.Evaluator(FILE)
    evaluator.add("liver", lab.TRUTH, lab.PRED)
    has(pickle.loads(pickle.dumps(evaluator)).scores()["all"], lab.SCORES)


def test_its_run_is_compared_and_reported_once_its_file_is_gone(truth, pred, tmp_path):
    lab.write(truth, pred)
    file, out = shutil.copy(FILE, tmp_path), tmp_path / "run"
    scored = command("score", file, "--truth", truth, "--pred", f"ours={pred}", "--pred", truth / "masks", "--out", out)
    assert re.search(r"^ours +all +88\.9 .* 0\.8 ", scored.stdout, re.M), scored.stdout
    os.remove(file)
    [ranking] = json.loads(command("compare", out, "--score", "drift", "--format", "json").stdout)["rankings"]
    assert [(one["model"], one["value"]) for one in ranking["models"]] == [("masks", 0), ("ours", pytest.approx(5 / 6))]
    [both] = ray_eval.compare(out, score="drift", group={"both": "*"}).ranking.to_pylist()
    assert (both["value"], both["std"]) == pytest.approx((5 / 12, 5 / 6 / 2**0.5))
    gate = "compare", out, "--score", "drift", "--baseline", "masks", "--fail-if-worse"
    assert [command(*gate, pixels).status for pixels in (0.8, 0.9)] == [4, 0]
    reported = command("report", out)
    assert (reported.status, reported.stderr) == (0, "")


def test_installed_it_is_listed_beside_a_broken_one(installed, tmp_path):
    datasets.write(installed / "broken-1.dist-info/METADATA", "Name: broken\nVersion: 1\n")
    datasets.write(installed / "broken-1.dist-info/entry_points.txt", "[ray_eval.benchmarks]\ntorn = nowhere:TORN\n")
    listing = ray_eval_process("benchmarks", environment=os.environ | {"PYTHONPATH": str(installed)})
    printed, _ = listing.communicate(timeout=120)
    assert listing.returncode == 0 and "davis17" in printed
    assert re.search("lab-tools +test +Dice +Tools in our own videos", printed)
    assert "warning: the plug-in torn (nowhere:TORN) failed to load" in printed


def test_nodes_need_neither_the_package_nor_the_file(installed, truth, pred, tmp_path):
    """The only node with a CPU joins once both are deleted."""
    lab.write(truth, pred)
    datasets.write(tmp_path / "code/mine.py", "from no_init.tools import TOOLS")
    cached = "import functools\n@functools.cache\ndef centre(): return ndimage.center_of_mass\n"
    datasets.write(
        tmp_path / "code/no_init/tools.py", cached + FILE.read_text().replace("ndimage.center_of_mass", "centre()")
    )
    names = {"installed": "lab-tools", "file": tmp_path / "code/mine.py"}
    runs = [f"{{name: {name}, benchmark: {one}, truth: {truth}, pred: {pred}}}" for name, one in names.items()]
    job = datasets.write(tmp_path / "job.yaml", f"out: {tmp_path}/out\nruns: [{', '.join(runs)}]")
    with RayCluster() as cluster:
        environment = cluster.environment | {"PYTHONPATH": str(installed), "RAY_ADDRESS": cluster.address}
        with ray_eval_process("run", job, environment=environment) as driver:
            try:
                wait_until(lambda: (tmp_path / "out/installed/run.json").exists())
                for folder in (installed, tmp_path / "code"):
                    shutil.rmtree(folder)
                cluster.add_node(cpus=1)
                printed, _ = driver.communicate(timeout=240)
            finally:
                driver.kill()
    assert driver.returncode == 0, printed
    for name in names:
        has(scores_json(tmp_path / "out" / name)["models"]["pred"]["scores"]["all"], lab.SCORES)
