"""The function that Ray runs for every task."""

from collections.abc import Callable, Mapping
from typing import Any

from ray_eval.version import __version__


def entry_point(name: str, keeps: bool, environment: Mapping[str, str]) -> Callable[..., Any]:
    """Return a function from a pickled call and its inputs to the outcome, or to (outcome, node id) and the parts.

    It is local so that it travels by value, works on a node without the package, and unpickles nothing of another
    version's. Ray tells kinds of task apart by their functions' names.
    """
    wanted = __version__

    def task(pickled: bytes, *inputs: Any) -> Any:
        import gc
        import os
        import pickle
        import socket

        import ray

        os.environ.update(environment)
        try:
            from ray_eval.version import __version__ as found

            fault = "" if found == wanted else f"has ray-eval {found}"
            if not fault:
                from ray_eval.execution.calls import execute
        except ImportError as error:
            fault = f"cannot import ray-eval ({error})"
        if fault:
            refusal = f"the node {socket.gethostname()} {fault}. Install ray-eval {wanted} on every node."
            outcome, parts = pickle.dumps(None) + pickle.dumps((refusal, None, 0)), list[bytes]()
        else:
            # Tasks make many objects and little garbage, and each full collection walks all of Numba's.
            thresholds = gc.get_threshold()
            gc.set_threshold(100_000)
            outcome, parts = execute(pickled, keeps, inputs)
            gc.set_threshold(*thresholds)
        if not keeps:
            return outcome  # bare bytes cost the driver least
        # As buffers, the parts that a later task does not ask for are never copied out of the object store.
        return (outcome, ray.get_runtime_context().get_node_id()), [pickle.PickleBuffer(part) for part in parts]

    task.__name__ = task.__qualname__ = name
    return task
