"""YouTube-VIS: its two files, and its protocol in plain Python."""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from support import cases, datasets, oracle

THRESHOLDS = [Fraction(k, 20) for k in range(10, 20)]
SIZES = {"all": (0, math.inf), "small": (0, 128**2), "medium": (128**2, 256**2), "large": (256**2, math.inf)}
SCORES = "AP", "AP50", "AP75", "AR1", "AR10", "AR100"


@dataclass(eq=False)
class Annotation:
    id: int
    masks: np.ndarray
    video: int = 1
    category: int = 1
    crowd: bool = False
    areas: list | None = None  # as the file states them; by default, those of the masks

    def stated_areas(self):
        return [int(mask.sum()) or None for mask in self.masks] if self.areas is None else self.areas


@dataclass(eq=False)
class Guess:
    score: float
    masks: np.ndarray
    video: int = 1
    category: int = 1


@dataclass
class Case:
    """Videos and categories are names by id. A video without tracks has the shape of the first annotation."""

    annotations: list
    guesses: list
    videos: dict = field(default_factory=lambda: {1: "bear"})
    categories: dict = field(default_factory=lambda: {1: "cat"})

    def truth_json(self, as_list=True):
        shapes = {one.video: one.masks.shape for one in [*self.guesses, *self.annotations]}
        videos = []
        for number, name in self.videos.items():
            length, height, width = shapes.get(number, self.annotations[0].masks.shape)
            files = [f"{name}/{frame}.jpg" for frame in datasets.frame_names(length)]
            videos.append({"id": number, "height": height, "width": width, "length": length, "file_names": files})
        annotations = [
            {
                "id": one.id,
                "video_id": one.video,
                "category_id": one.category,
                "iscrowd": int(one.crowd),
                "length": 1,
                "segmentations": _segmentations(one.masks, as_list),
                "areas": one.stated_areas(),
                "bboxes": [bbox(mask) if mask.any() else None for mask in one.masks],
            }
            for one in self.annotations
        ]
        categories = [{"id": number, "name": name} for number, name in self.categories.items()]
        return {"videos": videos, "categories": categories, "annotations": annotations}

    def results_json(self, as_list=False):
        return [
            {
                "video_id": one.video,
                "category_id": one.category,
                "score": one.score,
                "segmentations": _segmentations(one.masks, as_list),
            }
            for one in self.guesses
        ]

    def write(self, truth, pred):
        datasets.write(truth / "valid.json", self.truth_json())
        datasets.write(pred / "results.json", self.results_json())


def _segmentations(masks, as_list):
    return [datasets.rle(mask, as_list) if mask.any() else None for mask in masks]


def bbox(mask):
    left, top, right, bottom = map(int, oracle.box(mask))
    return [left, top, right - left, bottom - top]


def draw(names=("bear", "kite"), seed=0):
    """Every video has a crowd and tracks of two categories. Scores often tie, and stated areas fall in all sizes."""
    rng = np.random.default_rng(seed)
    videos = {12 - 3 * at if at < 4 else 20 + at: name for at, name in enumerate(names)}
    case = Case([], [], videos, {1: "cat", 7: "dog", 4: "never seen"})
    for at, video in enumerate(videos):
        ids = cases.wandering(rng, 6 - at % 2, 3)
        for n, (labels, category) in enumerate([([1], 1), ([2], 7), ([3], 1), ([1, 2], 1), ([2, 3], 7)]):
            masks, factor = np.isin(ids, labels), int(rng.choice([1, 40, 400]))
            areas = [int(mask.sum()) * factor or None for mask in masks]
            case.annotations.append(Annotation(10 * at + n + 1, masks, video, category, n == 4, areas))
            for attempt in range(rng.integers(n == 0, 4)):
                guess = cases.flawed(rng, masks) if attempt else np.roll(masks, rng.integers(1, 3), 2)
                named = category if rng.random() < 0.8 or n == attempt == 0 else int(rng.choice([1, 4, 7]))
                case.guesses.append(Guess(int(rng.integers(1, 6)) / 5, guess, video, named))
    case.guesses = [case.guesses[at] for at in rng.permutation(len(case.guesses))]
    return case


def build(benchmark, truth, pred, names, seed):
    """Writes both files. Returns {"<video>/<track>": (true masks, None)}, as no one prediction belongs to a track."""
    case = draw(names, seed)
    case.write(truth, pred)
    return {f"{case.videos[one.video]}/{one.id}": (one.masks, None) for one in case.annotations if not one.crowd}


def track_iou(first, second):
    return Fraction(int((first & second).sum()), int((first | second).sum()) or 1)


def size(areas):
    return oracle.mean(area for area in areas if area) or 0


class Group:
    """The tracks of one video and category."""

    def __init__(self, case, video, category):
        self.annotations, guesses = (
            [one for one in side if (one.video, one.category) == (video, category)]
            for side in (case.annotations, case.guesses)
        )
        self.guesses = sorted(guesses, key=lambda guess: -guess.score)[:100]
        self.ious = {(p, g): track_iou(p.masks, g.masks) for p in self.guesses for g in self.annotations}
        self.sizes = {p: size(p.masks.sum((1, 2))) for p in self.guesses}
        self.sizes |= {g: size(g.stated_areas()) for g in self.annotations}

    def counting(self, low, high):
        return [g for g in self.annotations if not g.crowd and low <= self.sizes[g] <= high]

    def match(self, threshold, low, high):
        """Each prediction's verdict, and the true tracks that were taken."""
        counting, verdicts, taken = self.counting(low, high), [], set()
        for p in self.guesses:
            free = [g for g in self.annotations if (g.crowd or g not in taken) and self.ious[p, g] >= threshold]
            best = max(reversed(free), key=lambda g: (g in counting, self.ious[p, g]), default=None)
            taken.add(best)
            if best is None or (best in counting and best.id == 0):
                verdicts.append("false" if low <= self.sizes[p] <= high else "dropped")
            else:
                verdicts.append("hit" if best in counting else "dropped")
        return verdicts, taken


def average_precision(hits, count):
    """`hits` says of each ranked prediction whether it is one."""
    places = [(found / count, found / place) for place, found in enumerate(np.cumsum(hits).tolist(), 1)]
    return sum(max((p for recall, p in places if recall >= j * 0.01), default=0) for j in range(101)) / 101


def category_scores(groups, low, high):
    """The groups are in the order of their videos' ids."""
    count = sum(len(group.counting(low, high)) for group in groups)
    if not count:
        return dict.fromkeys(SCORES)
    precisions, recalls = [], {1: [], 10: [], 100: []}
    for threshold in THRESHOLDS:
        verdicts = [group.match(threshold, low, high)[0] for group in groups]
        judged = [
            pair for group, own in zip(groups, verdicts, strict=True) for pair in zip(group.guesses, own, strict=True)
        ]
        ranked = [verdict for _, verdict in sorted(judged, key=lambda pair: -pair[0].score) if verdict != "dropped"]
        precisions.append(average_precision([verdict == "hit" for verdict in ranked], count))
        for first, values in recalls.items():
            values.append(sum(own[:first].count("hit") for own in verdicts) / count)
    found = {"AP": oracle.mean(precisions), "AP50": precisions[0], "AP75": precisions[5]}
    return found | {f"AR{first}": oracle.mean(values) for first, values in recalls.items()}


def scores(case):
    groups = {name: [Group(case, video, at) for video in sorted(case.videos)] for at, name in case.categories.items()}
    subsets = {}
    for subset, limits in SIZES.items():
        rows = [category_scores(own, *limits) for own in groups.values()]
        subsets[subset] = {name: oracle.mean(row[name] for row in rows) for name in SCORES}
    return subsets | {f"category/{name}": category_scores(own, *SIZES["all"]) for name, own in groups.items()}


def track_scores(case):
    rows = {}
    for video, category in {(one.video, one.category) for one in case.annotations}:
        group = Group(case, video, category)
        taken = [group.match(threshold, *SIZES["all"])[1] for threshold in THRESHOLDS]
        for g in group.counting(*SIZES["all"]):
            best = max((group.ious[p, g] for p in group.guesses), default=0)
            rows[f"{case.videos[video]}/{g.id}"] = {"IoU": float(best), "recall": sum(g in one for one in taken) / 10}
    return rows
