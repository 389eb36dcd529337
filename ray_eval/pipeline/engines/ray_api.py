"""Every call into Ray. No other module imports it, and this one is imported only once a cluster is needed.

Ray has no public switches for a bare, silent start, so some private names are replaced for a while. `patch.object`
fails if one is gone, rather than letting a newer Ray start what it should not.
"""

import logging
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray._private import ray_constants, services, state, worker
from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError, LocalRayletDiedError, NodeDiedError, OutOfMemoryError, RayError
from ray.experimental import internal_kv
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ray_eval.errors import InputError, RayEvalError
from ray_eval.pipeline.engines.machines import Machine
from ray_eval.pipeline.engines.process import undoing_changes

Ticket = Any  # a reference to the result of a task
_FLAG_SECONDS = 0.5  # each look is a request to the head


class TaskLost(Exception):
    """A task ended without a result. The message says how."""


def start_bare_node(folder: Path, cpus: int, gpus: int) -> str:
    """Start a one-node cluster on loopback, with only its scheduler and its workers, and return its address.

    The dashboard is what asks clouds' metadata services. It, the monitors and the two agents are most of Ray's start.
    """
    start_process = services.start_ray_process

    # The scheduler insists on a process for each agent, and waits for its ports unless told that it has none.
    idle = subprocess.list2cmdline([sys.executable, "-IS", "-c", "input()"])
    no_agents = {
        "--dashboard_agent_command": idle,
        "--runtime_env_agent_command": idle,
        "--metrics-agent-port": -1,
        "--metrics_export_port": -1,
        "--dashboard_agent_listen_port": -1,
        "--runtime_env_agent_port": -1,
    }

    def start_without_agents(command: list[str], kind: str, *args: Any, **options: Any) -> Any:
        if kind == ray_constants.PROCESS_TYPE_RAYLET:
            command = [*command, *(f"{flag}={value}" for flag, value in no_agents.items())]
        return start_process(command, kind, *args, **options)

    settings = RayParams(
        node_ip_address="127.0.0.1",
        num_cpus=cpus,
        num_gpus=gpus,
        resources={"TPU": 0},  # looking for one's type would ask a metadata service too
        object_store_memory=512 << 20,
        temp_dir=str(folder),
        raylet_socket_name=str(folder / "raylet"),
        plasma_store_socket_name=str(folder / "store"),
        no_monitor=True,
        include_log_monitor=False,  # type: ignore[arg-type]
        include_dashboard=False,
    )
    with patch.object(Node, "start_api_server"), patch.object(services, "start_ray_process", start_without_agents):
        return Node(settings, head=True, shutdown_at_exit=False, ray_init_cluster=True).gcs_address


def find_address() -> str | None:
    """The address that `auto` stands for, if a cluster was started on this machine."""
    try:
        return services.canonicalize_bootstrap_address("auto")
    except ConnectionError:
        return None


def node_runs_here() -> bool:
    return bool(services.find_node_ids())


@contextmanager
def connected(address: str, private_token: str | None = None) -> Iterator[None]:
    """Be a driver of the cluster at `address`, printing nothing. A `private_token` marks the embedded cluster."""
    environment = {"RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1", "RAY_gcs_server_port_wait_time_s": "1"}
    with ExitStack() as exits:
        # Ray would tell standard output of every dead worker, among the scores.
        exits.enter_context(patch.object(worker, "print_to_stdstream"))
        exits.enter_context(patch.object(logging.getLogger("ray"), "handlers", [logging.NullHandler()]))
        # Under `uv run`, Ray would upload the current folder, data and all.
        exits.enter_context(patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        if private_token:
            environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": private_token}
            exits.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
            forget_token = AuthenticationTokenLoader.instance().reset_cache
            forget_token()
            exits.callback(forget_token)
        exits.callback(ray.shutdown)
        try:
            with undoing_changes(environment):
                ray.init(address, log_to_driver=False, configure_logging=False, _skip_env_hook=bool(private_token))
        except AuthenticationError:
            raise InputError(
                f"the Ray cluster at {address} wants its authentication token. "
                "Set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH to the one that its head was started with."
            ) from None
        except (ConnectionError, RuntimeError, RayError) as error:
            raise RayEvalError(
                f"cannot join the Ray cluster at {address}: {_first_line(error.__cause__ or error)}\n"
                "Give the head's own port (usually 6379), and use the same versions of Ray and Python as it does."
            ) from None
        yield


def live_machines() -> dict[str, Machine]:
    """The cluster's nodes, by their ids."""
    return {node["NodeID"]: _machine(node["Resources"]) for node in ray.nodes() if node["Alive"]}


def possible_machines() -> list[Machine]:
    """Every node that the autoscaler may start. Empty without one, or under its first version, which does not tell."""
    config = state.state.get_cluster_config()
    groups = config.node_group_configs if config else []
    plenty = 64  # stands for a count without a limit, which Ray gives as -1
    counts = [(group.resources, group.max_count if group.max_count >= 0 else plenty) for group in groups]
    return [_machine(resources) for resources, count in counts for _ in range(count)]


def own_node() -> str:
    return ray.get_runtime_context().get_node_id()


def task_starter(function: Callable[[bytes], Any]) -> Callable[[bytes, int, str | None], Ticket]:
    """A function that starts `function(call)` as a task holding some CPUs, on a given node or on any.

    Ray itself retries nothing: it would retry a task that was killed for memory without limit.
    """
    remote = ray.remote(max_retries=0)(function)

    def start(call: bytes, cpus: int, node: str | None) -> Ticket:
        place = NodeAffinitySchedulingStrategy(node, soft=False) if node else "DEFAULT"
        return remote.options(num_cpus=cpus, scheduling_strategy=place).remote(call)

    return start


class GpuWorker:
    """A process that holds one GPU and `threads` CPUs, and runs that many calls of `function` at once."""

    def __init__(self, function: Callable[[bytes], Any], threads: int) -> None:
        class RayEvalGpu:  # local, so that it travels by value like `function`
            def run(self, call: bytes) -> Any:
                return function(call)

        remote: Any = ray.remote(RayEvalGpu)
        self.threads = threads
        self._actor = remote.options(num_gpus=1, num_cpus=threads, max_concurrency=threads).remote()
        self._placed = self._actor.__ray_ready__.remote()

    def is_placed(self) -> bool:
        return bool(finished([self._placed], 0))

    def start(self, call: bytes) -> Ticket:
        return self._actor.run.remote(call)

    def end(self) -> None:
        ray.kill(self._actor)


def finished(tickets: Iterable[Ticket], timeout: float) -> list[Ticket]:
    """The tasks that have ended, waiting up to `timeout` for the first."""
    tickets = list(tickets)
    if not ray.wait(tickets, timeout=timeout)[0]:
        return []
    return ray.wait(tickets, num_returns=len(tickets), timeout=0)[0]


def result(ticket: Ticket) -> Any:
    try:
        return ray.get(ticket)
    except OutOfMemoryError:
        raise TaskLost("Ray killed its worker because the node ran out of memory") from None
    except (NodeDiedError, LocalRayletDiedError):
        raise TaskLost("its node was lost") from None
    except RayError as error:
        raise TaskLost(f"its worker crashed or was killed, perhaps for memory ({type(error).__name__})") from None


def cancel(ticket: Ticket, *, kill: bool = False) -> None:
    """For tasks that are queued or stuck. Cancelling one at the moment that it ends aborts the driver, inside Ray."""
    ray.cancel(ticket, force=kill)


@contextmanager
def raised(flag: str) -> Iterator[None]:
    """Ask the tasks that watch this flag to stop."""
    internal_kv._internal_kv_put(flag, b"stop")
    try:
        yield
    finally:
        internal_kv._internal_kv_del(flag)


def cancellation(flag: str) -> Callable[[], bool]:
    """In a task: a function that tells whether the driver has cancelled it, or has raised the flag."""
    is_cancelled, next_look = ray.get_runtime_context().is_canceled, 0.0

    def should_stop() -> bool:
        nonlocal next_look
        if time.monotonic() >= next_look:
            if internal_kv._internal_kv_exists(flag):
                return True
            next_look = time.monotonic() + _FLAG_SECONDS
        return is_cancelled()

    return should_stop


def _machine(resources: Mapping[str, float]) -> Machine:
    return Machine(cpus=int(resources.get("CPU", 0)), gpus=int(resources.get("GPU", 0)))


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].partition(" Last connection error")[0]
