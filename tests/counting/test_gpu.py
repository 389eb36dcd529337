"""The CUDA kernels against the CPU's counts: on a device where there is one, and otherwise in Numba's simulator."""

import itertools
import math
import multiprocessing
import os
import site
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from support.drawing import as_masks, near, random_ids

from ray_eval.counting import COLUMNS, Disk, count, gpu
from ray_eval.counting.disks import OFFICIAL_TOLERANCE
from ray_eval.errors import InputError, RayEvalError
from ray_eval.masks.limits import MAX_SIDE
from ray_eval.masks.runs import Masks, overlay

pytest.importorskip("numba_cuda")

ALL_PAIRS = np.array(list(itertools.product([1, 2, 3], [1, 2, 4])))
ONE_PAIR = np.array([[1, 1]])
MASKS = "uint16[:, ::1], int64[::1], int32[:, ::1]"
SHAPES, TABLE, PLANE, COUNTS = "int32[:, :, ::1]", "int32[:, ::1]", "uint32[::1]", "int32[:, :, ::1]"
SIGNATURES = {
    "find_boxes": f"{MASKS}, {SHAPES}",
    "clear": PLANE,
    "paint": f"{MASKS}, {SHAPES}, {PLANE}",
    "measure": f"{SHAPES}, {PLANE}, {PLANE}, int64, int64, boolean",
    "intersect": f"{SHAPES}, {TABLE}, {PLANE}, {COUNTS}",
    "match": f"{SHAPES}, {TABLE}, {PLANE}, {TABLE}, int32[::1], float64, boolean, {COUNTS}",
}


def process_with(**environment):
    """Numba reads its settings once, so each setting gets a process, which can import this file."""
    context, root = multiprocessing.get_context("spawn"), str(Path(__file__).parents[2])
    pool = ProcessPoolExecutor(1, context, site.addsitedir, (root,))
    with mock.patch.dict(os.environ, environment):
        pool.submit(int).result()
    return pool


@pytest.fixture(scope="module")
def device():
    with process_with(NUMBA_ENABLE_CUDASIM="0") as pool:
        if pool.submit(gpu.device_count).result():
            yield pool
            return
    with process_with(NUMBA_ENABLE_CUDASIM="1") as pool:
        yield pool


def check(device, *arguments):
    expected = count(*arguments)
    np.testing.assert_array_equal(device.submit(count, *arguments, "gpu").result(), expected)
    return expected


def random_video(seed, heights, width):
    rng = np.random.default_rng(seed)
    truths = [random_ids(rng, height, width) for height in heights]
    preds = [near(rng, ids, 2) if rng.random() < 0.6 else random_ids(rng, *ids.shape) for ids in truths]
    return as_masks(truths), as_masks(preds)


def mask_of(runs, size):
    return Masks.of([np.array(runs, np.int32)], [size])


@pytest.mark.parametrize("tolerance", Disk)
@pytest.mark.parametrize("width", [1, 2, 31, 32, 33, 64, 65, 127, 260])
def test_counts_equal_the_cpus(device, width, tolerance):
    check(device, *random_video(width, [1, 1, 2, 2, 17, 17, 17, 17, 40, 40], width), ALL_PAIRS, tolerance)


@pytest.mark.parametrize("tolerance", [Disk.DAVIS, Disk.MOSE])
@pytest.mark.parametrize("size", [(480, 854), (480, 910), (600, 800), (1080, 1920), (2160, 3840)])
def test_each_disk_has_its_exact_shape(device, size, tolerance):
    """A dot against sparse noise probes the disk's rim. In the second frame, a block makes the object large."""
    rng, c = np.random.default_rng(size), OFFICIAL_TOLERANCE.pixels(*size)
    radius, side = math.ceil(c) + 2, math.ceil(10 * c) + 1
    truths, preds = np.zeros((2, 2, *size), np.uint8)
    truths[:, 50, 63], truths[1, :side, 160 : 160 + side] = 1, 1
    preds[:, 50 - radius : 50 + radius, 63 - radius : 63 + radius] = rng.random((2, 2 * radius, 2 * radius)) < 0.2
    counts = check(device, as_masks(truths), as_masks(preds), ONE_PAIR, tolerance)
    assert (counts[..., COLUMNS.index("pred_matched")] > 0).all()
    assert (counts[..., COLUMNS.index("pred_matched")] < counts[..., COLUMNS.index("pred_boundary")]).all()


def test_the_far_corner_of_the_largest_frame(device):
    rng, size, last = np.random.default_rng(0), (MAX_SIDE, MAX_SIDE), MAX_SIDE - 1
    truth = mask_of([(y, last - 20, MAX_SIDE, 65535) for y in range(last - 20, MAX_SIDE)], size)
    pred = mask_of([(y, x, x + 1, 300) for y, x in last - rng.integers(260, size=(60, 2))], size)
    [[counts]] = check(device, truth, pred, np.array([[65535, 300]]), Disk.MOSE)
    assert 0 < counts[COLUMNS.index("pred_matched")] < counts[COLUMNS.index("pred_boundary")]


def test_overlapping_runs_in_no_order(device):
    (first, pred), (second, _) = random_video(1, [30] * 8, 100), random_video(2, [30] * 8, 100)
    check(device, overlay([first, second, first]), overlay([pred, second]), ALL_PAIRS, Disk.DAVIS)


@pytest.mark.parametrize("pair", [(1, 1), (9, 9)])
def test_nothing_to_count(device, pair):
    blank, full = (as_masks(np.full((2, 5, 40), value, np.uint8)) for value in (0, 1))
    for truth, pred in itertools.product([blank, full], [Masks.empty(2), full]):
        check(device, truth, pred, np.array([pair]), Disk.MOSE)


def count_with(settings, *arguments):
    """Also returns the lengths of the device arrays of a fresh thread."""

    def work():
        return count(*arguments, "gpu"), {name: len(array) for name, array in gpu._thread.stream._arrays.items()}

    with mock.patch.multiple(gpu, **settings), ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()


@pytest.mark.parametrize(
    ("settings", "array", "room"),
    [
        ({"_MOST_RUNS": 128}, "runs", 4 * 128),
        ({"_MOST_WORDS": 128}, "regions", 128),
        ({"_MOST_PAIRS": 3}, "counts", 16),
    ],
)
def test_work_that_does_not_fit_is_cut(device, settings, array, room):
    ids = np.random.default_rng(3).integers(4, size=(2, 5, 12, 3), dtype=np.uint8).repeat(30, 3)
    arguments = as_masks(ids[0]), as_masks(ids[1]), ALL_PAIRS, Disk.MOSE
    counts, lengths = device.submit(count_with, settings, *arguments).result()
    np.testing.assert_array_equal(counts, count(*arguments))
    assert lengths[array] <= room


def test_one_pair_is_counted_however_large(device):
    arguments = *random_video(4, [20] * 3, 70), ALL_PAIRS[:2], Disk.DAVIS
    counts, _ = device.submit(count_with, {"_MOST_RUNS": 1, "_MOST_WORDS": 1}, *arguments).result()
    np.testing.assert_array_equal(counts, count(*arguments))


def count_without_memory(*arguments):
    with (
        mock.patch("numba.cuda.device_array", side_effect=MemoryError("out of memory")),
        ThreadPoolExecutor(1) as fresh,
    ):
        fresh.submit(count, *arguments, "gpu").result()


def test_a_full_device_gets_a_message(device):
    ids = as_masks(np.ones((1, 4, 4), np.uint8))
    with pytest.raises(RayEvalError, match=r"out of memory.*--device cpu"):
        device.submit(count_without_memory, ids, ids, ONE_PAIR, Disk.NONE).result()


def test_a_grid_of_many_threads(device):
    arguments = *random_video(5, [33] * 7, 150), ALL_PAIRS, Disk.MOSE
    counts, _ = device.submit(count_with, {"_SIMULATOR_GRID": ((2, 3), (4, 1))}, *arguments).result()
    np.testing.assert_array_equal(counts, count(*arguments))


def count_in_threads(videos):
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(lambda video: count(*video, ALL_PAIRS, Disk.DAVIS, "gpu"), videos))


def test_threads_count_at_the_same_time(device):
    videos = [random_video(seed, [10 + seed] * 3, 50) for seed in range(8)]
    for video, counts in zip(videos, device.submit(count_in_threads, videos).result(), strict=True):
        np.testing.assert_array_equal(counts, count(*video, ALL_PAIRS, Disk.DAVIS))


def launched_types():
    def name(value):
        if isinstance(value, bool | int | float):
            return {bool: "boolean", int: "int64", float: "float64"}[type(value)]
        return f"{value.dtype}[{':, ' * (value.ndim - 1)}{'::1' if value.is_c_contiguous() else ':'}]"

    with mock.patch.object(gpu._Stream, "launch", autospec=True, side_effect=gpu._Stream.launch) as launch:
        count(*random_video(6, [9] * 4, 40), ALL_PAIRS, Disk.MOSE, "gpu")
    calls = (call.args[1:] for call in launch.call_args_list)
    return {kernel.__name__: ", ".join(map(name, arguments)) for kernel, *arguments in calls}


def ptx_of(name):
    from numba import cuda

    from ray_eval.counting import gpu_kernels

    # Compiling a call to a device function asks which GPU is current, even though `cc` is given.
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=mock.Mock(compute_capability=(7, 5))):
        return cuda.compile_ptx(getattr(gpu_kernels, name).py_func, f"void({SIGNATURES[name]})", cc=(7, 5))[0]


def test_every_kernel_compiles_to_ptx(device):
    assert device.submit(launched_types).result() == SIGNATURES
    with process_with(NUMBA_ENABLE_CUDASIM="0") as compiler:
        for name, ptx in zip(SIGNATURES, compiler.map(ptx_of, SIGNATURES), strict=True):
            assert ".visible .entry" in ptx
            # Numba turns a mix of signed and unsigned words into floats, which the simulator would not show.
            assert (".f64" in ptx) == (name == "match")


def test_a_device_is_accepted(device):
    assert device.submit(gpu.require).result() is None
    assert device.submit(gpu.device_count).result() >= 1


def test_no_device_is_refused():
    with process_with(NUMBA_ENABLE_CUDASIM="0", CUDA_VISIBLE_DEVICES="") as hidden:
        assert hidden.submit(gpu.device_count).result() == 0
        with pytest.raises(InputError, match=r"no CUDA device.*--device cpu"):
            hidden.submit(count, *random_video(0, [4], 4), ONE_PAIR, Disk.DAVIS, "gpu").result()


def test_a_missing_extra_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    assert gpu.device_count() == 0
    with pytest.raises(InputError, match=r"ray-eval\[gpu\]"):
        gpu.require()


def test_counting_on_the_cpu_does_not_load_cuda():
    script = """
import sys, numpy as np
from ray_eval.counting import Disk, count, gpu
from ray_eval.masks.runs import Masks
mask = Masks.of([np.array([[0, 0, 1, 1]], np.int32)], [(2, 2)])
count(mask, mask, np.array([[1, 1]]), Disk.DAVIS)
print([name for name in sys.modules if name.startswith(("numba.cuda", "numba_cuda", "cuda."))])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_the_benchmark_runs():
    command = [sys.executable, Path(__file__).parents[2] / "perf" / "gpu.py", "--tiny"]
    table = subprocess.check_output(command, env={**os.environ, "NUMBA_ENABLE_CUDASIM": "1"})
    assert table.count(b"equal") == 4
