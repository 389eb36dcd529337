"""A function call on its way to a worker, and its outcome on the way back. Both travel as bytes."""

import copyreg
import io
import pickle
import time
import traceback
import weakref
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ray_eval.errors import RayEvalError
from ray_eval.execution.sharing import SharedPath, require_visible
from ray_eval.execution.stopping import Cancelled, stop_if_cancelled
from ray_eval.execution.usage import TaskCost, Usage

T_co = TypeVar("T_co", covariant=True)

_inputs: ContextVar[Sequence[Any]] = ContextVar("inputs")


@dataclass(frozen=True)
class Stage:
    """A kind of task. Ray shows its `name`. Waiting calls start by highest `urgency`, then in order of arrival.

    A stage that `counts` needs the GPU when the device is gpu.
    """

    name: str
    urgency: int = 0
    counts: bool = False


@dataclass(eq=False)
class Call:
    """All that is needed to run a call again. It does not keep its inputs' parts alive, only the way to make them."""

    stage: Stage
    pickled: bytes
    keeps: bool  # whether the function returns a summary and parts
    makers: list["Call"]  # of its inputs
    wanted: list[set[int]]  # which parts it takes of each input
    kept: Callable[[], "Kept | None"] = lambda: None  # its own parts, while a Ref to one of them lives
    outcome: bytes = b""  # of its first run, if it kept parts


class Kept:
    """The parts that one call returned. `handle` is the backend's hold on them, or None while they are lost."""

    def __init__(self, maker: Call, handle: Any = None) -> None:
        self.maker, self.handle = maker, handle
        maker.kept = weakref.ref(self)


class Ref(Generic[T_co]):
    """Stands for a part that a task returned. Anywhere in a later call's arguments, it arrives as that part's value."""

    __slots__ = ("index", "kept")

    def __init__(self, kept: Kept, index: int) -> None:
        self.kept, self.index = kept, index


def pack(
    stage: Stage, function: Callable[..., Any], arguments: tuple[Any, ...], shared: Sequence[SharedPath], keeps: bool
) -> tuple[Call, list[Kept]]:
    """Return the call, and the inputs to which the Refs among its arguments point."""
    inputs: dict[Kept, tuple[int, set[int]]] = {}

    def placeholder(ref: Ref[Any]) -> tuple[Any, ...]:
        position, wanted = inputs.setdefault(ref.kept, (len(inputs), set()))
        wanted.add(ref.index)
        return _part, (position, ref.index)

    buffer = io.BytesIO()
    pickle.dump([(path.path, path.proof) for path in shared], buffer)
    pickler = pickle.Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = {**copyreg.dispatch_table, Ref: placeholder}  # type: ignore[dict-item, unused-ignore]
    pickler.dump((function, arguments))
    makers, wanted = [kept.maker for kept in inputs], [wanted for _, wanted in inputs.values()]
    return Call(stage, buffer.getvalue(), keeps, makers, wanted), list(inputs)


def execute(pickled: bytes, keeps: bool, inputs: Sequence[Any], in_driver: bool = False) -> tuple[bytes, list[bytes]]:
    """On a worker: return the call's outcome and its pickled parts. Each input gives a pickled part by its index.

    An outcome is two pickles: the cost, and how the call ended. A failure is returned too, since pools and Ray would
    wrap a raised one in their own classes.
    """
    started, used_before = time.monotonic(), Usage.of_this_process()
    ending, parts = _call(pickled, keeps, inputs)
    usage = Usage() if in_driver else Usage.of_this_process().since(used_before)
    return _dumps(TaskCost(time.monotonic() - started, usage)) + ending, parts


def cost_of(outcome: bytes) -> TaskCost:
    return pickle.loads(outcome) or TaskCost()


def _call(pickled: bytes, keeps: bool, inputs: Sequence[Any]) -> tuple[bytes, list[bytes]]:
    try:
        stop_if_cancelled()
        function, arguments = _load(pickled, inputs)
        value, parts = function(*arguments) if keeps else (function(*arguments), [])
        return _dumps((None, value, len(parts))), [_dumps(part) for part in parts]
    except (Exception, SystemExit, Cancelled) as error:
        where = "In a task:\n" + "".join(traceback.format_exception(error))
        return _dumps((_portable(error, where), where, 0)), []


def unpack(outcome: bytes) -> tuple[Any, int]:
    """In the driver: return the call's value and its number of parts, or raise what it raised."""
    buffer = io.BytesIO(outcome)
    _cost, (error, value, parts) = pickle.load(buffer), pickle.load(buffer)
    if error is None:
        return value, parts
    try:
        if isinstance(error, str):
            raise RayEvalError(error)
        if isinstance(error, RayEvalError):
            raise error
        raise error from RuntimeError(value)  # a bug, whose traceback in the task stands in place of a value
    finally:
        del error  # its traceback holds this frame, and a cycle would keep the callers' Refs alive


def _load(pickled: bytes, inputs: Sequence[Any]) -> Any:
    buffer = io.BytesIO(pickled)
    for path, proof in pickle.load(buffer):
        require_visible(SharedPath(path, proof))
    token = _inputs.set(inputs)
    try:
        return pickle.load(buffer)
    finally:
        _inputs.reset(token)


def _part(position: int, index: int) -> Any:
    return pickle.loads(_inputs.get()[position][index])


def _dumps(value: Any) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def _portable(error: BaseException, where: str) -> BaseException:
    """The error, or a RuntimeError with its traceback if it would not survive pickling."""
    try:
        pickle.loads(_dumps(error))
    except Exception:
        return RuntimeError(where)
    return error if isinstance(error, Exception) else RuntimeError(where)
