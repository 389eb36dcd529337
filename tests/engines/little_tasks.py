"""Small functions for the engines to run. They leave files, so that a test can watch them from outside."""

import itertools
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
    time.sleep(0.1)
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


def die_once_on_gpu(flag, item, device):
    if device == "gpu" and not os.path.exists(flag):
        die(flag, device)
    return span(item, device)


def instant(item, device):
    return {"item": item, "device": device}


def count_until(engine, function, enough, items=None):
    """Feed the engine until its results are `enough`, however slowly its workers start. Each item must come once."""
    taken, results = [], []

    def feed():
        for item in items or itertools.count():
            if enough(results):
                return
            taken.append(item)
            yield item

    for result in engine.count(function, feed()):
        results.append(result)
    assert sorted(result["item"] for result in results) == taken
    return results


def devices(results):
    return {result["device"] for result in results}


def most_at_once(spans):
    return max(sum(other["from"] <= one["from"] < other["to"] for other in spans) for one in spans)


def at_once_by_process(spans):
    return [most_at_once([one for one in spans if one["pid"] == pid]) for pid in {one["pid"] for one in spans}]
