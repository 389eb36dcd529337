"""SA-Co/VEval: its two files, and its protocol in plain Python and NumPy."""

import math
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from scipy.optimize import linear_sum_assignment
from support import cases, datasets, oracle, ytvis
from support.ytvis import THRESHOLDS, Annotation, Guess

LEVELS = [Fraction(k, 20) for k in range(1, 20)]
FILE = "saco_veval_sav_val.json"


@dataclass
class Case(ytvis.Case):
    """A true mask is null where it is empty. Predictions are written as SAM 3 writes them."""

    asked: list = field(default_factory=list)  # each a video and a category, beside those of the annotations

    @property
    def pairs(self):
        return sorted({*self.asked, *((one.video, one.category) for one in self.annotations)})

    def truth_json(self, as_list=False):
        index = super().truth_json(as_list)
        for video in index["videos"]:
            video["video_name"] = self.videos[video["id"]]
        pairs = [{"id": at, "video_id": video, "category_id": kind} for at, (video, kind) in enumerate(self.pairs)]
        return index | {"video_np_pairs": pairs}

    def results_json(self, as_list=False):
        results = super().results_json(as_list)
        for entry, guess in zip(results, self.guesses, strict=True):
            entry["segmentations"] = [datasets.rle(mask, as_list) for mask in guess.masks]
            entry["areas"] = guess.masks.sum((1, 2)).tolist()
            entry["bboxes"] = [ytvis.bbox(mask) if mask.any() else [0] * 4 for mask in guess.masks]
        return results

    def write(self, truth, pred):
        datasets.write(truth / FILE, self.truth_json())
        datasets.write(pred / "results.json", self.results_json())


def draw(names=("bear", "kite"), seed=0):
    """There are crowds, copies, swaps, absent phrases and missed ones. Scores often tie, or are 0.5."""
    rng = np.random.default_rng(seed)
    videos = {12 - 3 * at if at < 4 else 20 + at: name for at, name in enumerate(names)}
    case = Case([], [], videos, {1: "a cat", 7: "the dog", 4: "a hat", 30: "a red ball", 200: "mist", 5: "snow"})
    for at, video in enumerate(videos):
        ids = cases.wandering(rng, 6 - at % 2, 3)
        for n, (labels, category) in enumerate([([1], 1), ([2], 7), ([3], 1), ([1, 2], 1), ([2, 3], 7), ([2], 4)]):
            masks = np.isin(ids, labels)
            case.annotations.append(Annotation(10 * at + n + 1, masks, video, category, n == 4))
            swapped = np.concatenate([masks[:3], ids[3:] == 1])
            guesses = [np.roll(masks, 1, 2), cases.flawed(rng, masks), swapped, np.roll(masks, 1, 2)]
            for guess in guesses[: rng.integers(n == 0, 5 if category != 4 or at % 2 else 1)]:
                score = float(rng.choice([0.25, 0.5, 0.75, 0.75, 1])) if n else 0.75
                case.guesses.append(Guess(score, guess, video, category))
        case.asked += [(video, 30), (video, 200), (video, 5)]
        case.guesses.append(Guess(float(rng.choice([0.25, 0.5, 0.75])), ids == 3, video, 30))
    case.guesses = [case.guesses[at] for at in rng.permutation(len(case.guesses))]
    return case


def build(benchmark, truth, pred, names, seed):
    """Writes both files. Returns {"<video>/<category id>": (true masks, predicted masks)}, each side as its union."""
    case = draw(names, seed)
    case.write(truth, pred)
    nothing = {one.video: np.zeros_like(one.masks) for one in case.annotations}
    return {
        f"{case.videos[video]}/{category}": (
            np.any([nothing[video], *(g.masks for g in group.annotations)], 0),
            np.any([nothing[video], *(p.masks for p in group.in_file_order if p.score >= 0.5)], 0),
        )
        for (video, category), group in groups(case).items()
    }


def groups(case):
    keys = {*case.pairs, *((one.video, one.category) for one in case.guesses)}
    return {key: Group(case, *key) for key in sorted(keys) if key[0] in case.videos}


def track_iou(first, second):
    return ytvis.track_iou(first, second) if (first | second).any() else Fraction(1)


def share(numerator, denominator, otherwise=0):
    return numerator / denominator if denominator else otherwise


class Group(ytvis.Group):
    def __init__(self, case, video, category):
        super().__init__(case, video, category)
        self.in_file_order = [one for one in case.guesses if (one.video, one.category) == (video, category)]
        self.ious = {(p, g): track_iou(p.masks, g.masks) for p in self.in_file_order for g in self.annotations}
        self.f1_counts, self.hota_sums = self._f1_counts(), self._hota_sums()

    def _f1_counts(self):
        """TP, FP and FN at each threshold."""
        truths = [g for g in self.annotations if not g.crowd]
        kept = [p for p in self.in_file_order if p.score >= 0.5]
        table = np.array([[float(self.ious[p, g]) for g in truths] for p in kept]).reshape(len(kept), len(truths))
        assigned = [self.ious[kept[p], truths[g]] for p, g in zip(*linear_sum_assignment(-table), strict=True)]
        hits = [sum(iou >= threshold for iou in assigned) for threshold in THRESHOLDS]
        return np.array([(tp, len(kept) - tp, len(truths) - tp) for tp in hits])

    def _hota_sums(self):
        """A Counter for each level; None without any track."""
        truths, kept = self.annotations, [p for p in self.in_file_order if p.score > 0.5]
        if not truths and not kept:
            return None
        length = {one: int(one.masks.any((1, 2)).sum()) for one in (*truths, *kept)}
        frames, earned = [], Counter()
        for t in range(len((truths or kept)[0].masks)):
            rows, columns = ([one for one in side if one.masks[t].any()] for side in (truths, kept))
            iou = {(g, p): ytvis.track_iou(g.masks[t], p.masks[t]) for g in rows for p in columns}
            frames.append((rows, columns, iou))
            for (g, p), own in iou.items():
                earned[g, p] += share(own, sum(iou[g, x] for x in columns) + sum(iou[x, p] for x in rows) - own)
        assigned = []
        for rows, columns, iou in (frame for frame in frames if frame[2]):
            fit = [[earned[g, p] / (length[g] + length[p] - earned[g, p]) * iou[g, p] for p in columns] for g in rows]
            for row, column in zip(*linear_sum_assignment(-np.array(fit, float)), strict=True):
                assigned.append((rows[row], columns[column], iou[rows[row], columns[column]]))
        by_level = []
        for level in LEVELS:
            sums = Counter(true=sum(map(length.get, truths)), predicted=sum(map(length.get, kept)))
            for (g, p), m in Counter((g, p) for g, p, iou in assigned if iou >= level).items():
                sums.update(TP=m, A=m * m / (length[g] + length[p] - m), Re=m * m / length[g], Pr=m * m / length[p])
            sums["Loc"] = float(sum(iou for *_, iou in assigned if iou >= level))
            by_level.append(sums)
        return by_level


def hota_scores(some):
    rows = []
    for level in range(len(LEVELS)):
        sums = sum((group.hota_sums[level] for group in some if group.hota_sums), Counter())
        tp, fn, fp = sums["TP"], sums["true"] - sums["TP"], sums["predicted"] - sums["TP"]
        row = {"pDetA": share(tp, tp + fn + fp), "pDetRe": share(tp, tp + fn), "pDetPr": share(tp, tp + fp)}
        row |= {f"pAss{name}": share(sums[name], tp) for name in ("A", "Re", "Pr")}
        rows.append(row | {"pLocA": share(sums["Loc"], tp, 1), "pHOTA": math.sqrt(row["pDetA"] * row["pAssA"])})
    return {name: oracle.mean(row[name] for row in rows) for name in rows[0]}


def f1(tp, fp, fn):
    p, r = tp / (tp + fp + 1e-4), tp / (tp + fn + 1e-4)
    return 2 * p * r / (p + r + 1e-4)


def mcc(a, b, c, d):
    return (a * d - b * c) / (math.sqrt((a + b) * (a + c) * (d + b) * (d + c)) + 1e-6)


def cgf1_scores(some):
    tables = [group.f1_counts for group in some]
    kinds = Counter((bool(tp + fn), bool(tp + fp)) for (tp, fp, fn), *_ in tables)
    correlation = mcc(kinds[True, True], kinds[False, True], kinds[True, False], kinds[False, False])
    pooled = sum((table for table in tables if table[0, 0] + table[0, 2]), np.zeros((10, 3)))
    values = [f1(*row) for row in pooled]
    positive = {"": oracle.mean(values), "_50": values[0], "_75": values[5]}
    found = {f"cgF1{suffix}": value * correlation for suffix, value in positive.items()}
    return found | {f"pmF1{suffix}": value for suffix, value in positive.items()} | {"IL_MCC": correlation}


def scores(case):
    by_key, any_size = groups(case), ytvis.SIZES["all"]
    some = list(by_key.values())
    by_category = [[group for key, group in by_key.items() if key[1] == category] for category in case.categories]
    joint = ytvis.category_scores(some, *any_size)
    return {
        **cgf1_scores(some),
        **hota_scores(some),
        "AP": oracle.mean(ytvis.category_scores(own, *any_size)["AP"] for own in by_category),
        **{f"phrase_{name}": joint[name] for name in ("AP", "AP50", "AP75")},
    }


def track_scores(case):
    rows = {}
    for (video, category), group in groups(case).items():
        row = dict(zip(("TP", "FP", "FN"), group.f1_counts.mean(0), strict=True))
        row["F1"] = oracle.mean(share(2 * tp, 2 * tp + fp + fn, 1) for tp, fp, fn in group.f1_counts)
        alone = hota_scores([group]) if group.hota_sums else {}
        rows[f"{case.videos[video]}/{category}"] = row | {name: alone.get(name) for name in ("pHOTA", "pDetA", "pAssA")}
    return rows
