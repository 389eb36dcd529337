"""Counting on a GPU against counting on one CPU core, beside the decoding that both need, in µs per frame.

    python perf/gpu.py
    NUMBA_ENABLE_CUDASIM=1 python perf/gpu.py --tiny

The GPU's time includes the transfers. It exits with status 1 if any count differs, and 2 if there is no GPU.
"""

import argparse
import io
import itertools
import os
import sys
import time

import numpy as np
from PIL import Image

from ray_eval.counting import Disk, count, gpu
from ray_eval.errors import InputError
from ray_eval.masks.png import decode_pngs
from ray_eval.masks.values import PALETTE

SIZES = {"480p": (480, 854), "1080p": (1080, 1920), "4K": (2160, 3840)}
# True objects and proposals. Every true object is counted against every proposal.
CROWDS = (1, 1), (3, 20)
HEADINGS = "size", "proposals", "disk", "decode µs", "CPU µs", "GPU µs", "CPU/GPU", "with decode", "counts"


def video(size, objects, frames, error):
    """PNG files of wavy blobs that drift. An object is the same in every video, but for the error in its outline."""
    height, width = size
    for frame in range(frames):
        ids = np.zeros(size, np.uint8)
        for label in range(objects, 0, -1):
            y, x, extent, phase = np.random.default_rng(label).random(4)
            y, x = height * (0.2 + 0.6 * y), width * (0.2 + 0.5 * x + 0.1 * frame / frames)
            radius = height * (0.08 + 0.17 * extent)
            box = tuple(slice(max(int(at - 1.3 * radius), 0), int(at + 1.3 * radius)) for at in (y, x))
            ys, xs = np.indices(ids[box].shape, sparse=True)
            dy, dx = ys + box[0].start - y, xs + box[1].start - x
            angle = np.arctan2(dy, dx)
            outline = 1 + 0.15 * np.sin(5 * angle + 6 * phase) + error * np.sin(11 * angle + frame)
            ids[box][np.hypot(dy, dx) < radius * outline] = label
        image, file = Image.fromarray(ids), io.BytesIO()
        image.putpalette(PALETTE.tobytes())
        image.save(file, "PNG")
        yield file.getvalue()


def timed(repeats, function, *arguments):
    """The result and the best time. The first call, which compiles and allocates, is not timed."""
    result, times = function(*arguments), []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return result, min(times)


def show(*cells):
    print("".join(f"{cell:>12}" for cell in cells), flush=True)


def compare(name, size, objects, proposals, frames, repeats):
    """Prints a row for each kind of disk. Returns whether all counts were equal."""
    videos = list(video(size, objects, frames, 0)), list(video(size, proposals, frames, 0.1))
    masks, decoding = timed(repeats, lambda: [decode_pngs(files).masks for files in videos])
    pairs = np.array(list(itertools.product(range(1, objects + 1), range(1, proposals + 1))))
    equal = []
    for tolerance in (Disk.DAVIS, Disk.MOSE):
        expected, on_cpu = timed(repeats, count, *masks, pairs, tolerance, "cpu")
        found, on_gpu = timed(repeats, count, *masks, pairs, tolerance, "gpu")
        equal.append(np.array_equal(found, expected))
        times = (f"{seconds / frames * 1e6:,.0f}" for seconds in (decoding, on_cpu, on_gpu))
        ratios = (f"{(shared + on_cpu) / (shared + on_gpu):.2f}" for shared in (0, decoding))
        show(name, proposals, tolerance.name, *times, *ratios, "equal" if equal[-1] else "DIFFER")
    return all(equal)


def device_name():
    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") != "0":
        return "Numba's simulator, whose times say nothing about a GPU"
    from numba import cuda

    return cuda.get_current_device().name


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--frames", type=int, default=64, help="frames in a batch")
    parser.add_argument("--tiny", action="store_true", help="two small frames, for the simulator")
    options = parser.parse_args()
    try:
        gpu.require()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    sizes, frames, repeats = ({"48p": (48, 85)}, 2, 1) if options.tiny else (SIZES, options.frames, 5)
    print(f"Device: {device_name()}")
    show(*HEADINGS)
    equal = [compare(name, size, *crowd, frames, repeats) for name, size in sizes.items() for crowd in CROWDS]
    return 0 if all(equal) else 1


if __name__ == "__main__":
    sys.exit(main())
