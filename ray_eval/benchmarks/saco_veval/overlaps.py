"""The counts of one phrase in one video, from which all its scores follow."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Overlaps:
    """Pixels in 64 bits. Both sides' tracks are in their files' order."""

    true_areas: np.ndarray  # by frame and true track
    predicted_areas: np.ndarray  # by frame and prediction
    common: np.ndarray  # by frame, true track and prediction

    def of_tracks(self, truths: np.ndarray, predictions: np.ndarray) -> "Overlaps":
        """Return the counts of the tracks for which these are true."""
        common = self.common[:, truths][:, :, predictions]
        return Overlaps(self.true_areas[:, truths], self.predicted_areas[:, predictions], common)

    def unions(self) -> np.ndarray:
        """Return them by frame, true track and prediction."""
        return self.true_areas[:, :, None] + self.predicted_areas[:, None] - self.common

    def track_ious(self) -> tuple[np.ndarray, np.ndarray]:
        """Return their numerators and denominators, by true track and prediction. Two empty tracks have 1 over 1."""
        common, union = self.common.sum(0), self.unions().sum(0)
        return np.where(union, common, 1), np.where(union, union, 1)
