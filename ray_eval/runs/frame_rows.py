"""A track's counts, one row of integers per frame, and the columns that they are stored as."""

from dataclasses import dataclass

import numpy as np

from ray_eval.benchmarks import Benchmark
from ray_eval.counting.columns import COLUMNS
from ray_eval.scores.frames import Columns

ROW = (*COLUMNS, "height", "width", "missing", "has_truth", "proposal")


@dataclass(frozen=True)
class Track:
    video: str
    name: str
    frames: list[str]
    rows: np.ndarray  # int32, (frames, ROW)


def columns_of(rows: np.ndarray, protocol: Benchmark) -> Columns:
    """Rows as named columns, with the union and each frame's scores."""
    frames = dict(zip(ROW, np.ascontiguousarray(rows.T), strict=True))
    frames["missing"], frames["has_truth"] = frames["missing"] != 0, frames["has_truth"] != 0
    union = frames["truth_area"] + frames["pred_area"] - frames["intersection"]
    frames["union"] = np.where(frames["missing"], frames["height"] * frames["width"], union)
    return frames | protocol.scoring.frame_scores(frames)
