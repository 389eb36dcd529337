"""The scores of interactive segmentation: J&F round by round, and against time."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ray_eval.benchmarks.interactive.rounds import ROUNDS, Round, Timings, sample_of
from ray_eval.protocol.metrics import ALL, J_AND_F, Lack, Members, Metrics, ModelTracks, Stages, SubsetRules
from ray_eval.scores import j_and_f
from ray_eval.scores.frames import Columns, ratio, rows_of
from ray_eval.scores.subsets import Score, Subset, SummedScore

_SECONDS_PER_ROUND_AND_OBJECT = 30
_EVERY = range(1, ROUNDS + 1)
SUBSET_MEANINGS = {
    ALL: "every object, over all its rounds",
    **{f"round_{k}": f"every object as it stands after round {k}" for k in _EVERY},
}


@dataclass(frozen=True)
class RoundSubset(Subset):
    """It holds the tracks of all rounds, and scores those that stand `after` so many."""

    after: int = ROUNDS

    def adapted(self, mean: SummedScore) -> SummedScore:
        return _of_standing(mean, self.after)

    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        return _stands(self.tracks, self.after).astype(float), (self.tracks["round"] == 1).astype(float)


class RoundRules(SubsetRules):
    def arranged(self, tracks: ModelTracks, members: Members, scores: tuple[Score, ...]) -> list[Subset]:
        whole, *named = (RoundSubset(one.name, one.tracks, scores) for one in super().arranged(tracks, members, scores))
        rounds = [RoundSubset(f"round_{k}", tracks.columns, (_standing("J&F", k), _seconds(k)), k) for k in _EVERY]
        return [whole, *rounds, *named]

    def added_columns(self, tracks: ModelTracks, attributes: Timings | None) -> Columns:
        """Return each track's `round`, the `last_round` in which it stands (0 if dropped), `objects` and `seconds`."""
        samples: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row, (video, track) in enumerate(rows_of(tracks.columns, "video", "track")):
            start, number = Round.named(track)
            samples[sample_of(video, start)][number].append(row)
        own, last, objects = np.zeros((3, len(tracks.columns["track"])), np.int64)
        seconds = np.full(len(own), np.nan)
        for sample, rounds in samples.items():
            times = [*(attributes or {}).get(sample, []), *[0.0] * ROUNDS][: len(rounds)]
            budget = ROUNDS * _SECONDS_PER_ROUND_AND_OBJECT * len(rounds[1])
            kept = sum(end <= budget for end in itertools.accumulate(times))
            for number, rows in rounds.items():
                own[rows], objects[rows] = number, len(rows)
                last[rows] = 0 if number > kept else ROUNDS if number == kept else number
                seconds[rows] = np.nan if attributes is None else times[number - 1]
        return {"round": own, "last_round": last, "objects": objects, "seconds": seconds}

    def subject_of(self, track: str) -> str:
        """Return the track less its round: models take different numbers of those."""
        return f"start_{Round.named(track).start}/{track.rpartition('/')[2]}"

    def final_rows(self, tracks: Columns) -> np.ndarray:
        return tracks["last_round"] == ROUNDS


def _stands(tracks: Columns, k: int) -> np.ndarray:
    return (tracks["round"] <= k) & (k <= tracks["last_round"])


def _standing(name: str, k: int) -> SummedScore:
    """Return the mean over objects after k rounds. A sample whose first round ran out of time counts as 0."""
    return SummedScore(name, lambda tracks: (tracks[name] * _stands(tracks, k), tracks["round"] == 1))


def _of_standing(mean: SummedScore, k: int) -> SummedScore:
    """Return the mean over the tracks that stand after k rounds. A sample that ran out of time has none."""
    return replace(mean, terms=lambda tracks: [term * _stands(tracks, k) for term in mean.terms(tracks)])


def _seconds(k: int) -> SummedScore:
    """Return the mean time of a sample's first k rounds. Each of its objects carries an equal share."""

    def terms(tracks: Columns) -> tuple[np.ndarray, np.ndarray]:
        spent = tracks["seconds"] * ((tracks["round"] <= k) & (tracks["last_round"] > 0))
        return spent / tracks["objects"], (tracks["round"] == 1) / tracks["objects"]

    return SummedScore("seconds", terms, lower_is_better=True, decimals=1)


def _curve_terms(tracks: Columns) -> list[np.ndarray]:
    scores, times = zip(*((_standing("J&F", k).terms(tracks), _seconds(k).terms(tracks)) for k in _EVERY), strict=True)
    return [scores[0][1], times[0][1], *(terms[0] for terms in (*scores, *times))]


def _curve(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the corners of the curve of J&F against time, from (0, 0) to the time limit."""
    objects, samples = sums[:1], sums[1:2]
    scores, times = ratio(sums[2 : 2 + ROUNDS], objects), ratio(sums[2 + ROUNDS :], samples)
    limit, origin = ROUNDS * _SECONDS_PER_ROUND_AND_OBJECT * ratio(objects, samples), np.zeros_like(objects)
    return np.concatenate([origin, times, limit]), np.concatenate([origin, scores, scores[-1:]])


def _area(sums: np.ndarray) -> np.ndarray:
    times, scores = _curve(sums)
    return (np.diff(times, axis=0) * (scores[1:] + scores[:-1]) / 2).sum(axis=0) / times[-1]


def _height_at_60(sums: np.ndarray) -> np.ndarray:
    times, scores = _curve(sums)
    passed = np.where(times[1:] <= 60, 1, np.clip(ratio(60 - times[:-1], np.diff(times, axis=0), 0), 0, 1))
    return (passed * np.diff(scores, axis=0)).sum(0)


METRICS = Metrics(
    j_and_f.frame_scores,
    j_and_f.track_scores,
    (
        SummedScore("AUC", _curve_terms, _area),
        SummedScore("J&F@60s", _curve_terms, _height_at_60),
        *(_standing(name, ROUNDS) for name in ("J&F", "J", "F")),
        _seconds(ROUNDS),
        *(_of_standing(mean, ROUNDS) for mean in j_and_f.DIAGNOSTICS),
    ),
    ("AUC", "J&F@60s", "J&F", "seconds"),
    J_AND_F.curves,
    subsets=RoundRules(reserved=frozenset([ALL, *(f"round_{k}" for k in _EVERY)])),
    lack=Lack(
        "AUC",
        "no timings",
        "Without timings.csv there is no AUC, and no round is dropped for running out of time, "
        "so J&F can be higher than that of a timed model with the same masks.",
    ),
    stages=Stages("round", tuple(f"round_{k}" for k in _EVERY), "J&F", "seconds"),
)
