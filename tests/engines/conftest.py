import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support.ray_cluster import RayCluster

HERE = str(Path(__file__).parent)
PRELUDE = """
import itertools, json, os, sys, time
from pathlib import Path
from little_tasks import *
from ray_eval.errors import InputError, RayEvalError
from ray_eval.pipeline.engines import Compute, Engine

def failure(action):
    try:
        action()
    except RayEvalError as error:
        return f"{type(error).__name__}: {error}"
"""


class Driver(subprocess.Popen):
    def output(self):
        """What it printed, once it has ended well with nothing on standard error."""
        printed, errors = self.communicate(timeout=120)
        assert (self.returncode, errors) == (0, ""), errors
        return printed


@pytest.fixture
def drive(tmp_path):
    """Run a program in its own process and in tmp_path: signals, stray output and imports are all under test."""
    drivers = []

    def start(program, environment=None, **variables):
        inherited = environment or {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
        driver = Driver(
            [sys.executable, "-c", PRELUDE + textwrap.dedent(program)],
            env={**inherited, "PYTHONPATH": HERE, **variables},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        drivers.append(driver)
        return driver

    yield start
    for driver in drivers:
        with driver:
            driver.kill()


@pytest.fixture(scope="module")
def head():
    """A cluster that is only a head without CPUs. A test removes the nodes that it adds."""
    with RayCluster(environment={"PYTHONPATH": HERE}) as cluster:
        cluster.environment["RAY_ADDRESS"] = cluster.address
        yield cluster
