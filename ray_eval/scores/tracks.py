"""One track's scores, for many tracks at once."""

import numpy as np

from ray_eval.scores.frames import ratio


class Tracks:
    """Frame rows that lie track by track, each track in time order. Sums run in that order, whatever the sharding."""

    def __init__(self, starts: np.ndarray, rows: int) -> None:
        self.starts = starts
        self.lengths = np.diff(starts, append=rows)
        self._track = np.repeat(np.arange(len(starts)), self.lengths)
        self._time = np.arange(rows) - starts[self._track]

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._track, values, len(self.starts))

    def total(self, counts: np.ndarray) -> np.ndarray:
        return self.sum(counts).astype(np.int64)

    def mean(self, values: np.ndarray, where: np.ndarray | None = None) -> np.ndarray:
        if where is None:
            return self.sum(values) / self.lengths
        return ratio(self.sum(np.where(where, values, 0)), self.sum(where))

    def variance(self, values: np.ndarray) -> np.ndarray:
        return self.mean((values - self.mean(values)[self._track]) ** 2)

    def tails(self, firsts: np.ndarray) -> tuple[np.ndarray, "Tracks"]:
        """Return which rows lie from each track's frame `firsts` on, and the tracks that those rows make."""
        lengths = self.lengths - firsts
        return self._time >= firsts[self._track], Tracks(np.cumsum(lengths) - lengths, int(lengths.sum()))

    def decay(self, values: np.ndarray) -> np.ndarray:
        """The first quarter's mean less the last quarter's. The official code's 8-bit indices are not copied."""
        first_ends, last_starts = ((k * (self.lengths - 1) + 2) // 4 for k in (1, 3))
        early, late = self._time <= first_ends[self._track], self._time >= last_starts[self._track]
        return self.mean(values, early) - self.mean(values, late)

    def jitter(self, values: np.ndarray) -> np.ndarray:
        """The mean absolute change between neighbouring frames."""
        return self.mean(np.abs(np.diff(values, prepend=0)), self._time > 0)

    def episodes(self, values: np.ndarray, absent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean over absences of their means, and the same over returns. A track's first episode is neither."""
        starts = np.flatnonzero((self._time == 0) | (absent != np.roll(absent, 1)))
        means, later = Tracks(starts, len(values)).mean(values), self._time[starts] > 0
        by_track = Tracks(np.flatnonzero(~later), len(starts))
        return by_track.mean(means, later & absent[starts]), by_track.mean(means, later & ~absent[starts])
