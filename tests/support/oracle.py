"""Every per-frame formula in plain NumPy, written for reading. The product must agree with it."""

import itertools
import math

import numpy as np


def boundary(mask):
    padded = np.pad(mask, ((0, 1), (0, 1)), mode="edge")
    return (mask != padded[:-1, 1:]) | (mask != padded[1:, :-1]) | (mask != padded[1:, 1:])


def tolerance(shape):
    return 0.008 * math.sqrt(shape[0] ** 2 + shape[1] ** 2)


def round_offsets(radius):
    span = range(-radius, radius + 1)
    return [(dy, dx) for dy in span for dx in span if dy * dy + dx * dx <= radius * radius]


def lopsided_offsets(c):
    n = math.ceil(2 * c + 1)
    return [(i - n // 2, j - n // 2) for i in range(n) for j in range(n) if (i - c) ** 2 + (j - c) ** 2 <= c**2]


def matched(own, other, offsets):
    """How many pixels of `own` have a pixel of `other` at one of the offsets."""
    margin = max((max(abs(dy), abs(dx)) for dy, dx in offsets), default=0)
    padded, (ys, xs) = np.pad(other, margin), np.nonzero(own)
    hit = np.zeros(len(ys), bool)
    for dy, dx in offsets:
        hit |= padded[ys + margin + dy, xs + margin + dx]
    return int(hit.sum())


def disks(truth, mose):
    """The offsets for F and for Fdot."""
    c = tolerance(truth.shape)
    if not mose:
        return round_offsets(math.ceil(c)), []
    small = math.ceil(0.1 * math.sqrt(truth.sum()))
    if truth.any() and small < c:
        return round_offsets(math.ceil(c)), round_offsets(small)
    return lopsided_offsets(c), lopsided_offsets(c)


def box(mask):
    ys, xs = np.nonzero(mask)
    return [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1] if len(ys) else [0, 0, 0, 0]


def counts(truth, pred, mose=False, boundaries=True):
    """In the order of ray_eval.counting.COLUMNS."""
    g, p = boundary(truth) & boundaries, boundary(pred) & boundaries
    matches = [matched(*sides, offsets) for offsets in disks(truth, mose) for sides in ((g, p), (p, g))]
    return [truth.sum(), pred.sum(), (truth & pred).sum(), g.sum(), p.sum(), *matches, *box(truth), *box(pred)]


def region_j(truth, pred, smoothing=0):
    union = (truth | pred).sum()
    return ((truth & pred).sum() + smoothing) / (union + smoothing) if union else 1.0


def boundary_f(truth, pred, offsets=None):
    g, p = boundary(truth), boundary(pred)
    if not g.any() or not p.any():
        return float(g.any() == p.any())
    offsets = disks(truth, mose=False)[0] if offsets is None else offsets
    precision, recall = matched(p, g, offsets) / p.sum(), matched(g, p, offsets) / g.sum()
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def decay(values):
    edges = [math.floor(k * (len(values) - 1) / 4 + 0.5) for k in range(5)]
    return np.mean(values[edges[0] : edges[1] + 1]) - np.mean(values[edges[3] : edges[4] + 1])


def box_iou(truth, pred):
    first, second = (np.zeros(truth.shape, bool) for _ in range(2))
    for filled, (left, top, right, bottom) in ((first, box(truth)), (second, box(pred))):
        filled[top:bottom, left:right] = True
    return region_j(first, second)


def mean(values):
    """Undefined values stay out, and the mean of none is undefined."""
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None


def means(rows):
    """Each key's mean over some dicts."""
    rows = list(rows)
    return {name: mean(row[name] for row in rows) for name in rows[0]}


def track_scores(truths, preds, mose=False):
    frames = list(zip(truths, preds, strict=True))
    j = np.array([region_j(g, p, smoothing=int(mose)) for g, p in frames])
    f = np.array([boundary_f(g, p, disks(g, mose)[0]) for g, p in frames])
    scores = {"J&F": (j.mean() + f.mean()) / 2, "J_jitter": mean(abs(np.diff(j)))}
    scores["box_IoU"] = mean(box_iou(g, p) for g, p in frames if g.any())
    for name, values in (("J", j), ("F", f)):
        scores |= {name: values.mean(), f"{name}_recall": (values > 0.5).mean(), f"{name}_decay": decay(values)}
    if mose:
        fdot = np.array([boundary_f(g, p, disks(g, mose)[1]) for g, p in frames])
        both = (j + fdot) / 2
        runs = itertools.groupby(range(len(frames)), lambda t: bool(truths[t].any()))
        later = [(shows, both[list(times)].mean()) for shows, times in runs][1:]
        scores |= {"Fdot": fdot.mean(), "J&Fdot": both.mean()}
        scores["J&Fdot_d"] = mean(value for shows, value in later if not shows)
        scores["J&Fdot_r"] = mean(value for shows, value in later if shows)
    return scores


def subset_scores(tracks, mose=False):
    """A track is its true masks and its predicted ones."""
    rows = [track_scores(*track, mose) for track in tracks]
    frames = [frame for track in tracks for frame in zip(*track, strict=True)]
    ious = np.array([region_j(g, p) for g, p in frames])
    return {
        **{name: mean(row[name] for row in rows) for name in rows[0]},
        "mean_IoU": ious.mean(),
        "cum_IoU": sum((g & p).sum() for g, p in frames) / sum((g | p).sum() for g, p in frames),
        **{f"Prec@{t}": (ious > t).mean() for t in (0.5, 0.6, 0.7, 0.8, 0.9)},
    }


def assigned(objects, proposals, mose=False):
    """Each object's proposal, by trying every assignment."""
    headline = "J&Fdot" if mose else "J&F"
    proposals = [*proposals, *[np.zeros_like(objects[0])] * (len(objects) - len(proposals))]
    table = [[track_scores(truths, preds, mose)[headline] for preds in proposals] for truths in objects]
    choices = itertools.permutations(range(len(proposals)), len(objects))
    best = max(choices, key=lambda choice: sum(row[at] for row, at in zip(table, choice, strict=True)))
    return [proposals[at] for at in best]


def ref_avs_scores(rows):
    def weighted_f(g, p):
        precision, recall = (g & p).sum() / max(p.sum(), 1), (g & p).sum() / g.sum()
        return 1.3 * precision * recall / (0.3 * precision + recall) if (g & p).any() else 0

    def official_f(group):
        shown = [(g, p) for g, p in group if g.any()]
        own, whole = mean(weighted_f(g, p) for g, p in shown), mean(weighted_f(g, g | True) for g, _ in shown)
        return max(own, whole) if shown else 0

    frames = [frame for row in rows for frame in zip(*row, strict=True)]
    groups = [frames[first : first + 40] for first in range(0, len(frames), 40)]
    return {
        "J": mean((g & p).sum() / max((g | p).sum(), 1) for g, p in frames),
        "F": mean(2 * (g & p).sum() / max(g.sum() + p.sum(), 1) for g, p in frames),
        "S": mean(math.sqrt(p.mean()) for _, p in frames),
        "J_official": mean(mean(region_j(g, p) if g.any() else (~p).mean() for g, p in group) for group in groups),
        "F_official": mean(map(official_f, groups)),
        "S_official": mean(math.sqrt(np.mean([p for _, p in group])) for group in groups),
    }


def phrase_scores(tasks):
    ious = np.array([(g & p).sum() / max((g | p).sum(), 1) for [g], [p] in tasks])
    return {
        "count": len(tasks),
        "mean_IoU": ious.mean(),
        "cum_IoU": sum((g & p).sum() for [g], [p] in tasks) / sum((g | p).sum() for [g], [p] in tasks),
        **{f"Pr@{t}": (ious >= t).mean() for t in (0.5, 0.6, 0.7, 0.8, 0.9)},
        **{f"acc@{t}": (ious > t).mean() for t in (0.5, 0.6, 0.7, 0.8, 0.9)},
    }
