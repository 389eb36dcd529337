"""A private cluster under Ray's own autoscaler, which starts its nodes as processes on loopback.

with AutoscaledCluster() as cluster:
    subprocess.run(["ray-eval", "score", ..., "--address", cluster.address], env=cluster.environment)
    assert cluster.started_kinds() == {"cpu"}
"""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
from support.ray_cluster import free_port, kill_all, private_environment, running, wait_until

KINDS = {"cpu": {"CPU": 1}, "gpu": {"CPU": 1, "GPU": 1}}
HEAD_KIND = "ray.head.default"
STORE_BYTES = 100 << 20


class AutoscaledCluster:
    """It begins as a head without CPUs, and may grow by one node of each kind. A GPU is Numba's simulator.

    Nodes and `environment` get the given variables on top of this process's.
    """

    def __init__(self, kinds=KINDS, environment=None):
        from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID as head_id

        self.folder = Path(tempfile.mkdtemp(prefix="ray-", dir="/tmp"))  # short, for the sockets in it
        self.environment = private_environment(self.folder) | {"NUMBA_ENABLE_CUDASIM": "1"} | (environment or {})
        port = free_port()
        self.address = f"127.0.0.1:{port}"
        config, log = self.folder / "cluster.json", self.folder / "head.log"
        config.write_text(json.dumps(_config(kinds, self.address, head_id)))
        options = {
            "port": port,
            "node-ip-address": "127.0.0.1",
            "num-cpus": 0,
            "object-store-memory": STORE_BYTES,
            "include-dashboard": False,
            "dashboard-agent-listen-port": 0,
            "autoscaling-config": config,
        }
        with log.open("w") as output:
            self._head = subprocess.Popen(
                [Path(sys.executable).with_name("ray"), "start", "--head", "--block"]
                + [f"--{name}={value}" for name, value in options.items()],
                env=self.environment | _head_variables(head_id),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            wait_until(lambda: "Ray runtime started" in log.read_text() or self._head.poll() is not None, 120)
            assert self._head.poll() is None, log.read_text()
        except BaseException:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def started_kinds(self):
        """The kinds of the worker nodes that are up."""
        kinds = set()
        for process in self._processes():
            with suppress(psutil.Error):
                if process.name() == "raylet":
                    kinds.add(process.environ()["RAY_NODE_TYPE_NAME"])
        return kinds - {HEAD_KIND}

    def close(self):
        for process in self._processes():
            with suppress(psutil.NoSuchProcess):
                process.suspend()  # or it could start another that the next line misses
        processes = self._processes()
        kill_all(processes)
        self._head.wait()
        wait_until(lambda: not running(processes))
        shutil.rmtree(self.folder, ignore_errors=True)

    def _processes(self):
        if self._head.poll() is not None:
            return []
        head = psutil.Process(self._head.pid)
        return [head, *head.children(recursive=True)]


def _head_variables(head_id):
    return {
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "1",
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_NODE_TYPE_NAME": HEAD_KIND,
        "RAY_CLOUD_INSTANCE_ID": head_id,
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": head_id,
    }


def _config(kinds, address, head_id):
    """Only the provider is a stand-in. The empty settings are there because an external provider has no defaults."""
    types = {HEAD_KIND: {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0}}
    for kind, resources in kinds.items():
        with_store = resources | {"object_store_memory": STORE_BYTES}
        types[kind] = {"resources": with_store, "node_config": {}, "min_workers": 0, "max_workers": 1}
    return {
        "cluster_name": "tests",
        "provider": {
            "type": "external",  # Ray's wheels lack the file of defaults that the type fake_multinode needs
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "gcs_address": address,
            "head_node_id": head_id,
            "launch_multiple": True,
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        },
        "available_node_types": types,
        "head_node_type": HEAD_KIND,
        "max_workers": len(kinds),
        "idle_timeout_minutes": 10,
        "upscaling_speed": 1.0,
        "auth": {},
        "docker": {},
        "file_mounts": {},
        "file_mounts_sync_continuously": False,
        "cluster_synced_files": [],
        "initialization_commands": [],
        "setup_commands": [],
        "head_setup_commands": [],
        "worker_setup_commands": [],
        "head_start_ray_commands": [],
        "worker_start_ray_commands": [],
    }
