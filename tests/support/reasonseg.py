"""ReasonSeg: its files, and a random case."""

import io

import numpy as np
from PIL import Image
from support import cases, datasets, polygon_rules


def box(label, left, top, right, bottom):
    """A shape that covers these columns and rows, both ends included."""
    return {"label": label, "points": [[left, top], [right, top], [right, bottom], [left, bottom]]}


def jpeg(size, orientation=1):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.new("L", size[::-1]).save(file, "JPEG", exif=exif)
    return file.getvalue()


def write_image(root, name, size, shapes, is_sentence=False, split="val"):
    datasets.write(root / split / f"{name}.jpg", jpeg(size))
    entry = {"text": [f"what is in {name}?", "another way to ask"], "is_sentence": is_sentence, "shapes": shapes}
    return datasets.write(root / split / f"{name}.json", entry)


def build(benchmark, truth, pred, names, seed):
    """Writes both folders. Returns {"<name>/0": (true masks, predicted masks less the void)}, of one frame each.

    The first image is `short`, the second `long`, and so on in turn.
    """
    rng, tracks = np.random.default_rng(seed), {}
    for at, name in enumerate(names):
        corners = np.array([[10, 10], [110, 15], [120, 90], [20, 80]]) + rng.uniform(-20, 20, (2, 4, 2))
        target, void = corners[0].round(2).tolist(), (corners[1] / 3).round(2).tolist()
        shapes = [{"label": "ignore", "points": void}, {"label": "target", "points": target}]
        write_image(truth, name, cases.SHAPE, shapes, is_sentence=at % 2 == 1)
        colours = polygon_rules.painted([(2, void), (1, target)], *cases.SHAPE)[None]
        guess = np.roll(colours > 0, rng.integers(1, 6, 2), (1, 2))
        datasets.write(pred / f"{name}.png", guess[0])
        tracks[f"{name}/0"] = colours == 1, guess & (colours != 2)
    return tracks


def additions(benchmark, tracks):
    void = {"void": np.zeros(cases.SHAPE, bool)}  # the case has it cleared already
    kinds = zip(tracks.items(), ["short", "long"], strict=True)
    return [((name, *masks), {"subsets": kind, "other_masks": void}) for ((name, _), masks), kind in kinds]
