"""`compare`, `report` and opening the report, for 50 models of 2,000 tracks with made-up counts.

    python perf/report.py

It needs playwright, and chromium on PATH. It exits with status 1 if the report passes 10 MB.
"""

import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from timing import command

from ray_eval.protocol.frame_rows import ROW, Track
from ray_eval.runs import paths
from ray_eval.runs.folder import claim
from ray_eval.runs.manifest import ModelRecord
from ray_eval.runs.settings import make_settings
from ray_eval.runs.shard_files import ShardRemarks
from ray_eval.stages.measure.task import Counts
from ray_eval.stages.publish import publish
from ray_eval.stages.reduce.model import reduce_model
from ray_eval.stages.reduce.shard import store_shard
from ray_eval.stages.reduce.tracks import Grouping

MODELS, SHARDS, VIDEOS_PER_SHARD, OBJECTS, FRAMES = 50, 5, 200, 2, 70


def track(video, label, skill, rng):
    truth_rng = np.random.default_rng([video, label])
    truth = np.full(FRAMES, int(10 ** truth_rng.uniform(2.5, 5)))
    truth[(start := truth_rng.integers(10, 3 * FRAMES)) : start + 12] = 0
    # Noise in every frame is the worst case for compression.
    quality = np.clip(skill * truth_rng.uniform(0.4, 1.1) + rng.normal(0, 0.1) + rng.normal(0, 0.1, FRAMES), 0, 1)
    pred = truth * quality * rng.uniform(1, 1.4) + 200 * (rng.random(FRAMES) < 0.1)
    counts = {"truth_area": truth, "pred_area": pred, "intersection": truth * quality, "height": 480, "width": 854}
    counts |= {"truth_boundary": 100 * (truth > 0), "pred_boundary": 100 * (pred >= 1), "has_truth": 1}
    counts |= {
        f"{side}_matched": 100 * quality ** rng.uniform(0.3, 1, FRAMES) * (truth > 0) for side in ("truth", "pred")
    }
    rows = np.zeros((FRAMES, len(ROW)), np.int32)
    for name, column in counts.items():
        rows[:, ROW.index(name)] = column
    return Track(f"video-{video:04}", str(label), [f"{5 * t:05}" for t in range(FRAMES)], rows)


def write(out):
    settings, rng = make_settings("davis17"), np.random.default_rng(0)
    with claim(out, settings, f"{out}/none", lambda: None) as folder:
        for number in range(MODELS):
            name, skill = (
                f"{'ab'[number % 2]}_step_{1000 * (number // 2 + 1)}",
                1 - 2 / (number + 4) - 0.05 * (number % 2),
            )
            record, shards = ModelRecord(f"{out}/none", f"{out}/none", [f"{key:x}" for key in range(SHARDS)]), []
            for shard, key in enumerate(record.shards):
                videos = range(shard * VIDEOS_PER_SHARD, (shard + 1) * VIDEOS_PER_SHARD)
                tracks = [track(video, label + 1, skill, rng) for video in videos for label in range(OBJECTS)]
                counts = {name: Counts(ShardRemarks(), tracks)}
                shards += store_shard([counts], {name: key}, settings, out, folder.fence).values()
            reduced = reduce_model(
                name, record, shards, Grouping(), SHARDS * VIDEOS_PER_SHARD, settings, out, folder.fence
            )
            folder.record(name, replace(record, files=reduced.files))
        publish(out, folder.manifest, [], folder.fence)


def seconds_to_open(report):
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        start = time.perf_counter()
        page.goto(report.as_uri())
        page.wait_for_selector("body[data-ready]")
        return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as out:
        write(out)
        for name in "compare", "report":
            timed = command(name, out)
            print(f"{name}: {timed.seconds:.1f} s, {timed.megabytes:.0f} MB of memory")
        report = Path(out, paths.REPORT)
        megabytes = report.stat().st_size / 1e6
        print(f"{report.name}: {megabytes:.1f} MB, opens in {seconds_to_open(report):.1f} s")
    return megabytes > 10


if __name__ == "__main__":
    sys.exit(main())
