"""Signs that true masks are not what a benchmark takes them for. Scoring them would give a number, and a wrong one."""

import numpy as np

from ray_eval.masks.runs import START, STOP, VALUE, Masks, Y
from ray_eval.problems import Problem

# Even halving a mask's size leaves four levels. They spread over the whole range, while ids crowd at its low end.
_FEWEST_LEVELS, _BRIGHT, _SPREAD = 4, 32, 8
_THIN, _MOST = 2, 0.6


def with_smoothed_edges(masks: Masks) -> dict[int, Problem]:
    """Return a problem for each mask with many levels, most of them in thin strips that touch another level."""
    summary = masks.summary()
    suspects = np.flatnonzero((summary.highest >= _BRIGHT) & (summary.lowest != summary.highest)).tolist()
    if not suspects or len(masks.values()) < _FEWEST_LEVELS:
        return {}
    advice = "Each level would pass for an object. Save the masks without smoothing, or set each pixel to 0 or its id."
    counts = {at: _rim_levels(masks[at]) for at in suspects}
    return {at: Problem("true masks with smoothed edges", f"{n} grey levels", advice) for at, n in counts.items() if n}


def _rim_levels(runs: np.ndarray) -> int:
    """Return how many levels the mask has if they form a rim, and otherwise 0."""
    levels, level_of = np.unique(runs[:, VALUE], return_inverse=True)
    if len(levels) < _FEWEST_LEVELS or np.median(levels) < levels[-1] / _SPREAD:
        return 0
    meets_next = (runs[1:, START] == runs[:-1, STOP]) & (runs[1:, Y] == runs[:-1, Y])
    touches = np.r_[meets_next, False] | np.r_[False, meets_next]
    lengths = runs[:, STOP] - runs[:, START]
    is_thin = lengths <= _THIN
    # Along a level edge a rim's runs are long, but then the row below has another level.
    is_thin |= ~_continues_below(runs)
    in_rims = np.bincount(level_of, is_thin & touches) >= _MOST * np.bincount(level_of)
    return len(levels) if in_rims.mean() >= _MOST else 0


def _continues_below(runs: np.ndarray) -> np.ndarray:
    """Return which runs have a run of their own level in the next row."""
    rows = runs[:, VALUE].astype(np.int64) << 16 | runs[:, Y]
    return np.isin(rows + 1, rows)
