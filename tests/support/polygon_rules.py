"""The two polygon rules of the benchmarks on images, each stated as plainly as can be."""

import math
from collections import defaultdict
from fractions import Fraction

import numpy as np


def coco(polygon, height, width):
    """One flat list of x and y, by walking every step of every edge."""
    fine, mask = [int(5 * value + 0.5) for value in polygon], np.zeros((height, width), bool)
    points = list(zip(fine[::2], fine[1::2], strict=False))
    for a, b in zip(points, points[1:] + points[:1], strict=True):
        along = 0 if abs(b[0] - a[0]) >= abs(b[1] - a[1]) else 1
        start, end = sorted([a, b], key=lambda point: point[along])
        if steps := end[along] - start[along]:
            t, slope = np.arange(steps + 1), (end[1 - along] - start[1 - along]) / steps
            walk = start[along] + t, np.trunc(start[1 - along] + slope * t + 0.5).astype(int)
            xs, ys = walk[along], walk[1 - along]
            lefts, tops = np.minimum(xs[:-1], xs[1:]), np.minimum(ys[:-1], ys[1:])
            for at in np.flatnonzero((xs[:-1] != xs[1:]) & (lefts % 5 == 2) & (lefts > 0) & (lefts < 5 * width)):
                mask[max(math.ceil((tops[at] + 0.5) / 5 - 0.5), 0) :, lefts[at] // 5] ^= True
    return mask


def opencv(points, height, width):
    """One list of [x, y]: its edges' lines, and its inside."""
    points, mask, crossings = [(int(x), int(y)) for x, y in points], np.zeros((height, width), bool), defaultdict(list)
    for a, b in zip(points, points[1:] + points[:1], strict=True):
        has_line, ends = _clipped(a, b, (width - 1, height - 1))
        for x, y in _line(*ends) if has_line else ():
            mask[y, x] = True
        if a[1] == b[1]:
            continue
        is_inside = all(0 <= x < width and 0 <= y < height for x, y in (a, b))
        guides = [
            (x * 65536 + (32768 if is_inside else 0), y) for x, y in (ends if ends[0][1] != ends[1][1] else (a, b))
        ]
        slope = int(Fraction(guides[1][0] - guides[0][0], guides[1][1] - guides[0][1]))
        x, y = guides[0 if a[1] < b[1] else 1]
        for row in range(max(min(a[1], b[1]), 0), min(max(a[1], b[1]), height)):
            crossings[row].append(x + (row - y) * slope)
    for row, xs in crossings.items():
        for first, second in zip(sorted(xs)[::2], sorted(xs)[1::2], strict=True):
            mask[row, max(first // 65536, 0) : max(second // 65536 + 1, 0)] = True
    return mask


def _clipped(a, b, last):
    ends = [list(a), list(b)]
    for axis in (1, 0):
        if any(all(end[k] < 0 for end in ends) or all(end[k] > last[k] for end in ends) for k in (0, 1)):
            return False, ends
        for end, other in (ends, ends[::-1]):
            if change := min(max(end[axis], 0), last[axis]) - end[axis]:
                end[1 - axis] += int(Fraction(change * (other[1 - axis] - end[1 - axis]), other[axis] - end[axis]))
                end[axis] += change
    return True, ends


def _line(a, b):
    start, end = sorted([a, b], key=lambda point: point[0])
    changes = end[0] - start[0], end[1] - start[1]
    longer = max(map(abs, changes)) or 1
    return [
        [
            at + np.sign(change) * math.ceil(abs(change) * t / longer - 0.5)
            for at, change in zip(start, changes, strict=True)
        ]
        for t in range(longer + 1)
    ]


def painted(shapes, height, width):
    """The colour of each pixel, from pairs of a colour and its points."""
    masks, image = (
        [(colour, opencv(points, height, width)) for colour, points in shapes],
        np.zeros((height, width), int),
    )
    for at in sorted(range(len(masks)), key=lambda at: (-masks[at][1].sum(), -at)):
        image[masks[at][1]] = masks[at][0]
    return image
