"""The command, in a process that is ended if it passes a cap on memory or CPU time."""

import json
import subprocess
import sys

import pytest
from support import datasets
from support.scoring import strips

# The cap is on what a run adds, as the libraries reserve address space by the number of cores.
CAPPED = """
import resource, sys, psutil, ray_eval.cli
warm, megabytes = sys.argv.pop(1), sys.argv.pop(1)
ray_eval.score("vos", warm, warm, out=f"{warm}ed", engine="local", workers=1)
resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + (int(megabytes) << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
ray_eval.cli.main()
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")


def run_capped(folder, *arguments, megabytes=200):
    """Gives the exit status and standard error."""
    warm = datasets.dump(folder / "warm", {"bear": strips("1.", "1.", "1.")})
    command = [sys.executable, "-c", CAPPED, warm, str(megabytes), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "Traceback" not in done.stderr and "Warning" not in done.stderr, done.stderr
    return done.returncode, done.stderr


@pytest.fixture
def capped(truth, pred, tmp_path):
    """Scores into tmp_path's `out`. Gives the exit status, and the scores of `all` or else the message."""

    def run(benchmark, pred=pred, *options, megabytes=200):
        out = tmp_path / "out"
        arguments = "--truth", truth, "--pred", pred, "--out", out, "--engine", "local", "--workers", "1", *options
        status, message = run_capped(tmp_path, "score", benchmark, *arguments, megabytes=megabytes)
        if status:
            return status, message
        [model] = json.loads((out / "scores.json").read_text())["models"].values()
        return 0, model["scores"]["all"]

    return run
