"""Which proposal stands for which object."""

import numpy as np

MAX_PROPOSALS = 20


def assign(scores: np.ndarray) -> np.ndarray:
    """Per object, its proposal in the assignment with the highest sum. `scores` is (objects, proposals)."""
    from scipy.optimize import linear_sum_assignment

    # Proposals as rows, as the official evaluator has them: that decides ties.
    proposals, objects = linear_sum_assignment(-scores.T)
    return proposals[np.argsort(objects)]
