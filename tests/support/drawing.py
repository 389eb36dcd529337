"""Random masks of the kinds that break kernels."""

import numpy as np

from ray_eval.masks.runs import Masks, runs_of


def random_ids(rng, height, width, objects=3):
    ids = np.zeros((height, width), np.uint8)
    ys, xs = np.ogrid[:height, :width]
    kind = rng.choice(["blobs", "blobs", "blobs", "boxes", "dots", "speckle", "empty", "full", "border"])
    for label in range(1, objects + 1):
        y, x = rng.integers(height), rng.integers(width)
        if kind == "blobs":
            ry, rx = 1 + rng.random(2) ** 2 * (height / 2, width / 2)
            ids[((ys - y) / ry) ** 2 + ((xs - x) / rx) ** 2 <= 1] = label
        elif kind == "boxes":
            left = x // 64 * 64 + rng.integers(2)
            ids[y : y + rng.integers(1, height + 1), left : left + 64 * rng.integers(3) + rng.integers(-1, 2)] = label
        elif kind == "dots":
            ids[rng.integers(height, size=40), rng.integers(width, size=40)] = label
        elif kind == "speckle":
            ids[rng.random(ids.shape) < rng.choice([0.002, 0.02, 0.4])] = label
        elif kind == "full":
            ids[:] = 1
        elif kind == "border":
            ids[[np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]][rng.integers(4)]] = label
    return ids


def near(rng, ids, distance):
    """The same masks, moved by up to the distance."""
    return np.roll(ids, rng.integers(-distance, distance + 1, 2), (0, 1))


def as_masks(images):
    return Masks.of([runs_of(image) for image in images], [image.shape for image in images])
