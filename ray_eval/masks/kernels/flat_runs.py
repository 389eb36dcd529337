"""Reading, measuring and uniting masks in COCO's own order of pixels, down one column after another.

Mask i is edges[starts[i]:starts[i + 1]]: where its runs start and stop, in turn. Each is greater than the one before.
"""

import numpy as np

from ray_eval.compiling.native import helper, kernel
from ray_eval.masks.kernels.rle_json import CLOSE_LIST, COMMA, OPEN_LIST, after, after_null, read_mask


@kernel
def read_list(
    text: np.ndarray, height: int, width: int, numbers: np.ndarray, edges: np.ndarray, starts: np.ndarray
) -> bool:
    """Fill `edges` and `starts`. Return whether the text is a plain list of so many sound masks of this size, or nulls.

    `numbers` and `edges` have room for one number per byte of the text.
    """
    at, starts[0] = 0, 0
    for mask in range(len(starts) - 1):
        start = after(text, at, COMMA if mask else OPEN_LIST)
        at, added = after_null(text, start), 0
        if at < 0:
            at, own_height, own_width, count, is_string, _ = read_mask(text, start, numbers, True)
            if at < 0 or own_height != height or own_width != width:
                return False
            added = _to_edges(numbers[:count], is_string, height * width, edges[starts[mask] :])
        if added < 0:
            return False
        starts[mask + 1] = starts[mask] + added
    return after(text, at, CLOSE_LIST) >= 0


@helper
def _to_edges(numbers: np.ndarray, are_differences: bool, pixels: int, edges: np.ndarray) -> int:
    """Return how many edges these counts have; or -1 if they are not the lengths of runs that cover the frame."""
    count, position, last, last_but_one, inherited = 0, 0, 0, 0, 0
    for at in range(len(numbers)):
        if at == 3 and are_differences:
            inherited = -1
        last, last_but_one = numbers[np.uint64(at)] + (last_but_one & inherited), last
        position += last
        if np.uint64(last - 1) >= np.uint64(pixels):
            if last:
                return -1
            if count and edges[count - 1] == position:  # a run of no length joins its neighbours
                count -= 1
                continue
        edges[np.uint64(count)], count = position, count + 1
    if position != pixels:
        return -1
    if count & 1 and edges[count - 1] == pixels:
        return count - 1
    if count & 1:
        edges[count] = pixels
    return count + (count & 1)


@kernel
def find_areas(edges: np.ndarray, starts: np.ndarray, areas: np.ndarray) -> None:
    for mask in range(len(areas)):
        own, area = edges[starts[mask] : starts[mask + 1]], 0
        for run in range(len(own) >> 1):
            area += own[np.uint64(2 * run + 1)] - own[np.uint64(2 * run)]
        areas[mask] = area


@kernel
def find_boxes(edges: np.ndarray, starts: np.ndarray, height: int, boxes: np.ndarray) -> None:
    """Fill in the left, top, right and bottom of each mask that is not empty."""
    for mask in range(len(boxes)):
        own, top, bottom = edges[starts[mask] : starts[mask + 1]], height, 0
        if not len(own):
            continue
        for run in range(len(own) >> 1):
            start, stop = own[np.uint64(2 * run)], own[np.uint64(2 * run + 1)]
            # Half a pixel is far more than the rounding, and a product is several times faster than a remainder.
            column_start = np.int32((start + 0.5) * (1 / height)) * height
            top, bottom = min(top, start - column_start), max(bottom, stop - column_start)
        boxes[mask, 0], boxes[mask, 2] = own[0] // height, (own[-1] - 1) // height + 1
        boxes[mask, 1], boxes[mask, 3] = top if bottom <= height else 0, min(bottom, height)


@kernel
def intersect(
    edges: np.ndarray, starts: np.ndarray, other_edges: np.ndarray, other_starts: np.ndarray, areas: np.ndarray
) -> None:
    """Fill in how many pixels each mask shares with the other side's."""
    for mask in range(len(areas)):
        ours, theirs = edges[starts[mask] : starts[mask + 1]], other_edges[other_starts[mask] : other_starts[mask + 1]]
        area = 0
        if len(ours) and len(theirs):
            our, their = _first_run_past(ours, theirs[0]), _first_run_past(theirs, ours[0])
            while our < len(ours) and their < len(theirs):
                our_stop, their_stop = ours[np.uint64(our + 1)], theirs[np.uint64(their + 1)]
                area += max(min(our_stop, their_stop) - max(ours[np.uint64(our)], theirs[np.uint64(their)]), 0)
                # A run is done unless it reaches the other side's next. Mostly both are, which the processor foresees.
                if their + 2 < len(theirs) and our_stop > theirs[np.uint64(their + 2)]:
                    their += 2
                elif our + 2 < len(ours) and their_stop > ours[np.uint64(our + 2)]:
                    our += 2
                else:
                    our, their = our + 2, their + 2
        areas[mask] = area


@helper
def _first_run_past(edges: np.ndarray, position: int) -> int:
    """Return the index of the start of the first run that stops after the position."""
    low, high = 0, len(edges) >> 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if edges[2 * middle + 1] > position else (middle + 1, high)
    return 2 * low


@kernel
def unite(
    edges: np.ndarray,
    starts: np.ndarray,
    other_edges: np.ndarray,
    other_starts: np.ndarray,
    united: np.ndarray,
    united_starts: np.ndarray,
) -> None:
    """Fill in the union of each mask with the other side's. `united` has room for both sides' edges."""
    count, united_starts[0] = 0, 0
    for mask in range(len(starts) - 1):
        our, their, our_end, their_end = starts[mask], other_starts[mask], starts[mask + 1], other_starts[mask + 1]
        reached = -1
        while our < our_end or their < their_end:
            if their == their_end or (our < our_end and edges[np.uint64(our)] <= other_edges[np.uint64(their)]):
                start, stop, our = edges[np.uint64(our)], edges[np.uint64(our + 1)], our + 2
            else:
                start, stop, their = other_edges[np.uint64(their)], other_edges[np.uint64(their + 1)], their + 2
            united[np.uint64(count)] = start  # which the next run overwrites, if this one only lengthens the last
            count, reached = count + 2 * (start > reached), max(reached, stop)
            united[np.uint64(count - 1)] = reached
        united_starts[mask + 1] = count
