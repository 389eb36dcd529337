import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support.ray_cluster import RayCluster

MODULES = os.pathsep.join(map(str, Path(__file__).parents[:2]))  # for small_tasks and support
PRELUDE = """
import asyncio, os, signal, sys, time
from pathlib import Path
from small_tasks import *
from ray_eval.errors import InputError, RayEvalError
from ray_eval.execution import Compute, Engine, SharedPath, Stage, gather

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
def program(tmp_path):
    """Run a program in its own process and in tmp_path: signals, stray output and imports are all under test."""
    drivers = []

    def start(text, environment=None, wrapper=(), **variables):
        inherited = environment or {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
        driver = Driver(
            [*wrapper, sys.executable, "-c", PRELUDE + textwrap.dedent(text)],
            env={**inherited, "PYTHONPATH": MODULES, **variables},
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
    with RayCluster(environment={"PYTHONPATH": MODULES}) as cluster:
        cluster.environment["RAY_ADDRESS"] = cluster.address
        yield cluster


@pytest.fixture
def add_node(head):
    """Add nodes for one test. `add_node.lose()` kills them all at once."""
    nodes = []

    def add(**settings):
        nodes.append(head.add_node(**settings))

    def lose():
        if nodes:
            head.remove_node(*nodes)
        nodes.clear()

    def after_joining(driver, **settings):
        """An old Ray attaches a driver to any node on its machine. Added later, this is sure to be another."""
        assert driver.stdout.readline() == "joined\n"
        add(**settings)

    add.lose, add.after_joining = lose, after_joining
    yield add
    lose()
