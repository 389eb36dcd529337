"""Generated data of the real sizes for the benchmarks on images. perf/benchmarks.py times them.

Each case returns what the truth's polygons cost per mask: checking and drawing them.
"""

import functools
import json
import pickle
import tempfile
import time
from pathlib import Path

import numpy as np
from generated import SD, encoded, video, write
from PIL import Image
from timing import command

from ray_eval.masks import coco_polygons, opencv_polygons

IMAGES, ANNOTATIONS, REFERENCES, VAL_REFERENCES = 20_000, 200_000, 50_000, 3_800  # as in RefCOCO
SIZES = [(SD[0] - step, SD[1] + 2 * step) for step in range(-20, 20, 5)]  # they differ, and have about 480p's pixels


def outline(rng, points):
    turns = np.linspace(0, 2 * np.pi, points, endpoint=False)
    circle = np.stack([np.cos(turns), np.sin(turns)], 1)
    return (rng.uniform(140, 320, 2) + circle * rng.uniform(100, 130, (points, 1))).round(2)


@functools.cache
def guesses(size):
    return encoded(video(0, size, 8, 2) == 1)


def references(root, name, square=False):
    """The whole data set's index, with predictions for `val`: 10,800 sentences on 1,500 images."""
    rng, folder, is_general = np.random.default_rng(0), root / "truth" / name, name == "grefcoco"
    shapes = [outline(rng, 28).ravel().tolist() for _ in range(1000)]
    images = [{"id": n, "file_name": f"COCO_train2014_{n:012}.jpg"} for n in range(IMAGES)]
    for image in images:
        image["height"], image["width"] = SIZES[image["id"] % len(SIZES)]
    about = {"area": 31415.926535897932, "iscrowd": 0, "bbox": [103.93, 299.99, 134.22, 177.42], "category_id": 1}
    annotations = [
        {"segmentation": [shapes[n % 1000]], "image_id": n // 10, "id": n, **about} for n in range(ANNOTATIONS)
    ]
    write(folder / "instances.json", {"info": {}, "images": images, "annotations": annotations, "categories": []})
    (root / "pred").mkdir()
    refs, sent_id = [], 0
    for n in range(REFERENCES):
        ids, image = range(sent_id, sent_id := sent_id + 3 - (n % 6 == 0)), 4 * n // 10
        words = [f"the thing number {one}" for one in ids]
        sentences = [
            {"sent_id": i, "sent": w, "raw": w.title(), "tokens": w.split()} for i, w in zip(ids, words, strict=True)
        ]
        ann_id = [[-1], [4 * n], [4 * n, 4 * n + 1]][n % 3] if is_general else 4 * n
        split = "val" if n < VAL_REFERENCES else "train"
        refs.append({"ref_id": n, "image_id": image, "ann_id": ann_id, "split": split, "sentences": sentences})
        refs[-1] |= {"sent_ids": list(ids), "file_name": f"COCO_train2014_{image:012}_{n}.jpg", "category_id": 1}
        for one in ids if split == "val" else ():
            (root / f"pred/{one}.png").write_bytes(
                guesses((480, 480) if square else SIZES[image % len(SIZES)])[one % 8]
            )
    if is_general:
        write(folder / "grefs(unc).json", refs)
    else:
        (folder / "refs(unc).p").write_bytes(pickle.dumps(refs, 0))
    coco_polygons.CocoPolygons(*SD, (b"",)).drawn()  # loads the kernels
    start = time.process_time()
    for n in range(VAL_REFERENCES):
        coco_polygons.CocoPolygons(*SD, (coco_polygons.record([shapes[n % 1000]]),)).drawn()
    return (time.process_time() - start) / len(list((root / "pred").iterdir()))


def reasonseg(root, count=779, sizes=SIZES):
    """As many images as its test split has. Each has two target shapes, and every fourth a void."""
    rng, folder = np.random.default_rng(0), root / "truth/val"
    (root / "pred").mkdir(parents=True)
    for n in range(count):
        size, labels = sizes[n % len(sizes)], ["target", "target", "ignore"][: 2 + (n % 4 == 0)]
        shapes = [{"label": label, "points": (outline(rng, 40) * size[0] / SD[0]).tolist()} for label in labels]
        write(folder / f"{n}_o.json", {"text": ["what holds it?"], "is_sentence": n % 3 > 0, "shapes": shapes})
        Image.new("L", size[::-1]).save(folder / f"{n}_o.jpg")
        (root / f"pred/{n}_o.png").write_bytes(guesses(size)[n % 8])
    opencv_polygons.PaintedPolygons(*SD, (opencv_polygons.record(1, [[0, 0]]),)).drawn()  # loads the kernels
    drawn = [json.loads(path.read_bytes())["shapes"] for path in folder.glob("*.json")]
    start = time.process_time()
    for shapes in drawn:
        record = b"".join(opencv_polygons.record(1 + (one["label"] == "ignore"), one["points"]) for one in shapes)
        for colour in {1 + (one["label"] == "ignore") for one in shapes}:
            opencv_polygons.PaintedPolygons(*sizes[0], (record,), colour).drawn()
    return (time.process_time() - start) / count


CASES = {
    "refcoco": lambda root: references(root, "refcoco"),
    "refcoco, 480 x 480": lambda root: references(root, "refcoco", square=True),
    "grefcoco": lambda root: references(root, "grefcoco"),
    "grefcoco, 480 x 480": lambda root: references(root, "grefcoco", square=True),
    "reasonseg": reasonseg,
}


def large_indexes():
    for name in ("refcoco", "grefcoco"):
        with tempfile.TemporaryDirectory() as scratch:
            references(root := Path(scratch), name)
            megabytes = (root / "truth" / name / "instances.json").stat().st_size / 1e6
            timed = command("score", name, "--truth", root / "truth", "--pred", root / "pred", out=root / "out")
            print(f"{name} with {megabytes:.0f} MB of instances.json and {REFERENCES} references:")
            print(f"  {timed.seconds:.0f} s, and {timed.megabytes:.0f} MB in the largest process")
