"""The CUDA kernels. Each object in each frame is a shape, with two bit planes over its box: region and outline.

A plane is stored by rows of 32-pixel words, so that neighbouring threads read neighbouring words. The grid's y axis
strides over masks, shapes or pairs, and its x axis over the runs or words of one of them: any grid gives the same
counts. Words are widened to int64 and never overflow, so the simulator computes just what a device does.
"""

import math

import numpy as np
from numba import cuda

from ray_eval.masks.runs import START, STOP, VALUE, Y

# A shape: its box in pixels; the rows and word columns of its planes; where they lie; its two counts.
LEFT, TOP, RIGHT, BOTTOM, ROW, ROWS, WORD, WORDS, PLACE, AREA, BOUNDARY, SHAPE_FIELDS = range(12)
# What is counted per pair. The predicted side's column follows the true side's.
INTERSECTION, MATCHED, MATCHED_DOT, PAIR_FIELDS = 0, 1, 3, 5
Word = np.int64  # a plane's 32 bits, with room to shift them
_ALL = Word(0xFFFFFFFF)


@cuda.jit
def find_boxes(runs: np.ndarray, starts: np.ndarray, slots: np.ndarray, shapes: np.ndarray) -> None:
    """Grow each shape's box round its runs.

    `starts` cuts `runs` into the true masks and then the predicted ones. `slots[side, id]` is a shape's index within
    its frame, or -1 for an id of no pair; the last column stands for all higher ids.
    """
    (lane, first), (lanes, stride), frames = cuda.grid(2), cuda.gridsize(2), len(shapes)
    for mask in range(first, 2 * frames, stride):
        for run in range(starts[mask] + lane, starts[mask + 1], lanes):
            slot = slots[mask // frames, min(np.int64(runs[run, VALUE]), slots.shape[1] - 1)]
            if slot < 0:
                continue
            shape = shapes[mask % frames, slot]
            y, start, stop = np.int32(runs[run, Y]), np.int32(runs[run, START]), np.int32(runs[run, STOP])
            # Boxes only grow, so a stale read costs a needless atomic at worst.
            if start < shape[LEFT]:
                cuda.atomic.min(shape, LEFT, start)
            if y < shape[TOP]:
                cuda.atomic.min(shape, TOP, y)
            if stop > shape[RIGHT]:
                cuda.atomic.max(shape, RIGHT, stop)
            if y >= shape[BOTTOM]:
                cuda.atomic.max(shape, BOTTOM, np.int32(y + 1))


@cuda.jit
def clear(words: np.ndarray) -> None:
    (lane, first), (lanes, stride) = cuda.grid(2), cuda.gridsize(2)
    for at in range(first * lanes + lane, len(words), stride * lanes):
        words[at] = 0


@cuda.jit
def paint(runs: np.ndarray, starts: np.ndarray, slots: np.ndarray, shapes: np.ndarray, regions: np.ndarray) -> None:
    """Set the runs' bits in their regions. It is done atomically, as runs share words and may overlap."""
    (lane, first), (lanes, stride), frames = cuda.grid(2), cuda.gridsize(2), len(shapes)
    for mask in range(first, 2 * frames, stride):
        for run in range(starts[mask] + lane, starts[mask + 1], lanes):
            slot = slots[mask // frames, min(np.int64(runs[run, VALUE]), slots.shape[1] - 1)]
            if slot < 0:
                continue
            start, last = np.int64(runs[run, START]), np.int64(runs[run, STOP]) - 1
            row = _row(shapes[mask % frames, slot], np.int64(runs[run, Y]))
            bits = _ALL << (start & 31) & _ALL
            for word in range(start >> 5, last >> 5):
                cuda.atomic.or_(regions, row + word, np.uint32(bits))
                bits = _ALL
            cuda.atomic.or_(regions, row + (last >> 5), np.uint32(bits & _ALL >> (31 - (last & 31))))


@cuda.jit
def measure(
    shapes: np.ndarray, regions: np.ndarray, outlines: np.ndarray, height: int, width: int, outlined: bool
) -> None:
    """Count each shape's area, and if it is `outlined` draw and count its boundary."""
    (lane, first), (lanes, stride), per_frame = cuda.grid(2), cuda.gridsize(2), shapes.shape[1]
    for index in range(first, len(shapes) * per_frame, stride):
        shape = shapes[index // per_frame, index % per_frame]
        place, words, top, left = np.int64(shape[PLACE]), np.int64(shape[WORDS]), shape[ROW], shape[WORD]
        area = boundary = 0
        for cell in range(lane, shape[ROWS] * words, lanes):
            y, word = cell // words, cell % words
            at = place + cell + y
            here = Word(regions[at])
            area += cuda.popc(here)
            if not outlined:
                continue
            # Neighbours outside the frame do not count: the last row is its own lower neighbour.
            lower = at + words + 1 if top + y + 1 < height else at
            below, has_right = Word(regions[lower]), (Word(1) << min(width - 1 - 32 * (left + word), 32)) - 1
            right = here >> 1 | (Word(regions[at + 1]) & 1) << 31
            lower_right = below >> 1 | (Word(regions[lower + 1]) & 1) << 31
            edges = ((here ^ right) | (here ^ lower_right)) & has_right | (here ^ below)
            outlines[at] = edges
            boundary += cuda.popc(edges)
        _add(shape, AREA, area)
        _add(shape, BOUNDARY, boundary)


@cuda.jit
def intersect(shapes: np.ndarray, pairs: np.ndarray, regions: np.ndarray, counts: np.ndarray) -> None:
    """Count the pixels that each pair has in common. `pairs` holds the indices of a true and a predicted shape."""
    (lane, first), (lanes, stride) = cuda.grid(2), cuda.gridsize(2)
    for index in range(first, len(shapes) * len(pairs), stride):
        frame, pair = index // len(pairs), index % len(pairs)
        true, predicted = shapes[frame, pairs[pair, 0]], shapes[frame, pairs[pair, 1]]
        top, rows, left, words = _overlap(true, predicted, 0)
        common = 0
        for cell in range(lane, rows * words, lanes):
            y, word = top + cell // words, left + cell % words
            common += cuda.popc(Word(regions[_row(true, y) + word] & regions[_row(predicted, y) + word]))
        _add(counts[frame, pair], INTERSECTION, common)


@cuda.jit
def match(
    shapes: np.ndarray,
    pairs: np.ndarray,
    outlines: np.ndarray,
    disk_rows: np.ndarray,
    disks: np.ndarray,
    c: float,
    mose: bool,
    counts: np.ndarray,
) -> None:
    """Count each side's boundary pixels that have one of the other side within the disk.

    Disk r is disk_rows[disks[r]:disks[r + 1]]. Disk 0 is the lopsided one, and the last has the radius ceil(c).
    """
    (lane, first), (lanes, stride), widest = cuda.grid(2), cuda.gridsize(2), len(disks) - 2
    for index in range(first, len(shapes) * len(pairs) * 2, stride):
        frame, pair, side = index // 2 // len(pairs), index // 2 % len(pairs), index % 2
        target, source = shapes[frame, pairs[pair, side]], shapes[frame, pairs[pair, 1 - side]]
        if target[BOUNDARY] == 0 or source[BOUNDARY] == 0:
            continue
        small = np.int64(math.ceil(0.1 * math.sqrt(np.float64(shapes[frame, pairs[pair, 0], AREA]))))
        is_small = mose and small < c
        disk = 0 if mose and not is_small else widest
        top, rows, left, words = _overlap(target, source, widest + 1)
        matched = matched_dot = 0
        for cell in range(lane, rows * words, lanes):
            y, word = top + cell // words, left + cell % words
            bits = Word(outlines[_row(target, y) + word])
            if bits:
                bits = _near(bits, y, word, source, outlines, disk_rows[disks[disk] : disks[disk + 1]])
                matched += cuda.popc(bits)
                if is_small and bits:
                    bits = _near(bits, y, word, source, outlines, disk_rows[disks[small] : disks[small + 1]])
                matched_dot += cuda.popc(bits)
        _add(counts[frame, pair], MATCHED + side, matched)
        _add(counts[frame, pair], MATCHED_DOT + side, matched_dot if mose else 0)


@cuda.jit(device=True)
def _add(counts: np.ndarray, field: int, amount: int) -> None:
    if amount:
        cuda.atomic.add(counts, field, np.int32(amount))


@cuda.jit(device=True)
def _row(shape: np.ndarray, y: int) -> int:
    """Return where the frame's row y would start within either plane. Each row ends with a blank word."""
    return shape[PLACE] + (y - shape[ROW]) * (shape[WORDS] + 1) - shape[WORD]


@cuda.jit(device=True)
def _overlap(target: np.ndarray, source: np.ndarray, margin: int) -> tuple[int, int, int, int]:
    """Return the first row, rows, first word and words of the target's planes within `margin` of the source's."""
    top, bottom = max(target[ROW], source[ROW] - margin), min(target[BOTTOM], source[BOTTOM] + margin)
    left = max(target[WORD], (32 * source[WORD] - margin) >> 5)
    right = min(target[WORD] + target[WORDS], (source[RIGHT] + margin + 31) >> 5)
    return top, max(bottom - top, 0), left, max(right - left, 0)


@cuda.jit(device=True)
def _near(bits: Word, y: int, word: int, source: np.ndarray, outlines: np.ndarray, disk: np.ndarray) -> Word:
    """Return those of a word's bits that have a boundary pixel of the source within the disk."""
    unmatched = bits
    for index in range(len(disk)):
        other_y, low, high = y + disk[index, 0], np.int64(disk[index, 1]), np.int64(disk[index, 2])
        if other_y < source[ROW] or other_y >= source[BOTTOM]:
            continue
        row = _row(source, other_y)
        first = max(word + (low >> 5), source[WORD])
        stop = min(word + ((high + 31) >> 5) + 1, source[WORD] + source[WORDS])
        for other in range(first, stop):
            found = Word(outlines[row + other])
            if found:
                unmatched &= ~_cover(found, 32 * (other - word) - high, high - low + 1)
        if not unmatched:
            break
    return bits ^ unmatched


@cuda.jit(device=True)
def _cover(bits: Word, offset: int, length: int) -> Word:
    """Return a word in which each bit i has become `length` bits from i + offset on. -length - 31 < offset < 32."""
    if length >= 32:
        # No gap within a word is as long, so its two outer bits decide.
        start, stop = offset + cuda.ffs(np.uint32(bits)) - 1, offset + 31 - cuda.clz(np.uint32(bits)) + length
        return (Word(1) << min(max(stop, 0), 32)) - (Word(1) << min(max(start, 0), 32))
    filled = 1
    while filled < length:
        step = min(filled, length - filled)
        bits, filled = bits | bits << step, filled + step
    return (bits & _ALL >> offset) << offset if offset >= 0 else bits >> -offset & _ALL
