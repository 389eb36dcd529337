"""A track's measurements: one row of numbers per frame."""

from dataclasses import dataclass

import numpy as np

from ray_eval.counting.columns import COLUMNS

# What every row starts with. A measure's extra columns follow.
ROW = (*COLUMNS, "height", "width", "missing", "has_truth", "proposal")
HEIGHT, WIDTH, MISSING, HAS_TRUTH, PROPOSAL = range(len(COLUMNS), len(ROW))


@dataclass(frozen=True)
class Track:
    video: str
    name: str
    frames: list[str]
    rows: np.ndarray  # (frames, columns); int32, or float64 if an extra column has fractions

    def take(self, frames: slice | np.ndarray) -> "Track":
        return Track(self.video, self.name, np.array(self.frames, object)[frames].tolist(), self.rows[frames])
