"""The RayJob's entry point. KubeRay builds the cluster again after any exit status but 0."""

import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
import yaml

KUBERAY = Path(__file__).parents[2] / "jobs/kuberay"
ENTRY_POINT = yaml.safe_load((KUBERAY / "rayjob.yaml").read_text())["spec"]["entrypoint"]


@pytest.fixture
def run(job, activated):
    program, _ = shlex.split(ENTRY_POINT)
    return lambda *options: subprocess.run([KUBERAY / program, job.file, *options], capture_output=True, text=True)


def test_it_is_a_program_in_the_image_with_nothing_for_a_shell_to_take():
    words = shlex.split(ENTRY_POINT)
    assert shlex.join(words) == " ".join(words) == ENTRY_POINT
    assert f"COPY {words[0]} /usr/local/bin/" in (KUBERAY / "Dockerfile").read_text().splitlines()


def test_a_bad_checkpoint_is_reported_and_the_job_is_done(job, run):
    (job.root / "models/late/bear/00001.png").write_text("damaged")
    done = run()
    assert (done.returncode, job.scores()) == (0, {"early": 0.25})
    assert "00001.png" in done.stderr and "some models failed" in done.stderr


def test_bad_input_fails_the_job(job, run):
    shutil.rmtree(job.root / "truth")
    assert run().returncode == 2


def test_a_lost_head_fails_the_job_so_that_it_is_tried_again(run):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = run("--address", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert done.returncode == 1 and "cannot reach a Ray cluster" in done.stderr
