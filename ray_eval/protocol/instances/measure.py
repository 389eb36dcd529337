"""The measure for tracks of RLE: areas, overlaps and boxes, straight from the runs as the files have them."""

from collections.abc import Iterator, Sequence

import numpy as np

from ray_eval.counting.columns import INTERSECTION, PRED_AREA, PRED_BOX, TRUTH_AREA, TRUTH_BOX
from ray_eval.masks.flat_runs import FlatRuns
from ray_eval.protocol.clips import Target
from ray_eval.protocol.frame_rows import HAS_TRUTH, HEIGHT, ROW, WIDTH
from ray_eval.protocol.measure import Measure


class TrackMeasure(Measure):
    """Scoring calls `track_rows`, in place of `rows` and the match's `pairs`. Pictures are made as for any measure."""

    def track_rows(
        self, target: Target, truths: Sequence[FlatRuns], predicted: Iterator[FlatRuns], nothing: FlatRuns
    ) -> np.ndarray:
        """Return the rows by frame, true track and prediction. `nothing` is an empty track of the same frames.

        A target has one prediction or none. One without a true track to meet is still counted, for its size.
        """
        pred, rows = next(predicted, nothing), blank_rows(target, nothing, len(truths) or 1, 1)
        rows[:, 0, 0, PRED_AREA] = pred.areas
        for place, truth in enumerate(truths):
            count_pair(truth, pred, rows[:, place, 0])
        return rows


def blank_rows(target: Target, frames: FlatRuns, truths: int, predictions: int) -> np.ndarray:
    """Return rows by frame, true track and prediction, in which nothing is counted yet."""
    rows = np.zeros((len(frames), truths, predictions, len(ROW)), np.int32)
    (rows[..., HEIGHT], rows[..., WIDTH]), rows[..., HAS_TRUTH] = frames.size, bool(target.sources)
    return rows


def count_pair(truth: FlatRuns, pred: FlatRuns, rows: np.ndarray) -> None:
    """Fill in a row for each frame."""
    rows[:, TRUTH_AREA], rows[:, PRED_AREA], rows[:, INTERSECTION] = truth.areas, pred.areas, truth.common_areas(pred)
    rows[:, TRUTH_BOX : TRUTH_BOX + 4], rows[:, PRED_BOX : PRED_BOX + 4] = truth.boxes, pred.boxes
