"""Counting on a CUDA device: cuts frames into batches that fit, and drives the kernels on this thread's stream.

Runs go to the device, and only boxes and counts come back. Importing this module does not import Numba.
"""

import functools
import importlib.util
import itertools
import math
import threading
from typing import Any

import numpy as np

from ray_eval.counting import columns as col
from ray_eval.counting.disks import Disk, lopsided_disk, round_disk
from ray_eval.errors import InputError, RayEvalError
from ray_eval.masks.runs import Masks

# What one batch may hold, unless a single pair in a single frame needs more: 32, 128 and 40 MiB.
_MOST_RUNS, _MOST_WORDS, _MOST_PAIRS = 1 << 22, 1 << 24, 1 << 18
# Blocks and threads per block. The simulator starts a Python thread for each, so it gets one.
_DEVICE_GRID, _SIMULATOR_GRID = ((4, 512), (128, 1)), ((1, 1), (1, 1))

_thread = threading.local()
# The simulator runs one kernel at a time. On a device a launch only queues, so the lock is held briefly.
_launching = threading.Lock()


def device_count() -> int:
    """Return how many GPUs this process can use: 0 without numba-cuda or a driver, and 1 in Numba's simulator."""
    if importlib.util.find_spec("numba_cuda") is None:
        return 0
    from numba import cuda

    return len(cuda.gpus) if cuda.is_available() else 0


def require() -> None:
    """Raise InputError unless this process can count on a GPU."""
    if importlib.util.find_spec("numba_cuda") is None:
        raise InputError(
            "counting on a GPU needs numba-cuda, which is not installed. "
            "Install ray-eval with its extra `gpu` (pip install 'ray-eval[gpu]'), or pass --device cpu."
        )
    if not device_count():
        raise InputError(
            "no CUDA device was found. Check that nvidia-smi lists one and that CUDA_VISIBLE_DEVICES "
            "does not hide it, or pass --device cpu."
        )


def count_frames(
    truth: Masks, pred: Masks, height: int, width: int, pairs: np.ndarray, disk: Disk, c: float, out: np.ndarray
) -> None:
    """Fill `out`, which starts as zeros, for frames of one size. Threads may call this at the same time."""
    if not hasattr(_thread, "stream"):
        require()
        _thread.stream = _Stream()
    load = max(_run_count(truth, pred) / _MOST_RUNS if len(out) > 1 else 0, len(out) * len(pairs) / _MOST_PAIRS)
    if load <= 1:
        load = _count_batch(_thread.stream, truth, pred, height, width, pairs, disk, c, out)
    if load <= 1:
        return
    if len(out) > 1:
        for first, last in _even_spans(len(out), load):
            sides = truth.span(first, last), pred.span(first, last)
            count_frames(*sides, height, width, pairs, disk, c, out[first:last])
    else:
        for first, last in _even_spans(len(pairs), load):
            count_frames(truth, pred, height, width, pairs[first:last], disk, c, out[:, first:last])


class _Stream:
    """One thread's CUDA stream and device arrays. The arrays are reused, since freeing one stalls every stream."""

    def __init__(self) -> None:
        from numba import config, cuda

        self._cuda, self._stream = cuda, cuda.stream()
        self._grid = _SIMULATOR_GRID if config.ENABLE_CUDASIM else _DEVICE_GRID
        self._arrays: dict[str, Any] = {}

    def array(self, name: str, length: int, dtype: Any) -> Any:
        """Return device memory with undefined contents, good until the same name is asked for again."""
        if len(self._arrays.get(name, ())) < length:
            self._arrays.pop(name, None)
            try:
                self._arrays[name] = self._cuda.device_array(_room_for(length), dtype, stream=self._stream)
            except Exception as error:  # the type differs between the versions of CUDA's bindings
                raise RayEvalError(f"the GPU gave no memory ({error}). Free some, or pass --device cpu.") from error
        return self._arrays[name][:length]

    def send(self, name: str, values: np.ndarray) -> Any:
        array = self.array(name, values.size, values.dtype)
        array.copy_to_device(values.ravel(), stream=self._stream)
        return array.reshape(values.shape)

    def fetch(self, array: Any) -> np.ndarray:
        values = array.copy_to_host(stream=self._stream)
        self._stream.synchronize()
        return values

    def launch(self, kernel: Any, *arguments: Any) -> None:
        with _launching:
            launch = (*self._grid, self._stream)
            kernel[launch](*arguments)


def _count_batch(
    stream: _Stream,
    truth: Masks,
    pred: Masks,
    height: int,
    width: int,
    pairs: np.ndarray,
    disk: Disk,
    c: float,
    out: np.ndarray,
) -> float:
    """Fill `out`, and return the share of their room that the planes take. Above 1, nothing was counted."""
    from ray_eval.counting import gpu_kernels as kernels

    if not _run_count(truth, pred):
        return 0
    slots, shape_pairs = _slots(pairs)
    runs, starts = _joined(truth, pred)
    masks = stream.send("runs", runs), stream.send("starts", starts), stream.send("slots", slots)
    shapes = np.zeros((len(out), shape_pairs.max() + 1, kernels.SHAPE_FIELDS), np.int32)
    shapes[..., kernels.LEFT], shapes[..., kernels.TOP] = width, height
    boxed = stream.send("shapes", shapes)
    stream.launch(kernels.find_boxes, *masks, boxed)
    shapes = stream.fetch(boxed)
    words = _lay_out(shapes)
    if not words or (words > _MOST_WORDS and len(out) * len(pairs) > 1):
        return words / _MOST_WORDS

    placed, paired = stream.send("shapes", shapes), stream.send("pairs", shape_pairs)
    regions, outlines = stream.array("regions", words, np.uint32), stream.array("outlines", words, np.uint32)
    counts = stream.send("counts", np.zeros((len(out), len(pairs), kernels.PAIR_FIELDS), np.int32))
    stream.launch(kernels.clear, regions)
    stream.launch(kernels.paint, *masks, placed, regions)
    stream.launch(kernels.measure, placed, regions, outlines, height, width, disk is not Disk.NONE)
    stream.launch(kernels.intersect, placed, paired, regions, counts)
    if disk is not Disk.NONE:
        mose = disk is Disk.MOSE
        rows, disks = _disks(c, mose)
        tables = stream.send("disk_rows", rows), stream.send("disks", disks)
        stream.launch(kernels.match, placed, paired, outlines, *tables, c, mose, counts)
    _fill(out, stream.fetch(placed)[:, shape_pairs], stream.fetch(counts))
    return min(words / _MOST_WORDS, 1)


def _run_count(*sides: Masks) -> int:
    return sum(int(side.starts[-1] - side.starts[0]) for side in sides)


def _even_spans(length: int, load: float) -> list[tuple[int, int]]:
    """Return the bounds of enough equal spans to bring the load of each down to about 1."""
    count = min(math.ceil(load), length)
    return list(itertools.pairwise(length * part // count for part in range(count + 1)))


def _room_for(length: int) -> int:
    """Return the next power of two, so that arrays seldom grow. The very largest frames are not rounded up."""
    return max(min(1 << (length - 1).bit_length(), _MOST_WORDS), length)


def _slots(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the ids of the pairs as shapes. Return the table from (side, id) to shape, and the pairs of shapes."""
    slots = np.full((2, int(pairs.max()) + 2), -1, np.int32)
    slots[[0, 1], pairs] = 0
    used = slots == 0
    slots[used] = np.arange(used.sum())
    return slots, slots[[0, 1], pairs]


def _joined(truth: Masks, pred: Masks) -> tuple[np.ndarray, np.ndarray]:
    """Return both sides' runs, at 8 bytes each, and where each mask starts."""
    runs = [side.runs[side.starts[0] : side.starts[-1]] for side in (truth, pred)]
    starts = np.concatenate([truth.starts[:-1] - truth.starts[0], pred.starts - pred.starts[0] + len(runs[0])])
    return np.concatenate(runs, dtype=np.uint16, casting="unsafe"), starts


def _lay_out(shapes: np.ndarray) -> int:
    """Give each shape the place of its planes. Return the words that all regions take, as do all outlines."""
    from ray_eval.counting.gpu_kernels import BOTTOM, LEFT, PLACE, RIGHT, ROW, ROWS, TOP, WORD, WORDS

    shapes[shapes[..., RIGHT] == 0] = 0
    field = shapes.reshape(-1, shapes.shape[-1]).T
    # A boundary starts one pixel above and left of its region, and looks at a blank row and column beyond it.
    field[ROW], field[WORD] = np.maximum(field[TOP] - 1, 0), np.maximum(field[LEFT] - 1, 0) >> 5
    field[ROWS], field[WORDS] = field[BOTTOM] - field[ROW], ((field[RIGHT] + 31) >> 5) - field[WORD]
    sizes = (field[ROWS] + 1) * (field[WORDS] + 1) * (field[RIGHT] > 0)
    ends = np.cumsum(sizes, dtype=np.int64)
    field[PLACE] = ends - sizes
    return int(ends[-1])


@functools.lru_cache(maxsize=256)
def _disks(c: float, every_radius: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of all disks, nearest first, and where each disk starts. Disk 0 is the lopsided one."""
    widest = math.ceil(c)
    smaller = [round_disk(radius) if every_radius else [] for radius in range(1, widest)]
    disks = [lopsided_disk(c), *smaller, round_disk(widest)]
    rows = [row for disk in disks for row in sorted(disk, key=lambda row: abs(row[0]))]
    return np.array(rows, np.int32), np.cumsum([0, *map(len, disks)], dtype=np.int32)


def _fill(out: np.ndarray, shapes: np.ndarray, counts: np.ndarray) -> None:
    """Copy to `out` the fields of `shapes`, by frame, pair and side, and of `counts`, by frame and pair."""
    from ray_eval.counting.gpu_kernels import AREA, BOTTOM, BOUNDARY, INTERSECTION, MATCHED, MATCHED_DOT

    out[..., col.INTERSECTION] = counts[..., INTERSECTION]
    for side, box in enumerate((col.TRUTH_BOX, col.PRED_BOX)):
        out[..., col.TRUTH_AREA + side] = shapes[..., side, AREA]
        out[..., col.TRUTH_BOUNDARY + side] = shapes[..., side, BOUNDARY]
        out[..., col.TRUTH_MATCHED + side] = counts[..., MATCHED + side]
        out[..., col.TRUTH_MATCHED_DOT + side] = counts[..., MATCHED_DOT + side]
        out[..., box : box + 4] = shapes[..., side, : BOTTOM + 1]
