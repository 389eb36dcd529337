"""How a run grows from 100,000 to 1,000,000 frame pairs, and how much of it is serial.

    python perf/scale.py

Most videos are links to a few folders, so files come from the page cache. This takes about ten minutes on two cores.
"""

import argparse
import os
import tempfile
import time
import zipfile
from pathlib import Path

from generated import SD, davis, encoded, fresh, video
from timing import command

from ray_eval import storage
from ray_eval.pipeline import driver
from ray_eval.pipeline.engines import Compute, Engine
from ray_eval.pipeline.request import make_request


def growth(work):
    videos, seconds = [encoded(video(seed, SD, 102, 1 + seed % 3)) for seed in range(10)], []
    for copies in (100, 1000):
        root = work / f"sd-{copies}"
        pairs = davis(root, videos, copies, link=True)
        timed = command("score", "davis17", "--truth", root / "truth", "--pred", root / "pred", out=work / "out")
        seconds.append(timed.seconds)
        print(f"{pairs} pairs at 480p: {timed.seconds:.1f} s, {timed.megabytes:.0f} MB in the largest process")
    print(f"  the time grew {seconds[1] / seconds[0]:.1f} times", flush=True)


class TimedEngine(Engine):
    def finish(self, function, item):
        start = time.perf_counter()
        result = super().finish(function, item)
        self.aggregation = time.perf_counter() - start
        return result


def on_ray(truth, pred, out):
    """The driver's CPU seconds, and the aggregation task's seconds."""
    with TimedEngine(Compute("ray")) as engine:
        engine.map(abs, [0])  # starts the cluster
        start, thread = time.process_time(), time.thread_time()
        run = driver.run(make_request("davis17", truth, pred, out=fresh(out)), engine)
        seconds = time.thread_time() - thread, time.process_time() - start
    [coverage] = run.coverage.values()
    return *seconds, engine.aggregation, coverage["frames"]["scored"]


def zipped(folder):
    with zipfile.ZipFile(f"{folder}.zip", "w") as archive:
        read = {}
        for parent, _, names in os.walk(folder, followlinks=True):
            real = os.path.realpath(parent)
            read[real] = read.get(real) or {name: Path(real, name).read_bytes() for name in names}
            for name, data in read[real].items():
                archive.writestr(f"{os.path.relpath(parent, folder)}/{name}", data)
    return f"{folder}.zip"


def serial_part(work):
    """On tiny frames: pixels cost the driver and the aggregation nothing."""
    for objects, packed in ((2, False), (2, True), (10, False)):
        root = work / f"tiny-{objects}-{packed}"
        ids = video(0, (48, 64), 102, objects)
        ids[:, 0, :objects] = range(1, objects + 1)
        davis(root, [encoded(ids)], 10_000, link=True)
        truth, pred = (zipped(root / side) if packed else root / side for side in ("truth", "pred"))
        start = time.process_time()
        for archive in (truth, pred) if packed else ():
            storage.open_tree(archive, str(work))
        directories = time.process_time() - start
        planning, threads, aggregation, rows = on_ray(truth, pred, work / "out")
        print(f"1000000 pairs in {'zips' if packed else 'loose files'}, {rows} rows:")
        print(f"  the driver {planning:.1f} s ({threads:.1f} s with Ray's own threads)", end="")
        print(f", zip directories {directories:.1f} s, aggregation {aggregation:.1f} s", flush=True)


PARTS = {"growth": growth, "serial": serial_part}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    for part in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
