"""How a run grows from 100,000 to 1,000,000 frame pairs, what a rerun costs, and how much stays serial.

    python perf/scale.py

Most videos are links to a few folders, so files come from the page cache. This takes about ten minutes on two cores.
"""

import argparse
import os
import tempfile
import time
import zipfile
from pathlib import Path

from generated import SD, davis, encoded, video
from timing import TimedEngine, command

from ray_eval.api.request import make_request
from ray_eval.api.score import score_request
from ray_eval.execution import Compute

SIDES = "truth", "pred"


def growth(work):
    videos, seconds = [encoded(video(seed, SD, 102, 1 + seed % 3)) for seed in range(10)], []
    for copies in (100, 1000):
        root = work / f"sd-{copies}"
        pairs = davis(root, videos, copies, link=True)
        timed = command("score", "davis17", "--truth", root / "truth", "--pred", root / "pred", out=work / "out")
        seconds.append(timed.seconds)
        print(f"{pairs} pairs at 480p: {timed.seconds:.1f} s, {timed.megabytes:.0f} MB in the largest process")
    print(f"  the time grew {seconds[1] / seconds[0]:.1f} times", flush=True)


def zipped(folder):
    with zipfile.ZipFile(f"{folder}.zip", "w") as archive:
        read = {}
        for parent, _, names in os.walk(folder, followlinks=True):
            real = os.path.realpath(parent)
            read[real] = read.get(real) or {name: Path(real, name).read_bytes() for name in names}
            for name, data in read[real].items():
                archive.writestr(f"{os.path.relpath(parent, folder)}/{name}", data)
    return f"{folder}.zip"


def rerun(work):
    videos = [encoded(video(seed, SD, 102, 1 + seed % 3)) for seed in range(10)]
    pairs = davis(work, videos, 40)
    for form, (truth, pred) in {"loose files": SIDES, "zips": (f"{side}.zip" for side in SIDES)}.items():
        if form == "zips":
            for side in SIDES:
                zipped(work / side)
        arguments = "score", "davis17", "--truth", work / truth, "--pred", work / pred, "--out", work / form
        first, again = command(*arguments).seconds, command(*arguments, runs=3).seconds
        print(f"{pairs} pairs in {form}: {first:.1f} s, and {again:.2f} s with nothing to do ({again / first:.0%})")


def on_ray(work, videos, models):
    """The masks, and what stays serial, of one run of zips. Its frames are tiny: pixels cost those parts nothing."""
    root, ids = work / f"{videos}-{models}", video(0, (16, 32), 102, 2)
    ids[:, 0, :2] = 1, 2
    masks = davis(root, [encoded(ids)], videos, link=True) * models
    truth, pred = (zipped(root / side) for side in SIDES)
    request = make_request("davis17", truth, {f"step-{number}": pred for number in range(models)}, out=root / "out")
    with TimedEngine(Compute("ray")) as engine:
        start = time.process_time()
        score_request(request, engine)
        seconds = {"driver": time.process_time() - start} | engine.longest
    files = sum(path.is_file() for path in (root / "out").rglob("*"))
    print(f"  {masks} masks, {files} files:", ", ".join(f"{name} {value:.2f} s" for name, value in seconds.items()))
    return masks, sum(seconds.values())


def serial_part(work):
    (work / "ray_bootstrap_config.yaml").write_text("{}")  # with this in HOME, Ray asks no cloud where it runs
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    os.environ.update(HOME=str(work), RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    import ray

    ray.init("local", include_dashboard=False, logging_level="error")
    print("Warming the workers")
    on_ray(work, 100, 1)
    for name, sizes in {"A sweep": [(400, 10), (400, 100)], "One dump": [(1000, 1), (10_000, 1)]}.items():
        print(name)
        (few, short), (many, long) = (on_ray(work, *size) for size in sizes)
        print(f"  a million more masks add {(long - short) / (many - few) * 1e6:.2f} s to the serial part", flush=True)
    ray.shutdown()


PARTS = {"growth": growth, "rerun": rerun, "serial": serial_part}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    for part in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
