"""Real scoring on a real Ray cluster, with faults. Each ends in an undisturbed run's results, or a clear error.

Every node reaches the store through one proxy. It stands still while its rule runs, so a fault dealt from the rule
strikes at a known point of the run.
"""

import os
import shutil
import signal
import time
from contextlib import contextmanager
from importlib.util import find_spec
from unittest.mock import ANY

import pytest
from support import datasets, s3
from support.flaky_proxy import CUT, STALL, THROTTLE, FlakyProxy, at_random
from support.ray_cluster import RayCluster
from support.sweeps import (
    SHORT_LEASE,
    Process,
    Sweep,
    command,
    contents,
    cut_small,
    draw,
    files,
    score_arguments,
    shard_files,
)

from ray_eval import storage

ONE_DEATH_ONLY = """
from ray_eval.execution import ray_tasks, scheduler
ray_tasks.RayTasks.most_deaths, scheduler.NODE_NOTICE_SECONDS = 1, 0
"""
VIDEOS = {"long": 14, **{f"short-{number}": 4 for number in range(19)}}


class Site:
    """A head without CPUs, one node, and a sweep whose dumps are zips in a bucket."""

    def __init__(self, sweep, proxy, cluster):
        self.sweep, self.proxy, self.cluster = sweep, proxy, cluster
        self.node = None
        with pytest.MonkeyPatch.context() as patch:
            cut_small(patch)
            self.expected = contents(sweep.score(sweep.a, sweep.b).uri)
        self.shards = len(shard_files(sweep.out))
        s3.client().create_bucket(Bucket="faults")
        for model in sweep.a, sweep.b:
            s3.upload(datasets.zipped(model, f"{model}.zip"), f"s3://faults/models/{model.name}.zip")

    def start(self, out, preds=("s3://faults/models/{model}.zip",), prelude="", variables=(), **options):
        # With few tasks out, files appear one by one and not in bursts.
        options = {"truth": self.sweep.truth, "out": out, "address": self.cluster.address, "workers": 2} | options
        arguments = score_arguments(preds, **{key: value for key, value in options.items() if value})
        return Process(arguments, self.cluster.environment | dict(variables), prelude)

    def finish(self, out, **options):
        ended = self.start(out, **options).ended()
        assert ended.status == 0, ended.stderr
        assert contents(out) == self.expected
        assert len(storage.walk(f"{out}/frames")) == self.shards
        return ended

    @contextmanager
    def with_only(self, **node):
        """A node with these settings, in place of the usual one."""
        if self.node:
            self.cluster.remove_node(self.node)
        self.node, special = None, self.cluster.add_node(**node)
        try:
            yield
        finally:
            self.cluster.remove_node(special)

    def midway(self, out, *faults):
        """Deal each fault when a worker asks for masks, after four more files are done. Returns those not dealt."""
        left = list(faults)

        def rule(request):
            done = len(shard_files(out)) if os.path.isabs(out) else sum(map(writes_shard, self.proxy.requests))
            if left and "/models/" in request.path and done >= 4 * (len(faults) - len(left) + 1):
                left.pop(0)()

        self.proxy.rule = rule
        return left


def writes_shard(request):
    return request.method == "PUT" and "/frames/" in request.path


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory, s3_endpoint):
    with pytest.MonkeyPatch.context() as patch, FlakyProxy(s3_endpoint, stall_seconds=0.2) as proxy:
        for variable in [variable for variable in os.environ if variable.startswith("AWS_")]:
            patch.delenv(variable)
        for variable, value in s3.environment(s3_endpoint).items():
            patch.setenv(variable, value)
        with RayCluster(environment={"AWS_ENDPOINT_URL": proxy.url}) as cluster:
            yield Site(Sweep(tmp_path_factory.mktemp("faults"), draw(VIDEOS)), proxy, cluster)


@pytest.fixture
def bare_site(shared_site):
    """It may have no node."""
    shared_site.proxy.rule = lambda request: None
    shared_site.proxy.requests.clear()
    return shared_site


@pytest.fixture
def site(bare_site):
    bare_site.node = bare_site.node or bare_site.cluster.add_node(cpus=1)
    return bare_site


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_a_killed_worker_and_a_lost_node(site, out):
    def replace_node():
        lost, site.node = site.node, site.cluster.add_node(cpus=1)
        site.cluster.remove_node(lost)

    left = site.midway(out, site.cluster.kill_worker, replace_node)
    site.finish(out, address=None, variables={"RAY_ADDRESS": site.cluster.address})
    assert not left


def test_several_nodes_lost_at_once_with_all_that_they_had_listed_and_counted(bare_site, out):
    site, cluster = bare_site, bare_site.cluster
    nodes = [site.node or cluster.add_node(cpus=1), cluster.add_node(cpus=1), cluster.add_node(cpus=1)]

    def lose_them_all():
        cluster.remove_node(*nodes)
        site.node = cluster.add_node(cpus=1)

    left = site.midway(out, lose_them_all)
    site.finish(out, workers=6)
    assert not left


def test_a_driver_that_is_interrupted_then_killed_and_shards_that_are_lost_meanwhile(site, out):
    driver = site.start(out)
    site.midway(out, lambda: driver.send_signal(signal.SIGINT))
    ended = driver.ended()
    assert ended.status == 1 and "run the same command" in ended.stderr and not (out / "work/lock").exists()
    first = shard_files(out)
    assert 4 <= len(first) < site.shards and not (out / "scores.json").exists()

    driver = site.start(out)
    site.midway(out, lambda: None, driver.kill)
    assert driver.ended().status == -signal.SIGKILL
    kept = shard_files(out)
    assert first.items() <= kept.items() and len(kept) < site.shards and not (out / "scores.json").exists()

    deleted, damaged, emptied = (out / kept.popitem()[0] for _ in range(3))
    deleted.unlink()
    damaged.write_bytes(damaged.read_bytes().replace(b"model", b"madel"))
    emptied.write_bytes(b"")
    assert "2 files under frames/ are absent or damaged" in site.finish(out).stderr
    assert kept.items() < shard_files(out).items() and not files(out, "work/parked/**/*")


def test_a_killed_drivers_lease_lapses_and_a_flaky_store_changes_nothing(site):
    out = "s3://faults/killed"
    driver = site.start(out, prelude=SHORT_LEASE)
    site.midway(out, driver.kill)
    assert driver.ended().status == -signal.SIGKILL
    assert "is busy" in command(*site.sweep.arguments(site.sweep.a, out=out)).stderr
    kept = storage.walk(f"{out}/frames")
    assert 0 < len(kept) < site.shards
    time.sleep(4)
    site.proxy.requests.clear()
    site.proxy.rule = at_random(0.2)
    ended = site.finish(out, prelude=SHORT_LEASE)
    assert site.proxy.faults.keys() == {THROTTLE, STALL, CUT} and s3.SECRET not in ended.stdout + ended.stderr
    written = {request.path.partition("/frames/")[2] for request in site.proxy.requests if writes_shard(request)}
    assert written and not written & kept.keys()


def test_output_that_cannot_be_written(site, out, tmp_path):
    ended = site.start(datasets.write(tmp_path / "file", "mine") / "out").ended()
    assert ended.status == 1 and f"cannot write {tmp_path}/file/out" in ended.stderr

    def obstruct():
        [folder] = out.glob("frames/b-*")
        shutil.rmtree(folder)
        folder.write_text("a file where workers need a folder")

    site.midway(out, obstruct)
    ended = site.start(out).ended()
    assert ended.status == 1 and f"cannot write {out}/frames/b-" in ended.stderr
    assert len(shard_files(out, "a")) >= 2 and not (out / "scores.json").exists()


def test_a_task_that_dies_too_often_and_a_stall_end_the_run_with_its_work_kept(site, out, tmp_path):
    site.midway(out, site.cluster.kill_worker)
    ended = site.start(out, prelude=ONE_DEATH_ONLY).ended()
    first = shard_files(out)
    assert ended.status == 1 and "died 1 times" in ended.stderr and len(first) >= 4

    def hang():
        (tmp_path / "hanging").touch()
        driver.wait(120)

    # The limit falls only once the store hangs, so that a slow machine cannot pass for a stall.
    limit = f"property(lambda _: 0.5 if os.path.exists('{tmp_path}/hanging') else 900, lambda *_: None)"
    site.midway(out, *[lambda: None] * (len(first) // 4), hang)
    driver = site.start(
        out, prelude=f"import os; from ray_eval.execution.scheduler import Scheduler; Scheduler._stall = {limit}"
    )
    ended, kept = driver.ended(), shard_files(out)
    assert ended.status == 1 and "stalled" in ended.stderr and first.items() < kept.items()
    site.finish(out)
    assert kept.items() < shard_files(out).items()


def test_a_node_without_credentials_costs_no_scores(bare_site, out):
    sweep = bare_site.sweep
    sweep.score(sweep.a, out=out)
    before = files(out) | {"work/status.json": ANY}  # which records the attempt
    with bare_site.with_only(environment={"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}):
        ended = bare_site.start(out, ["s3://faults/models/a.zip", sweep.b]).ended()
    assert ended.status == 2 and ended.stderr.count("no AWS credentials") == 1
    assert files(out) == before


@pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the extra gpu")
def test_a_pretend_gpu_gives_the_cpus_results(bare_site, tmp_path):
    tiny = Sweep(tmp_path, draw({"bear": 4}, (6, 8)))
    with bare_site.with_only(gpus=1, environment={"NUMBA_ENABLE_CUDASIM": "1"}):  # its one CPU goes to the GPU's worker
        ended = bare_site.start(tmp_path / "gpu", [tiny.a], truth=tiny.truth, device="gpu").ended()
    assert ended.status == 0, ended.stderr
    assert contents(tmp_path / "gpu") == contents(tiny.score(tiny.a).uri)
