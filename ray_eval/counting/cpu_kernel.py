"""The counting kernel. Each object becomes two bit planes over its own bounding box: its region and its boundary.

A plane is stored by columns of 64-pixel words, so that its loops run down memory and are vectorised. Boundaries are
matched a vector of words at a time, and only where there is one: they fill little of their boxes.
"""

import math
from typing import Any

import numpy as np

from ray_eval.compiling.native import helper, kernel, leading_zeros, matching, popcount, trailing_zeros
from ray_eval.compiling.vectors import VECTOR_WORDS, bits_in, blank_vector, load_vector, union_of
from ray_eval.counting import columns as col
from ray_eval.counting.dilations import NO_SHIFT

REGIONS, DAVIS, MOSE = range(3)
# A shape: its box in pixels; the rows and word columns of its planes; where they lie; its two counts.
# ORIGIN is where the frame's first word would lie in the region's plane.
LEFT, TOP, RIGHT, BOTTOM, ROW, ROWS, WORD, WORDS, PITCH, REGION, ORIGIN, OUTLINE, AREA, BOUNDARY = range(14)
SHAPE_FIELDS = BOUNDARY + 1
_ONE, _ALL, _TOP_BIT = np.uint64(1), np.uint64(2**64 - 1), np.uint64(63)
_PRED = 1 << 16  # where predicted ids start in `slots`

Side = tuple[np.ndarray, np.ndarray, np.ndarray]  # runs, where each frame's start, and the pixels of a dense batch
Tables = tuple[np.ndarray, np.ndarray, np.ndarray]  # the fields of Dilations


@kernel
def count_frames(
    truth: Side,
    pred: Side,
    first: int,
    pairs: np.ndarray,
    mode: int,
    height: int,
    width: int,
    c: float,
    dilations: Tables,
    slots: np.ndarray,
    shapes: np.ndarray,
    planes: np.ndarray,
    out: np.ndarray,
) -> tuple[int, int]:
    """Count the frames from `first` on. Return the frame that it stopped at, and the words of `planes` that needs.

    `slots` maps ids to rows of `shapes`. It is all zeros before and after; shape 0 collects the ids of no pair.
    """
    used = 1
    for pair in pairs:
        for key in (pair[0], _PRED + pair[1]):
            if not slots[key]:
                slots[key], used = used, used + 1
    frame, needed = first, 0
    while frame < len(out):
        sides = truth[0][truth[1][frame] : truth[1][frame + 1]], pred[0][pred[1][frame] : pred[1][frame + 1]]
        images = truth[2][frame * height * width :], pred[2][frame * height * width :]
        for shape in shapes[:used]:
            shape[:] = 0
            shape[LEFT], shape[TOP] = width, height
        for side in range(2):
            _find_boxes(sides[side], slots[side * _PRED :], shapes)
            for value in range(1, 256 if len(images[side]) else 0):
                if slots[side * _PRED + value]:
                    _find_box_in_image(images[side], height, width, value, shapes[slots[side * _PRED + value]])
        needed = _lay_out(shapes[1:used], 2 * math.ceil(c) + VECTOR_WORDS if mode != REGIONS else 1)
        if needed > len(planes):
            break
        planes[: needed // 2] = 0
        for side in range(2):
            _paint(sides[side], slots[side * _PRED :], shapes, planes)
            for value in range(1, 256 if len(images[side]) else 0):
                if slots[side * _PRED + value]:
                    _paint_from_image(images[side], width, value, shapes[slots[side * _PRED + value]], planes)
        for shape in shapes[1:used]:
            _measure(shape, planes, height, width, mode != REGIONS)
        for index in range(len(pairs)):
            true, predicted = shapes[slots[pairs[index, 0]]], shapes[slots[_PRED + pairs[index, 1]]]
            _count_pair(true, predicted, planes, mode, c, dilations, out[frame, index])
        frame += 1
    for pair in pairs:
        slots[pair[0]], slots[_PRED + pair[1]] = 0, 0
    return frame, needed


@helper
def _find_boxes(runs: np.ndarray, slots: np.ndarray, shapes: np.ndarray) -> None:
    for index in range(len(runs)):
        y, start, stop = runs[index, 0], runs[index, 1], runs[index, 2]
        shape = shapes[np.uint32(slots[runs[index, 3] & 0xFFFF])]
        # Seldom true, so it is well predicted even where objects alternate.
        if (start < shape[LEFT]) | (y < shape[TOP]) | (stop > shape[RIGHT]) | (y >= shape[BOTTOM]):
            shape[LEFT], shape[TOP] = min(shape[LEFT], start), min(shape[TOP], y)
            shape[RIGHT], shape[BOTTOM] = max(shape[RIGHT], stop), max(shape[BOTTOM], y + 1)


@helper
def _word_in_image(image: np.ndarray, width: int, value: int, word: int, row: int) -> np.uint64:
    """Return which of the 64 pixels in this word of this row have the value."""
    return matching(image, row * width + 64 * word, value) & _ALL >> np.uint64(max(64 * word + 64 - width, 0))


@helper
def _find_box_in_image(image: np.ndarray, height: int, width: int, value: int, shape: np.ndarray) -> None:
    left, top, right, bottom = width, height, 0, 0
    for row in range(height):
        for word in range((width + 63) >> 6):
            bits = _word_in_image(image, width, value, word, row)
            if bits:
                left, top = min(left, 64 * word + trailing_zeros(bits)), min(top, row)
                right, bottom = max(right, 64 * word + 64 - leading_zeros(bits)), row + 1
    shape[LEFT], shape[TOP], shape[RIGHT], shape[BOTTOM] = left, top, right, bottom


@helper
def _paint_from_image(image: np.ndarray, width: int, value: int, shape: np.ndarray, planes: np.ndarray) -> None:
    for row in range(shape[TOP], shape[BOTTOM]):
        for word in range(shape[WORD], shape[WORD] + shape[WORDS]):
            planes[shape[REGION] + _offset(shape, word, row)] = _word_in_image(image, width, value, word, row)


@helper
def _lay_out(shapes: np.ndarray, gap: int) -> int:
    """Give each shape its place in `planes`, regions first and then outlines. Return the words that they take.

    Between columns lie `gap` blank rows, as many as a dilation may look beyond either end.
    """
    size = 0
    for shape in shapes:
        if shape[RIGHT] == 0:
            shape[LEFT], shape[TOP] = 0, 0
            continue
        # A boundary starts one pixel above and left of its region, and looks at a blank row and column beyond it.
        shape[ROW], shape[WORD] = max(shape[TOP] - 1, 0), max(shape[LEFT] - 1, 0) >> 6
        shape[ROWS], shape[WORDS] = shape[BOTTOM] - shape[ROW], ((shape[RIGHT] - 1) >> 6) + 1 - shape[WORD]
        shape[PITCH] = shape[ROWS] + gap
        shape[REGION], shape[ORIGIN] = size, size + _offset(shape, 0, 0)
        size += shape[PITCH] * (shape[WORDS] + 1)
    for shape in shapes:
        shape[OUTLINE] = shape[REGION] + size
    return 2 * size


@helper
def _offset(shape: np.ndarray, word: int, row: int) -> int:
    """Return where the frame's given word column and row lie within either of the shape's planes."""
    return (word - shape[WORD]) * shape[PITCH] + row - shape[ROW]


@helper
def _paint(runs: np.ndarray, slots: np.ndarray, shapes: np.ndarray, planes: np.ndarray) -> None:
    index = 0
    while index < len(runs):
        run = runs[np.uint64(index)]
        y, start, last, value = run[0], np.int64(run[1]), np.int64(run[2]) - 1, run[3]
        slot, index = np.uint32(slots[value & 0xFFFF]), index + 1
        if not slot:
            continue
        pitch = shapes[slot, PITCH]
        at, bits = shapes[slot, ORIGIN] + (start >> 6) * pitch + y, _ALL << np.uint64(start & 63)
        while (start ^ last) >> 6:
            planes[np.uint64(at)] |= bits
            at, bits, start = at + pitch, _ALL, start + 64
        bits &= _ALL >> np.uint64(63 - (last & 63))
        # Speckle has many runs in one word. Gathering them here saves most of the work above.
        while index < len(runs):
            run = runs[np.uint64(index)]
            if (run[0] ^ y) | (run[3] ^ value) | ((run[1] ^ last) | (run[2] ^ last)) >> 6:
                break
            bits |= (_ONE << np.uint64(run[2] & 63)) - (_ONE << np.uint64(run[1] & 63))
            index += 1
        planes[np.uint64(at)] |= bits


@helper
def _measure(shape: np.ndarray, planes: np.ndarray, height: int, width: int, outlined: bool) -> None:
    """Count the shape's area, and if it is `outlined` draw and count its boundary."""
    rows, pitch = shape[ROWS], shape[PITCH]
    region = planes[shape[REGION] : shape[REGION] + shape[WORDS] * pitch]
    shape[AREA] = _common_bits(region, region, len(region))
    if not outlined:
        return
    for word in range(shape[WORDS]):
        here, out = planes[shape[REGION] + word * pitch :], planes[shape[OUTLINE] + word * pitch :]
        below, beside, diagonal = here[1:], here[pitch:], here[pitch + 1 :]
        # Neighbours outside the frame do not count.
        inner = width - 1 - 64 * (shape[WORD] + word)
        has_right = _ALL if inner >= 64 else (_ONE << np.uint64(inner)) - _ONE
        for y in range(rows):
            right = here[y] >> _ONE | beside[y] << _TOP_BIT
            lower_right = below[y] >> _ONE | diagonal[y] << _TOP_BIT
            out[y] = ((here[y] ^ right) | (here[y] ^ lower_right)) & has_right | (here[y] ^ below[y])
        if shape[BOTTOM] == height:
            out[rows - 1] = (here[rows - 1] ^ (here[rows - 1] >> _ONE | beside[rows - 1] << _TOP_BIT)) & has_right
        out[rows:pitch] = 0
    outline = planes[shape[OUTLINE] :]
    outline[len(region) + rows : len(region) + pitch] = 0  # the gap before the next shape's first column
    shape[BOUNDARY] = _common_bits(outline, outline, len(region))


@helper
def _common_bits(first: np.ndarray, second: np.ndarray, length: int) -> int:
    total = 0
    for i in range(length):
        total += popcount(first[i] & second[i])
    return total


@helper
def _count_pair(
    true: np.ndarray,
    predicted: np.ndarray,
    planes: np.ndarray,
    mode: int,
    c: float,
    dilations: Tables,
    out: np.ndarray,
) -> None:
    out[col.TRUTH_AREA], out[col.TRUTH_BOUNDARY] = true[AREA], true[BOUNDARY]
    out[col.PRED_AREA], out[col.PRED_BOUNDARY] = predicted[AREA], predicted[BOUNDARY]
    for edge in range(4):
        out[col.TRUTH_BOX + edge], out[col.PRED_BOX + edge] = true[edge], predicted[edge]
    top, bottom = max(true[TOP], predicted[TOP]), min(true[BOTTOM], predicted[BOTTOM])
    for word in range(max(true[WORD], predicted[WORD]), (min(true[RIGHT], predicted[RIGHT]) + 63) >> 6):
        if top < bottom:
            first, second = true[REGION] + _offset(true, word, top), predicted[REGION] + _offset(predicted, word, top)
            out[col.INTERSECTION] += _common_bits(planes[first:], planes[second:], bottom - top)
    if not (true[BOUNDARY] and predicted[BOUNDARY]):
        return
    small = math.ceil(0.1 * math.sqrt(true[AREA]))
    is_small = mode == MOSE and small < c
    disk = math.ceil(c) if mode == DAVIS or is_small else 0
    for side in range(2):
        target, source = (true, predicted) if side == 0 else (predicted, true)
        matched = _matched(target, source, planes, dilations, disk)
        out[col.TRUTH_MATCHED + side] = matched
        if is_small and matched:
            matched = _matched(target, source, planes, dilations, small)
        out[col.TRUTH_MATCHED_DOT + side] = matched if mode == MOSE else 0


@helper
def _matched(target: np.ndarray, source: np.ndarray, planes: np.ndarray, dilations: Tables, disk: int) -> int:
    """Return how many of the target's boundary pixels lie on the source's boundary, dilated by the disk."""
    disks, passes, steps = dilations
    radius, total = len(disks) - 1, 0
    top, bottom = max(target[ROW], source[ROW] - radius), min(target[BOTTOM], source[BOTTOM] + radius)
    for word in range(target[WORD], target[WORD] + target[WORDS]):
        for row in range(top, bottom, VECTOR_WORDS):
            boundary = unmatched = load_vector(planes, target[OUTLINE] + _offset(target, word, row))
            if not union_of(boundary):
                continue
            for at in range(disks[disk, 0], disks[disk, 1]):
                column, reach = word + passes[at, 0], np.uint64(passes[at, 1])
                if union_of(unmatched) & reach and 0 <= column - source[WORD] < source[WORDS]:
                    start = source[OUTLINE] + _offset(source, column, row)
                    near = _dilated(planes, start, steps, passes[at, 2], passes[at, 3])
                    unmatched = unmatched ^ (unmatched & near)
            total += bits_in(boundary ^ unmatched)
    return total


@helper
def _dilated(planes: np.ndarray, start: int, steps: np.ndarray, first: int, stop: int) -> Any:
    """Return the vector that one pass of a dilation makes of the rows round planes[start]."""
    rows = near = blank_vector()
    for at in range(first, stop):
        step = steps[np.uint64(at)]
        rows |= load_vector(planes, start + step[0]) | load_vector(planes, start + step[1])
        if step[2] != NO_SHIFT:
            near |= rows << step[2]
        if step[3] != NO_SHIFT:
            near |= rows >> step[3]
    return near
