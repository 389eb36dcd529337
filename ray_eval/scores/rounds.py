"""The scores of interactive segmentation: J&F round by round, and against time.

Tracks are named start_<s>/round_<k>/<id>. A sample is a video under one start.
"""

import itertools
import unicodedata
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from ray_eval.scores.frames import Columns, ratio
from ray_eval.scores.subsets import Score, Subset, select

ROUNDS = 8
SECONDS_PER_ROUND_AND_OBJECT = 30

# Seconds by sample, as "<video>/start_<s>" with composed accents: one number per round.
Timings = Mapping[str, list[float]]


def with_rounds(tracks: Columns, timings: Timings | None) -> Columns:
    """Adds each track's `round`, the `last_round` in which its scores stand (0 if dropped), and `seconds`."""
    samples: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (video, track) in enumerate(zip(tracks["video"], tracks["track"], strict=True)):
        start, round_name, _ = track.split("/")
        samples[unicodedata.normalize("NFC", f"{video}/{start}")][int(round_name.removeprefix("round_"))].append(row)
    own, last, objects = np.zeros((3, len(tracks["track"])), np.int64)
    seconds = np.full(len(own), np.nan)
    for sample, rounds in samples.items():
        times = [*(timings or {}).get(sample, []), *[0.0] * ROUNDS][: len(rounds)]
        budget = ROUNDS * SECONDS_PER_ROUND_AND_OBJECT * len(rounds[1])
        kept = sum(end <= budget for end in itertools.accumulate(times))
        for number, rows in rounds.items():
            own[rows], objects[rows] = number, len(rows)
            last[rows] = 0 if number > kept else ROUNDS if number == kept else number
            seconds[rows] = np.nan if timings is None else times[number - 1]
    return tracks | {"round": own, "last_round": last, "objects": objects, "seconds": seconds}


def round_subsets(tracks: Columns, members: dict[str, np.ndarray]) -> list[Subset]:
    curves = [
        Subset(name, select(tracks, rows), SCORES)
        for name, rows in {"all": np.arange(len(tracks["track"])), **members}.items()
    ]
    rounds = [Subset(f"round_{k}", tracks, (_standing("J&F", k), _seconds(k))) for k in range(1, ROUNDS + 1)]
    return [curves[0], *rounds, *curves[1:]]


def _stands(tracks: Columns, k: int) -> np.ndarray:
    return (tracks["round"] <= k) & (k <= tracks["last_round"])


def _standing(name: str, k: int) -> Score:
    """The mean over objects after k rounds. A sample whose first round ran out of time counts as 0."""
    return Score(name, lambda tracks: (tracks[name] * _stands(tracks, k), tracks["round"] == 1))


def _final(name: str, lower_is_better: bool) -> Score:
    def terms(tracks: Columns) -> tuple[np.ndarray, np.ndarray]:
        counted = _stands(tracks, ROUNDS) & ~np.isnan(tracks[name])
        return np.where(counted, tracks[name], 0), counted

    return Score(name, terms, lower_is_better=lower_is_better)


def _seconds(k: int) -> Score:
    """The mean time of a sample's first k rounds. Each of its objects carries an equal share."""

    def terms(tracks: Columns) -> tuple[np.ndarray, np.ndarray]:
        spent = tracks["seconds"] * ((tracks["round"] <= k) & (tracks["last_round"] > 0))
        return spent / tracks["objects"], (tracks["round"] == 1) / tracks["objects"]

    return Score("seconds", terms, lower_is_better=True)


def _curve_terms(tracks: Columns) -> list[np.ndarray]:
    scores, times = zip(*((_standing("J&F", k).terms(tracks), _seconds(k).terms(tracks)) for k in _EVERY), strict=True)
    return [scores[0][1], times[0][1], *(terms[0] for terms in (*scores, *times))]


def _curve(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the curve of J&F against time, from (0, 0) to the time limit."""
    objects, samples = sums[:1], sums[1:2]
    scores, times = ratio(sums[2 : 2 + ROUNDS], objects), ratio(sums[2 + ROUNDS :], samples)
    limit, origin = ROUNDS * SECONDS_PER_ROUND_AND_OBJECT * ratio(objects, samples), np.zeros_like(objects)
    return np.concatenate([origin, times, limit]), np.concatenate([origin, scores, scores[-1:]])


def _area(sums: np.ndarray) -> np.ndarray:
    times, scores = _curve(sums)
    return np.trapezoid(scores, times, axis=0) / times[-1]


def _height_at_60(sums: np.ndarray) -> np.ndarray:
    times, scores = _curve(sums)
    passed = np.where(times[1:] <= 60, 1, np.clip(ratio(60 - times[:-1], np.diff(times, axis=0), 0), 0, 1))
    return (passed * np.diff(scores, axis=0)).sum(0)


_EVERY = range(1, ROUNDS + 1)
SCORES = (
    Score("AUC", _curve_terms, _area),
    Score("J&F@60s", _curve_terms, _height_at_60),
    *(_standing(name, ROUNDS) for name in ("J&F", "J", "F")),
    _seconds(ROUNDS),
    _final("J_jitter", lower_is_better=True),
    _final("box_IoU", lower_is_better=False),
)
