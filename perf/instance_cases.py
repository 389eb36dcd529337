"""Data sets of scored tracks for benchmarks.py, with the real ones' numbers of frames, tracks and categories."""

import functools

import numpy as np
from generated import MASKS, SD, late, rle, video, write

OCCLUSIONS = "no_occlusion", "slight_occlusion", "severe_occlusion"


@functools.cache
def tracks(seed, frames, objects):
    """Each object's masks and areas."""
    ids = video(seed, SD, frames, objects)
    by_object = (ids == label for label in range(1, objects + 1))
    return [{"segmentations": [*map(rle, masks)], "areas": masks.sum((1, 2)).tolist()} for masks in by_object]


def listed_videos(count, frames, size=SD):
    names = [[f"v{number}/{t:05}.jpg" for t in range(frames)] for number in range(count)]
    return [{"id": at, "height": size[0], "width": size[1], "file_names": some} for at, some in enumerate(names)]


def named(count):
    return [{"id": number, "name": f"a thing of kind {number}"} for number in range(count)]


def instances(root, name, count, frames, objects, categories, attempts):
    """All objects of a video are of one category. Each is predicted several times, twice in that category."""
    rng, annotations, results = np.random.default_rng(0), [], []
    for number in range(count):
        for masks in tracks(number % 4, frames, objects):
            track = {"video_id": number, "category_id": number % categories, "segmentations": masks["segmentations"]}
            stated = {"areas": [int(rng.uniform(100, 300) ** 2)] * frames, "id": len(annotations) + 1}
            annotations.append(track | stated | {"occlusion": [OCCLUSIONS[len(annotations) % 3]] * frames})
            for miss in range(attempts):
                guess = {"category_id": (number + miss // 2) % categories, "score": rng.random()}
                results.append(track | guess | {"segmentations": late(track["segmentations"])})
    index = {"videos": listed_videos(count, frames), "categories": named(categories), "annotations": annotations}
    write(root / "truth" / name, index)
    write(root / "pred/results.json", results)


def ytvis(root, count=MASKS // 300):
    instances(root, "valid.json", count, frames=30, objects=2, categories=40, attempts=5)


def ovis(root, count=MASKS // 1200):
    instances(root, "annotations_valid.json", count, frames=50, objects=6, categories=25, attempts=4)


def saco_veval(root, count=MASKS // 3000):
    """Like SAM 3's example: 150 frames, and eight of 51,000 phrases a video, with 33 true tracks and 20 predicted."""
    rng, annotations, pairs, results = np.random.default_rng(0), [], [], []
    boxes = [[286.0, 497.0, 69.0, 77.0]] * 150
    for number in range(count):
        shapes = [shape | {"bboxes": boxes} for shape in tracks(0, 150, 12)]
        for true, predicted in ((4, 4), (1, 1), (4, 4), (4, 6), (4, 4), (12, 0), (4, 1), (0, 0)):
            pairs.append(pair := {"video_id": number, "category_id": 7919 * len(pairs) % 51_000})
            annotations += [pair | shape | {"id": len(annotations) + n} for n, shape in enumerate(shapes[:true], 1)]
            guesses = [{key: late(values) for key, values in shape.items()} for shape in shapes[:predicted]]
            results += [pair | guess | {"score": rng.uniform(0.4, 1)} for guess in guesses]
    index = {"videos": listed_videos(count, 150), "annotations": annotations, "categories": named(51_000)}
    write(root / "truth/saco_veval_sav_val.json", index | {"video_np_pairs": pairs})
    write(root / "pred/results.json", results)


CASES = {"ytvis": ytvis, "ovis": ovis, "saco-veval": saco_veval}
