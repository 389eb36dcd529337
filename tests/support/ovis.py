"""OVIS: YouTube-VIS's files with each frame's occlusion, and its three further subsets in plain Python."""

import math
from fractions import Fraction

import numpy as np
from support import datasets, oracle, ytvis

NONE, SLIGHT, SEVERE = "no_occlusion", "slight_occlusion", "severe_occlusion"
WORTH = {NONE: Fraction(0), SLIGHT: Fraction(1, 4), SEVERE: Fraction(3, 4)}
RANGES = {"occlusion_slight": (0, 0.25), "occlusion_moderate": (0.25, 0.5), "occlusion_heavy": (0.5, 1)}


def write(case, occlusions, truth, pred):
    """`occlusions` has each annotation's list, by its id."""
    index = case.truth_json()
    for annotation in index["annotations"]:
        annotation["occlusion"] = occlusions[annotation["id"]]
    datasets.write(truth / "annotations_valid.json", index)
    datasets.write(pred / "results.json", case.results_json())


def draw(names=("bear", "kite"), seed=0):
    case, rng, occlusions = ytvis.draw(names, seed), np.random.default_rng(seed), {}
    for one in case.annotations:
        kinds = rng.choice([NONE, SLIGHT, SEVERE], len(one.masks), p=rng.dirichlet([1, 1, 0.5])).tolist()
        occlusions[one.id] = [kind if mask.any() else None for kind, mask in zip(kinds, one.masks, strict=True)]
    return case, occlusions


def build(benchmark, truth, pred, names, seed):
    """Writes both files. Returns {"<video>/<track>": (true masks, None)}, as no one prediction belongs to a track."""
    case, occlusions = draw(names, seed)
    write(case, occlusions, truth, pred)
    return {f"{case.videos[one.video]}/{one.id}": (one.masks, None) for one in case.annotations if not one.crowd}


def occlusion(entries):
    worths = sorted((WORTH[entry] for entry in entries if entry is not None), reverse=True)
    highest = worths[: math.ceil(len(worths) / 2)]
    return sum(highest) / len(highest)


class Group(ytvis.Group):
    """A true track counts by its occlusion, and a prediction of any size can be false."""

    def __init__(self, case, video, category, occlusions, limits):
        super().__init__(case, video, category)
        self.in_range = [g for g in self.annotations if limits[0] <= occlusion(occlusions[g.id]) <= limits[1]]

    def counting(self, low, high):
        return [g for g in self.in_range if not g.crowd]


def scores(case, occlusions):
    subsets = ytvis.scores(case)
    for subset, limits in RANGES.items():
        groups = [[Group(case, v, at, occlusions, limits) for v in sorted(case.videos)] for at in case.categories]
        rows = [ytvis.category_scores(own, *ytvis.SIZES["all"]) for own in groups]
        subsets[subset] = {name: oracle.mean(row[name] for row in rows) for name in ytvis.SCORES}
    return subsets
