"""Every per-frame formula in plain NumPy, written for reading. The product must agree with it."""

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
