"""What lies behind a ranking: each model's losses, what moved against the baseline, and who falls on which subset."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ray_eval.report.comparison.fairness import shared_subsets
from ray_eval.report.comparison.losses import Breakdown, Losses, mean_losses
from ray_eval.report.comparison.ranking import RankedModel, Ranking
from ray_eval.report.comparison.wording import texts_in

_MOST_MOVES = 10  # each way


@dataclass(frozen=True)
class Move:
    video: str
    track: str | None
    value: float
    baseline: float
    cause: str | None  # the one that changed most in the direction of the move; None if J did not move that way
    cause_difference: float | None  # in lost J, the model's less the baseline's
    text: str | None  # the words of the track, or of a video's only track


@dataclass(frozen=True)
class Moves:
    """Of videos or of tracks. The lists hold the largest moves, largest first."""

    compared: int
    worse: int
    better: int
    losses: list[Move]
    gains: list[Move]


@dataclass(frozen=True)
class Finding:
    ranked: RankedModel
    losses: Losses
    videos: Moves | None  # None for the baseline
    tracks: Moves | None


def explain(ranking: Ranking, most: int | None = _MOST_MOVES) -> list[Finding]:
    """Return a finding for each model, with the `most` largest moves each way; or with all, for None."""
    losses = {ranked: mean_losses(ranked, ranking.score) for ranked in ranking.models}
    base, sign = losses[ranking.baseline], -1 if ranking.score.lower_is_better else 1
    of_tracks, tracks_per_video = texts_in(ranking), Counter(video for video, _ in base.tracks.places)
    of_videos = {key[0]: of_tracks.get(key) for key in base.tracks.places if tracks_per_video[key[0]] == 1}

    def finding(ranked: RankedModel, own: Losses) -> Finding:
        if not ranked.gap:
            return Finding(ranked, own, None, None)
        videos = _moves(own.videos, base.videos, of_videos, sign, most)
        return Finding(ranked, own, videos, _moves(own.tracks, base.tracks, of_tracks, sign, most))

    return [finding(ranked, own) for ranked, own in losses.items()]


def _moves(own: Breakdown, base: Breakdown, texts: Mapping[Any, str | None], sign: int, most: int | None) -> Moves:
    keys = [key for key in own.places if key in base.places]
    ours, theirs = (np.array([parts.places[key] for key in keys], np.intp) for parts in (own, base))
    gains = sign * (own.values[ours] - base.values[theirs])

    def move(at: int) -> Move:
        changes = {name: float(lost[ours[at]] - base.causes[name][theirs[at]]) for name, lost in own.causes.items()}
        blamed = {name: -np.sign(gains[at]) * change for name, change in changes.items()}
        cause = max(blamed, key=blamed.__getitem__) if sum(blamed.values()) > 0 else None
        video, track = keys[at] if isinstance(keys[at], tuple) else (keys[at], None)
        values = float(own.values[ours[at]]), float(base.values[theirs[at]])
        return Move(video, track, *values, cause, changes[cause] if cause else None, texts.get(keys[at]))

    def largest(sizes: np.ndarray) -> list[Move]:
        return [move(at) for at in np.argsort(-sizes, kind="stable")[:most].tolist() if sizes[at] > 0]

    compared, worse, better = (int(which.sum()) for which in (~np.isnan(gains), gains < 0, gains > 0))
    return Moves(compared, worse, better, largest(-gains), largest(gains))


def subsets_within(ranking: Ranking) -> list[str]:
    """Return the comparable subsets that are parts of the ranked one."""
    names = shared_subsets(ranking.contest)
    return [name for name in names if name != ranking.subset and ranking.subset in ("all", name.partition("/")[0])]
