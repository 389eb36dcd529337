"""A private Ray cluster of several nodes on loopback, owned by a subprocess. It contacts no other host.

with RayCluster(environment=s3_settings) as cluster:
    node = cluster.add_node(cpus=2)
    subprocess.run(["ray-eval", "score", ..., "--address", cluster.address], env=cluster.environment)
"""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

# Ray's own processes have titles in capitals, such as ray::IDLE and ray::DashboardAgent, or with an underscore first.
BUSY_TITLE = r"ray::([a-z]|RayEvalGpu\.run)"


class RayCluster:
    """The head has `head_cpus` CPUs. Nodes and `environment` get the given variables on top of this process's."""

    def __init__(self, head_cpus=0, environment=None, dashboard=False, python=sys.executable):
        self.folder = Path(tempfile.mkdtemp(prefix="ray-", dir="/tmp"))  # short, for the sockets in it
        self.environment = private_environment(self.folder) | (environment or {})
        # Run as a script, this file would let its neighbours shadow other modules.
        program = f"import runpy; runpy.run_path({__file__!r}, run_name='__main__')"
        with (self.folder / "owner.log").open("w") as log:
            self._owner = subprocess.Popen(
                [python, "-c", program],
                env=self.environment,
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        head = {"num_cpus": head_cpus, "include_dashboard": dashboard, "no_monitor": True}
        head |= {"include_log_monitor": False, "dashboard_agent_listen_port": 0}
        head["_system_config"] = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 200}
        if dashboard:
            # An old Ray looks for a job's log at the agent's port as given, even if that is 0.
            head |= {"dashboard_port": free_port(), "dashboard_agent_listen_port": free_port()}
            self.dashboard_url = f"http://127.0.0.1:{head['dashboard_port']}"
        try:
            self.address = self._ask("add", **head)["address"]
        except BaseException:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def add_node(self, cpus=1, gpus=0, environment=None):
        """Add a node, whose GPUs are pretended, and return its id."""
        return self._ask("add", num_cpus=cpus, num_gpus=gpus, env_vars=environment or {})["node"]

    def remove_node(self, *nodes):
        """End one node, or several at once, without warning, as when spot machines are taken back."""
        self._ask("remove", nodes=nodes)

    def busy_workers(self):
        """The processes that are running a task now. Ray puts the task's name in their titles."""
        busy = []
        for process in psutil.Process(self._owner.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if re.match(BUSY_TITLE, "".join(process.cmdline())):
                    busy.append(process)
        return busy

    def kill_worker(self, timeout=60):
        """Wait until a worker runs a ray-eval task, kill it with SIGKILL and return its process id."""
        worker = wait_until(self.busy_workers, timeout)[0]
        worker.kill()
        return worker.pid

    def close(self):
        with suppress(BrokenPipeError):
            self._owner.stdin.close()
        self._owner.wait()
        self._owner.stdout.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _ask(self, action, **settings):
        print(json.dumps([action, settings]), file=self._owner.stdin, flush=True)
        answer = self._owner.stdout.readline()
        assert answer, (self.folder / "owner.log").read_text()
        return json.loads(answer)


def private_environment(folder):
    """This process's variables, changed so that Ray keeps to loopback and to `folder`, which becomes HOME."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")  # in HOME, it stops the look for a cloud
    return {
        **{name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"},
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_TMPDIR": str(folder),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "AWS_EC2_METADATA_DISABLED": "true",
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),  # compiled kernels
        "HOME": str(folder),
    }


def wait_until(condition, timeout=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s in vain"
        time.sleep(0.02)
    return value


def running(processes):
    left = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            left += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return left


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _serve():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    import ray.cluster_utils

    cluster = ray.cluster_utils.Cluster()
    nodes = {}
    try:
        for line in sys.stdin:
            action, settings = json.loads(line)
            if action == "add":
                node = cluster.add_node(node_ip_address="127.0.0.1", **settings)
                nodes[node.node_id] = node
            else:
                doomed = [nodes.pop(name) for name in settings["nodes"]]
                launched = [node.all_processes["raylet"][0].process for node in doomed]
                raylets = [psutil.Process(raylet.pid) for raylet in launched if raylet.poll() is None]
                kill_all([*raylets, *(child for raylet in raylets for child in raylet.children(recursive=True))])
                for node in doomed:
                    cluster.remove_node(node, allow_graceful=False)
                    wait_until(lambda gone=node.node_id: gone not in cluster.global_state._live_node_ids())
            print(json.dumps({"node": node.node_id, "address": cluster.address}), file=answers, flush=True)
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        kill_all(psutil.Process().children(recursive=True))
        os._exit(0)


if __name__ == "__main__":
    _serve()
