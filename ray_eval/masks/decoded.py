"""What a decoder gives: masks with the files' own values, and what is needed to make sense of those."""

from dataclasses import dataclass

import numpy as np

from ray_eval.masks.runs import Masks
from ray_eval.problems import Problem

# What a mask's values are.
INDICES, LEVELS, COLOURS = range(3)


@dataclass(frozen=True)
class Decoded:
    """A batch of decoded files. One with a fault has an empty mask of size 0 x 0."""

    masks: Masks
    kinds: np.ndarray  # INDICES, LEVELS or COLOURS, per mask
    full_scale: np.ndarray  # the highest value that the file's depth allows
    faults: dict[int, Problem]  # by position in the batch
