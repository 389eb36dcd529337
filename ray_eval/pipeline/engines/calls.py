"""A function call on its way to a Ray worker, and its outcome on the way back."""

import pickle
import traceback
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from ray_eval.errors import RayEvalError
from ray_eval.pipeline.engines import ray_api
from ray_eval.pipeline.engines.sharing import SharedPath, require_visible
from ray_eval.pipeline.engines.stopping import Cancelled, cancelled_when, stop_if_cancelled
from ray_eval.version import __version__

Outcome = tuple[str, Any]  # ("returned", value), ("raised", pickled exception) or ("refused", message)


def new_flag() -> str:
    """The name of a signal by which the driver stops some calls."""
    return f"ray-eval-stop-{uuid.uuid4().hex}"


def pack(function: Callable[..., Any], arguments: tuple[Any, ...], shared: Sequence[SharedPath], flag: str) -> bytes:
    """Pickled here, not by Ray, so that a worker unpickles nothing before it has checked its version."""
    return pickle.dumps((function, arguments, shared, flag), pickle.HIGHEST_PROTOCOL)


def entry_point() -> Callable[[bytes], Outcome]:
    """The function that Ray runs. It is local so that it travels by value, and works on a node without the package."""
    wanted = __version__

    def ray_eval_task(call: bytes) -> Outcome:
        import socket

        try:
            from ray_eval.version import __version__ as found

            if found == wanted:
                from ray_eval.pipeline.engines.calls import execute

                return execute(call)
            fault = f"has ray-eval {found}"
        except ImportError as error:
            fault = f"cannot import ray-eval ({error})"
        return "refused", f"the node {socket.gethostname()} {fault}. Install ray-eval {wanted} on every node."

    return ray_eval_task


def execute(call: bytes) -> Outcome:
    """On a worker. A failure is returned, since Ray would wrap a raised one in its own class and traceback."""
    function, arguments, shared, flag = pickle.loads(call)
    try:
        for path in shared:
            require_visible(path)
        with cancelled_when(ray_api.cancellation(flag)):
            stop_if_cancelled()
            return "returned", function(*arguments)
    except Cancelled:
        return "refused", "a task was cancelled from outside this run."
    except RayEvalError as error:
        return "raised", pickle.dumps(error)
    except Exception as error:
        return "raised", _pickled_with_traceback(error)


def unpack(outcome: Outcome) -> Any:
    """In the driver: return what the call returned, or raise what it raised."""
    kind, value = outcome
    if kind == "refused":
        raise RayEvalError(value)
    if kind == "raised":
        raise pickle.loads(value)
    return value


def _pickled_with_traceback(error: Exception) -> bytes:
    where = "In a Ray task:\n" + "".join(traceback.format_exception(error))
    error.add_note(where)
    try:
        pickled = pickle.dumps(error)
        pickle.loads(pickled)
    except Exception:
        return pickle.dumps(RuntimeError(where))
    return pickled
