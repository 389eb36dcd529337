"""Times `ytvis` and `saco-veval` on result files of a data set's size, beside `json.load` of the same two files.

    python perf/instances.py [--keep FOLDER] [--runs N] [BENCHMARK ...]

Each has 300 videos at 720p and 7,000 predicted tracks. With --keep, the files are made once and stay in FOLDER.
"""

import argparse
import functools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from generated import rle_number
from instance_cases import listed_videos, named
from PIL import Image
from timing import command

HEIGHT, WIDTH = SIZE = 720, 1280
VIDEOS, TRACKS, FRAMES = 300, 7000, 36
OBJECTS, DRAWINGS = 24, 3  # each object is drawn once as the truth, and otherwise as models might see it
_JSON_LOAD = """
import json, sys, time
start = time.perf_counter()
loaded = [json.load(open(path)) for path in sys.argv[1:]]
print(time.perf_counter() - start)
"""


class Shape(NamedTuple):
    """A mask in the frame's top left corner. Moving it changes only its first count and its last."""

    counts: list
    inner_text: str  # the others, as in COCO's strings
    box: tuple
    area: int


def side_of(seed):
    return int(np.random.default_rng([seed, 1]).uniform(160, 500))


@functools.cache
def shapes(seed, drawing):
    """An object's frames: a bump plus smooth noise, cut at a level. It has bays, holes and a few islands."""
    ys, xs = np.ogrid[-1:1:48j, -1:1:48j]
    noise, errors, side = (
        np.random.default_rng(seed).normal(size=(2, 48, 48)),
        np.random.default_rng(drawing),
        side_of(seed),
    )
    found = []
    for turn in np.arange(FRAMES) / 6:
        ragged = noise[0] * np.cos(turn) + noise[1] * np.sin(turn) + 0.4 * drawing * errors.normal(size=(48, 48))
        level = 0.55 + 0.06 * drawing * np.cos(seed + drawing)
        field = level - ys**2 - xs**2 + 0.03 * ragged + 0.2 * np.sin(5 * xs + seed) * np.cos(4 * ys + turn)
        columns = np.zeros((side, HEIGHT), bool)
        columns[:, :side] = np.asarray(Image.fromarray(field.astype(np.float32)).resize((side, side), 3)) > 0
        counts = np.diff([0, *np.flatnonzero(np.diff(columns.ravel(), prepend=False)), HEIGHT * WIDTH]).tolist()
        inner = (rle_number(count - (counts[at - 2] if at > 2 else 0)) for at, count in enumerate(counts[1:-1], 1))
        (left, right), (top, bottom) = (np.flatnonzero(columns.any(axis))[[0, -1]].tolist() for axis in (1, 0))
        found.append(Shape(counts, "".join(inner), (left, top, right + 1 - left, bottom + 1 - top), int(columns.sum())))
    return found


class Thing(NamedTuple):
    """An object in one video."""

    seed: int
    corners: np.ndarray  # left and top, by frame
    is_visible: np.ndarray

    @classmethod
    def random(cls, rng):
        seed, path = int(rng.integers(OBJECTS)), rng.uniform(0, 1, 2) + rng.normal(0, 0.012, (FRAMES, 2)).cumsum(0)
        leaves = rng.integers(FRAMES // 2, 3 * FRAMES)
        return cls(seed, path.clip(0, 1) * (np.array([WIDTH, HEIGHT]) - side_of(seed) - 1), np.arange(FRAMES) < leaves)

    def predicted(self, rng):
        """The same object, a little out of place."""
        corners = self.corners + rng.normal(0, rng.uniform(1, 25), 2) + rng.normal(0, 2, (FRAMES, 2))
        return self._replace(corners=corners.clip(0, np.array([WIDTH, HEIGHT]) - side_of(self.seed) - 1))

    def track(self, drawing, as_lists=False):
        """Its masks, areas and boxes. Where it is not visible, a truth has null and a model an empty mask."""
        frames = []
        for shape, (x, y), is_visible in zip(
            shapes(self.seed, drawing), self.corners.astype(int).tolist(), self.is_visible, strict=True
        ):
            first, last = shape.counts[0] + x * HEIGHT + y, shape.counts[-1] - x * HEIGHT - y
            box = [float(shape.box[0] + x), float(shape.box[1] + y), *map(float, shape.box[2:])]
            if not is_visible:
                empty = {"size": SIZE, "counts": rle_number(HEIGHT * WIDTH)}, 0, [0.0] * 4
                frames.append(empty if drawing else (None, None, None))
            elif as_lists:
                frames.append(({"counts": [first, *shape.counts[1:-1], last], "size": SIZE}, shape.area, box))
            else:
                text = rle_number(first) + shape.inner_text + rle_number(last - shape.counts[-3])
                frames.append(({"size": SIZE, "counts": text}, shape.area, box))
        return dict(zip(("segmentations", "areas", "bboxes"), zip(*frames, strict=True), strict=True))


def ytvis(rng):
    """One to three objects a video, with masks as lists. As models do, each is predicted under several categories."""
    annotations, results = [], []
    for video in range(VIDEOS):
        things = [(Thing.random(rng), int(rng.integers(40))) for _ in range(rng.integers(1, 4))]
        things = [(thing, things[0][1] if rng.random() < 0.5 else category) for thing, category in things]
        for thing, category in things:
            about = {"id": len(annotations) + 1, "video_id": video, "category_id": category, "iscrowd": 0}
            annotations.append(about | thing.track(0, as_lists=True))
        while len(results) < TRACKS * (video + 1) // VIDEOS:
            thing, category = things[rng.integers(len(things))]
            thing = thing.predicted(rng) if rng.random() < 0.8 else Thing.random(rng)
            category = category if rng.random() < 0.4 else int(rng.integers(40))
            masks = thing.track(int(rng.integers(1, DRAWINGS)))["segmentations"]
            results.append({"video_id": video, "score": rng.random(), "category_id": category, "segmentations": masks})
    return {"categories": named(40), "annotations": annotations}, results


def saco_veval(rng):
    """Eight of 51,000 phrases a video, three of which do not apply. Both sides have strings, areas and boxes."""
    annotations, pairs, results = [], [], []
    for video in range(VIDEOS):
        asked = []
        for count in (1, 1, 2, 3, 5, 0, 0, 0):
            pairs.append(pair := {"video_id": video, "category_id": 7919 * len(pairs) % 51_000})
            things = [Thing.random(rng) for _ in range(count)]
            for thing in things:
                annotations.append(pair | {"id": len(annotations) + 1, "iscrowd": 0} | thing.track(0))
            asked += [(pair, thing) for thing in things or [Thing.random(rng)]]
        while len(results) < TRACKS * (video + 1) // VIDEOS:
            pair, thing = asked[rng.integers(len(asked))]
            thing = thing.predicted(rng) if rng.random() < 0.8 else Thing.random(rng)
            results.append(pair | {"score": rng.uniform(0.2, 1)} | thing.track(int(rng.integers(1, DRAWINGS))))
    return {"categories": named(51_000), "annotations": annotations, "video_np_pairs": pairs}, results


CASES = {"ytvis": ytvis, "saco-veval": saco_veval}


def files_of(benchmark, root):
    """The truth and the results, which are made unless they are there."""
    truth, pred = root / benchmark / "truth.json", root / benchmark / "results.json"
    if not pred.exists():
        index, results = CASES[benchmark](np.random.default_rng(0))
        truth.parent.mkdir(parents=True, exist_ok=True)
        truth.write_text(json.dumps({"videos": listed_videos(VIDEOS, FRAMES, SIZE)} | index))
        pred.write_text(json.dumps(results))
    return truth, pred


def report(benchmark, root, runs):
    truth, pred = files_of(benchmark, root)
    loading = min(float(subprocess.check_output([sys.executable, "-c", _JSON_LOAD, truth, pred])) for _ in range(runs))
    timed = command("score", benchmark, "--truth", truth, "--pred", pred, out=root / benchmark / "out", runs=runs)
    sizes = [path.stat().st_size / 1e6 for path in (truth, pred)]
    print(f"{benchmark}, with {sizes[0]:.0f} MB of truth and {sizes[1]:.0f} MB of results:")
    print(f"  {timed.seconds:.2f} s, which is {timed.seconds / loading:.2f} times the {loading:.2f} s of json.load")
    print(f"  {timed.megabytes:.0f} MB in the largest process")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmarks", nargs="*", metavar="BENCHMARK", help=" or ".join(CASES))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where the generated files stay")
    parser.add_argument("--runs", type=int, default=3, help="the best of so many counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for benchmark in options.benchmarks or CASES:
            report(benchmark, options.keep or Path(scratch), options.runs)


if __name__ == "__main__":
    main()
