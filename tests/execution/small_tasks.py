"""Small functions for the engines to run. They leave files, so that a test can watch them from outside."""

import asyncio
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from ray_eval.errors import InputError
from ray_eval.execution import Stage, gather, stop_if_cancelled

WORK, COUNT = Stage("work"), Stage("count", counts=True)
LARGE = 300_000  # bytes: Ray leaves so large an object on the node that made it


@dataclass
class Box:
    content: object


def each(engine, function, items, stage=WORK):
    return engine.drive(gather(*(engine.run(stage, function, item) for item in items)))


def here(name):
    return os.path.abspath(name)


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)


def square(number):
    return number * number


def refuse(name):
    raise InputError(f"{name} is damaged")


def divide(number):
    return 1 / number


def gpus(_):
    import ray

    return len(ray.get_gpu_ids()), os.getpid()


def span(_):
    started = time.time()
    time.sleep(0.1)
    return started, time.time()


def most_at_once(spans):
    return max(sum(start <= moment < end for start, end in spans) for moment, _ in spans)


def note(path):
    with open(path, "a") as attempts:
        attempts.write(".")


def gated(path):
    """Note the attempt, then wait for a file named `go` beside it."""
    note(path)
    while not Path(path).with_name("go").exists():
        time.sleep(0.02)
    return Path(path).name


def gated_and_large(path):
    return gated(path) * LARGE


def write_for_ever(path):
    while True:
        note(path)
        time.sleep(0.01)
        stop_if_cancelled()


def die(path):
    note(path)
    os.kill(os.getpid(), signal.SIGKILL)


def die_once(path):
    if not os.path.exists(path):
        die(path)
    return os.getpid()


def make(path, *earlier):
    """Return two large parts, each a byte longer than the earlier ones together."""
    note(path)
    size = (sum(map(len, earlier)) or LARGE) + 1
    return "made", [b"a" * size, b"b" * size]


def make_another(path):
    """Like a task whose input changes between its runs."""
    _, parts = make(path)
    return Path(path).read_text(), parts


def keep(*parts):
    return len(parts), list(parts)


def check_refs(engine):
    """Assert that parts arrive in place of their Refs, however deep, and as copies."""
    count, (first, large, _) = engine.drive(engine.run_keeping(WORK, keep, [1], b"x" * LARGE, Unreadable()))
    _, [second] = engine.drive(engine.run_keeping(WORK, keep, {"from": first}))
    assert count == 3 and each(engine, list.pop, [first] * 3) == [1] * 3
    nested = [Box({"key": (first, second)}), large]
    assert each(engine, list, [nested]) == [[Box({"key": ([1], {"from": [1]})}), b"x" * LARGE]]
    assert engine.drive(engine.run_keeping(WORK, keep)) == (0, [])


class Unreadable:
    """Survives one pickling, as an argument. Reading it a second time, as a part, fails."""

    def __init__(self, readings_left=1):
        assert readings_left >= 0, "a part that nobody asked for was unpickled"
        self.readings_left = readings_left

    def __reduce__(self):
        return Unreadable, (self.readings_left - 1,)
