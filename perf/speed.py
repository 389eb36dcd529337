"""ray-eval beside vos-benchmark, and beside the floor of only reading and inflating the files.

python -m venv .peer && .peer/bin/pip install vos-benchmark    # its OpenCV would overwrite ours
python perf/speed.py --peer .peer/bin/python
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import deflate
import numpy as np
from generated import HD, SD, UHD, davis, encoded, pillow_png, video
from timing import command, cpu_seconds

import ray_eval
from ray_eval import storage
from ray_eval.counting import Disk, count
from ray_eval.masks.png import decode_pngs
from ray_eval.masks.values import PALETTE

PEER = """
import sys, time, cv2
from vos_benchmark.benchmark import benchmark
cv2.setNumThreads(1)
start = time.perf_counter()
[score], *_ = benchmark([sys.argv[1]], [sys.argv[2]], num_processes=1, verbose=False)
print(time.perf_counter() - start, score / 100)
"""


def peer(python, root):
    """Seconds on one core, without start-up; and its J&F."""
    printed = subprocess.check_output([python, "-c", PEER, root / "truth/Annotations/480p", root / "pred"], text=True)
    return map(float, printed.split()[-2:])


def score_args(root):
    return "score", "davis17", "--truth", root / "truth", "--pred", root / "pred"


def whole_command(python, work):
    cores = len(os.sched_getaffinity(0))
    print(f"\nThe whole command on {cores} cores. The peer is credited with perfect scaling and no start-up.")
    for name, size, count_of_videos, copies in (("480p", SD, 12, (2, 48)), ("1080p", HD, 3, (60,))):
        videos = [encoded(video(seed, size, 68, 1 + seed % 3)) for seed in range(count_of_videos)]
        pairs = davis(work / name, videos)
        peer_seconds, _ = peer(python, work / name)
        for many in copies:
            davis(work / f"{name}-{many}", videos, many)
            for engine in ("auto", "ray") if many == 48 else ("auto",):
                ours = command(*score_args(work / f"{name}-{many}"), "--engine", engine, out=work / "out", runs=3)
                theirs = peer_seconds * many / cores
                print(f"  {name}, {pairs * many} pairs, engine {engine}: {ours.seconds:.2f} s", end="")
                print(f" against {theirs:.0f} s, {theirs / ours.seconds:.0f} times; {ours.megabytes:.0f} MB")
    print(f"  --help: {command('--help', runs=5).seconds:.2f} s")
    cache = os.environ.get("NUMBA_CACHE_DIR", "")
    os.environ["NUMBA_CACHE_DIR"] = str(work / "no-kernels-yet")
    first, second = (command(*score_args(work / "480p"), out=work / "out").seconds for _ in range(2))
    os.environ["NUMBA_CACHE_DIR"] = cache
    print(f"  compiling, once: {first - second:.1f} s")


def best_of_turns(functions):
    """CPU seconds by name. They take turns, so that a slow spell of the machine falls on all alike."""
    times = dict.fromkeys(functions, float("inf"))
    for name in 9 * list(functions):
        start = time.process_time()
        functions[name]()
        times[name] = min(times[name], time.process_time() - start)
    return times


def read_and_inflate(paths):
    for path in paths:
        with open(path, "rb") as file:
            data = file.read()
        start = data.index(b"IDAT") + 4  # these files have one such chunk, of 8-bit pixels
        size = (int.from_bytes(data[16:20], "big") + 1) * int.from_bytes(data[20:24], "big")
        deflate.zlib_decompress(data[start : start + int.from_bytes(data[start - 8 : start - 4], "big")], size)


def stages(python, work):
    root = work / "stages"
    videos = [encoded(video(seed, SD, 68, 1 + seed % 3)) for seed in range(12)]
    pairs = davis(root, videos, 12)
    tree = storage.open_tree(str(root), str(work))
    folders = [f"{side}/{name}" for name in tree.list("pred").folders for side in ("truth/Annotations/480p", "pred")]
    groups = [listing.files.take(slice(1, -1)) for listing in tree.list_many(folders)]
    contents, paths = list(storage.fetch(groups)), [files.where(i) for files in groups for i in range(len(files))]
    masks = [decode_pngs(files).masks for files in contents]
    jobs = [(g, p, np.array([[n, n] for n in g.values()])) for g, p in zip(masks[::2], masks[1::2], strict=True)]
    parts = best_of_turns(
        {
            "list": lambda: tree.list_many(folders),
            "read": lambda: [len(files) for files in storage.fetch(groups)],
            "decode": lambda: [len(decode_pngs(files).masks) for files in contents],
            "count": lambda: [count(*job, Disk.DAVIS) for job in jobs],
            "all": lambda: cpu_seconds("davis17", root / "truth", root / "pred", work / "out", runs=1),
            "floor": lambda: read_and_inflate(paths),
        }
    )
    whole, floor = parts.pop("all"), parts.pop("floor")
    print(f"\nCPU time per 480p pair, of files of {np.mean([len(f) for v in videos for f in v]):.0f} bytes")
    for name, seconds in (parts | {"the rest": whole - sum(parts.values()), "all": whole, "floor": floor}).items():
        print(f"  {name:9}{seconds / pairs * 1e6:5.0f} µs")
    print(f"  {whole / floor:.2f} times the floor")


def hard_masks(python, work):
    rng, (ys, xs) = np.random.default_rng(0), np.ogrid[: SD[0], : SD[1]]
    kinds = {
        "speckle": (lambda: encoded((rng.random((24, *SD)) < 0.5).astype(np.uint8)), 60),
        "checkerboard": (lambda: encoded([((ys + xs + t) % 2).astype(np.uint8) for t in range(24)]), 60),
        "speckle, 3 ids": (lambda: encoded(rng.integers(0, 4, (24, *SD), np.uint8)), 30),
        "4K": (lambda: encoded(video(1, UHD, 6, 2)), 40),
        "50 objects": (lambda: encoded(video(2, SD, 12, 50)), 40),
        "filtered grey": (lambda: [pillow_png(mask * 255) for mask in video(3, SD, 68, 1)], 20),
        "RGB": (lambda: [pillow_png(PALETTE[mask]) for mask in video(4, SD, 68, 2)], 20),
    }
    print("\nHard masks, per pair on one core")
    for name, (draw, copies) in kinds.items():
        files = draw()
        pairs = davis(work / name / "many", [files], copies)
        ours = cpu_seconds("davis17", work / name / "many/truth", work / name / "many/pred", work / "out") / pairs
        if name == "RGB":  # which the peer cannot read: it gets the same masks with a palette
            files = encoded(video(4, SD, 68, 2))
        pairs = davis(work / name / "one", [files])
        theirs, score = peer(python, work / name / "one")
        [model] = ray_eval.load(work / "out").scores.values()
        assert abs(model["all"]["J&F"] - score) < 0.01, f"{name}: the two disagree"
        print(f"  {name:16}{ours * 1e3:6.2f} ms against {theirs / pairs * 1e3:7.1f}, {theirs / pairs / ours:.1f} times")


def workers(python, work):
    short = [encoded(video(seed, SD, 68, 2)) for seed in range(4)]
    pairs = davis(work / "uneven", [short[0] * 400, *short * 5])
    davis(work / "tiny", [short[0][:3]])
    start_up = command(*score_args(work / "tiny"), out=work / "out", runs=3).seconds
    one, two = (
        command(*score_args(work / "uneven"), "--workers", n, out=work / "out", runs=3).seconds - start_up
        for n in (1, 2)
    )
    print(f"\n{pairs} pairs, 95% of them in one video, less {start_up:.2f} s of start-up")
    print(f"  one worker {one:.2f} s, two {two:.2f} s: {one / two:.2f} times")


PARTS = {"command": whole_command, "stages": stages, "hard": hard_masks, "workers": workers}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer", required=True, help="a Python that has vos-benchmark")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    options = parser.parse_args()
    for part in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](options.peer, Path(scratch))
