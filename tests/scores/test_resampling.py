"""Resamples of scores that are no plain mean: balanced ones, and rankings."""

import numpy as np
import pytest

from ray_eval.protocol.instances.ranking import SCORES
from ray_eval.scores import bootstrap, differences
from ray_eval.scores.average_precision import Group, Overlap, ScoredTrack, TrueTrack
from ray_eval.scores.balanced import IN_FIRST_HALF, BalancedSubset, balanced
from ray_eval.scores.ranked import RankedSubset
from ray_eval.scores.subsets import mean_of

J = balanced(mean_of("J"))


def halves(rng, many, few):
    """The few score far lower, and every fourth of them shares its video with one of the many."""
    videos = np.concatenate([np.arange(many), np.where(np.arange(few) % 4, many, 0) + np.arange(few)])
    j = np.concatenate([rng.beta(8, 2, many), rng.beta(3, 3, few)])
    return BalancedSubset("all", {"video": videos, "J": j, IN_FIRST_HALF: np.arange(many + few) < many}, (J,))


def test_every_resample_has_both_halves():
    [values] = bootstrap.resample([(halves(np.random.default_rng(0), 30, 1), J)])
    assert not np.isnan(values).any() and values.std() > 0


def test_about_95_in_100_balanced_intervals_cover_the_true_score():
    rng = np.random.default_rng(0)
    intervals = [bootstrap.headline_intervals([halves(rng, 60, 20)])[0] for _ in range(400)]
    assert 0.92 <= np.mean([low <= (0.8 + 0.5) / 2 <= high for low, high in intervals]) <= 0.985


def random_groups(rng, skill=0):
    groups = {}
    for category in rng.choice(3, rng.integers(1, 3), replace=False).tolist():
        truths = [TrueTrack(f"{category}-{at}", False) for at in range(rng.integers(3))]
        overlaps = [
            [Overlap(at, min(int(rng.integers(30, 101)) + skill, 100), 100) for at in range(len(truths))]
            for _ in range(3)
        ]
        confidences = sorted(rng.random(3).tolist(), reverse=True)
        groups[category] = Group(
            truths, [ScoredTrack(c, 1, some) for c, some in zip(confidences, overlaps, strict=True)]
        )
    return groups


def ranked(videos):
    rows = [(v, one.name, c) for v, groups in videos.items() for c, group in groups.items() for one in group.truths]
    columns = {
        name: np.array([row[at] for row in rows], object) for at, name in enumerate(["video", "track", "category"])
    }
    return RankedSubset("all", columns, SCORES, videos)


@pytest.mark.parametrize("score", SCORES, ids=lambda score: score.name)
def test_a_resample_scores_as_a_data_set_with_those_copies_does(score):
    rng = np.random.default_rng(1)
    videos = {f"v{at}": random_groups(rng) for at in range(8)}
    weights = rng.multinomial(8, [1 / 8] * 8, 12).T
    copies = [
        ranked({f"{name} {copy}": videos[name] for name, n in zip(videos, drawn, strict=True) for copy in range(n)})
        for drawn in weights.T
    ]
    assert score.resampled(ranked(videos), list(videos), weights) == pytest.approx([score.of(one) for one in copies])


def test_rankings_are_compared_under_the_same_draws():
    first, second = (
        {f"v{at}": random_groups(np.random.default_rng(at), skill) for at in range(30)} for skill in (0, 5)
    )
    gaps = differences.paired_gaps([ranked(second), ranked(first)], SCORES[0])
    [(low, high)] = bootstrap.headline_intervals([ranked(first)])
    assert gaps.difference[0, 1] > 0 and gaps.p[0, 1] < 0.01 and gaps.margin[0, 1] < (high - low) / 4


def test_a_ranking_lies_in_the_middle_of_its_interval_although_its_resamples_score_higher():
    rng, videos = np.random.default_rng(0), {}
    for at in range(400):
        confidences, found = sorted(rng.random(5).tolist(), reverse=True), rng.integers(5)
        guesses = [ScoredTrack(c, 1, [Overlap(0, 1, 1)] if n == found else []) for n, c in enumerate(confidences)]
        videos[f"v{at}"] = {at % 80: Group([TrueTrack("1", False)], guesses)}
    subset, score = ranked(videos), SCORES[1]
    assert bootstrap.interval(bootstrap.resample([(subset, score)])[0], 400)[0] > score.of(subset) - 0.005
    [(low, high)] = bootstrap.intervals([(subset, score)])
    assert score.of(subset) == pytest.approx((low + high) / 2, abs=(high - low) / 10)


def test_a_ranking_has_an_interval_within_its_range():
    for overlaps in ([[Overlap(0, 1, 1)]] * 5 + [[]], [[Overlap(0, 1, 1)]] + [[]] * 5):
        groups = [Group([TrueTrack("1", False)], [ScoredTrack(at, 1, some)]) for at, some in enumerate(overlaps)]
        subset = ranked({f"v{at}": {1: group} for at, group in enumerate(groups)})
        [(low, high)] = bootstrap.headline_intervals([subset])
        assert 0 <= low < subset.value(SCORES[0]) < high <= 1
