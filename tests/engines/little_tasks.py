"""Small functions for the engines to run. They leave files, so that a test can watch them from outside."""

import os
import signal
import time
from pathlib import Path

from ray_eval.errors import InputError
from ray_eval.pipeline.engines import stop_if_cancelled


def square(number, _device=None):
    return number * number


def refuse(name, _device=None):
    raise InputError(f"{name} is damaged")


def divide(number, _device=None):
    return 1 / number


def variable(name):
    return os.environ.get(name)


def node(_item, _device=None):
    import ray

    return ray.get_runtime_context().get_node_id()


def span(item, device):
    """Take a moment, and tell where and when."""
    started = time.time()
    time.sleep(0.15)
    return {"item": item, "device": device, "pid": os.getpid(), "from": started, "to": time.time()}


def gated(path, _device):
    """Note the attempt, then wait for a file named `go` beside it."""
    with open(path, "a") as attempts:
        print(os.getpid(), file=attempts)
    while not Path(path).with_name("go").exists():
        stop_if_cancelled()
        time.sleep(0.02)
    return Path(path).name


def write_for_ever(path, _device):
    """Return at once for no path. One named `deaf` ignores every request to stop."""
    while path:
        try:
            with open(path, "a") as file:
                file.write(".")
            time.sleep(0.01)
            stop_if_cancelled()
        except BaseException:
            if Path(path).name != "deaf":
                raise


def die(path, _device):
    with open(path, "a") as attempts:
        attempts.write(".")
    os.kill(os.getpid(), signal.SIGKILL)


def die_once_on_gpu(item, device):
    number, flag = item
    if device == "gpu" and not os.path.exists(flag):
        die(flag, device)
    return span(number, device)


def most_at_once(spans):
    return max(sum(other["from"] <= one["from"] < other["to"] for other in spans) for one in spans)
