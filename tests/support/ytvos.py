"""YouTube-VOS: its files, and its protocol in plain NumPy."""

import math

import numpy as np
from PIL import Image
from support import cases, datasets, oracle

SEEN, UNSEEN = "person", "kangaroo"


def write_index(root, objects, split="valid"):
    """`objects` maps a video to {id: (category, the numbers of its frames)}."""
    videos = {
        name: {
            "objects": {
                str(label): {"category": category, "frames": [f"{frame:05}" for frame in frames]}
                for label, (category, frames) in own.items()
            }
        }
        for name, own in objects.items()
    }
    return datasets.write(root / split / "meta.json", {"videos": videos})


def write_truth(root, videos, objects, split="valid"):
    datasets.dump(root / split / "Annotations", videos)
    write_index(root, objects, split)
    return root


def draw(names=("bear", "kite"), seed=0):
    """True ids, objects and predicted ids, by video. Object 2 skips a frame, and object 3 lacks both ends."""
    rng, videos, objects = np.random.default_rng(seed), {}, {}
    for at, name in enumerate(names):
        length, count = 7 - at % 2, 3 - at % 2
        videos[name] = np.concatenate([cases.wandering(rng, 1, count), cases.wandering(rng, length - 1, count)])
        own = [(SEEN, range(length)), (UNSEEN, [0, 1, 2, *range(4, length)]), (SEEN, range(1, length - 1))]
        objects[name] = dict(enumerate(own[:count], 1))
    return videos, objects, {name: cases.flawed(rng, ids) for name, ids in videos.items()}


def build(benchmark, truth, pred, names, seed):
    """Writes both folders. Returns {"<video>/<track>": (true masks, predicted masks)}, of the scored frames."""
    videos, objects, guesses = draw(names, seed)
    write_truth(truth, videos, objects)
    datasets.dump(pred, guesses)
    return {
        f"{name}/{label}": (videos[name][list(frames[1:])] == label, guesses[name][list(frames[1:])] == label)
        for name, own in objects.items()
        for label, (_, frames) in own.items()
    }


def additions(benchmark, tracks):
    videos, objects, guesses = draw()
    return [
        (
            (name, *(side[name][list(frames)] == label for side in (videos, guesses))),
            {"track": label, "subsets": subset_of(f"{name}/{label}")},
        )
        for name, own in objects.items()
        for label, (_, frames) in own.items()
    ]


def subset_of(track):
    """For the tracks of `build`."""
    return "unseen" if track.endswith("/2") else "seen"


def at_360p(mask):
    scale = 360 / min(mask.shape)
    height, width = (math.floor(side * scale) for side in mask.shape)
    return np.array(Image.fromarray(mask.astype(np.uint8)).resize((width, height), Image.Resampling.NEAREST)) > 0


def track_scores(truths, preds):
    frames = list(zip(truths, preds, strict=True))
    j = oracle.mean(oracle.region_j(g, p) for g, p in frames)
    f = oracle.mean(oracle.boundary_f(at_360p(g), at_360p(p)) for g, p in frames)
    return {"J&F": (j + f) / 2, "J": j, "F": f}


def scores(rows, subset_of=subset_of):
    """By subset, from each track's scores. Both halves must have tracks."""
    halves = {
        half: oracle.means(row for key, row in rows.items() if subset_of(key) == half) for half in ("seen", "unseen")
    }
    return {"all": oracle.means(halves.values()), **halves}
