"""Expressions cut into words, and the test of whether a word goes with failure."""

import numpy as np
import pytest

from ray_eval.scores import words
from ray_eval.scores.contrasts import lower_than_the_rest


@pytest.mark.parametrize(
    ("expression", "length", "unit", "terms"),
    [
        ("The man's dog, NOT the left one.", 7, "word", "man dog not left one"),
        ("左边的小狗", 5, "character", "左边 小狗"),
        ("赤いTシャツの猫", 8, "character", "赤い t シャ ャツ 猫"),
        ("काली बिल्ली", 2, "word", "काली बिल्ली"),
        ("น้องหมา", 6, "character", "น้อ อง งห หม มา"),
        ("?!", 0, "word", ""),
    ],
)
def test_expressions_in_any_script(expression, length, unit, terms):
    assert (words.length_of(expression), words.unit_of([expression])) == (length, unit)
    assert words.terms_of(expression) == tuple(terms.split())


def test_ranges_of_lengths_cover_each_once():
    assert words.length_ranges(np.array([1, 2, 3, 4, 5, 6, 9, 20])) == [(1, 2), (3, 4), (5, 6), (9, 20)]
    assert words.length_ranges(np.array([3, 3, 3, 3])) == [(3, 3)]


def study(rng, failures, drop=0.0):
    """50 videos of unlike difficulty. 30 words belong to some videos' tracks, as nouns do, and 30 to any."""
    videos = np.repeat(np.arange(50), rng.integers(2, 16, 50))
    hardness = rng.normal(0, 1, 50)[videos] + rng.normal(0, 1, len(videos))
    values = np.where(hardness > np.quantile(hardness, 1 - failures), 0, rng.uniform(0.7, 1, len(videos)))
    nouns = [np.isin(videos, rng.choice(50, rng.integers(5, 15))) & (rng.random(len(videos)) < 0.7) for _ in range(30)]
    groups = [np.flatnonzero(one) for one in (*(rng.random(len(videos)) < 0.1 for _ in range(30)), *nouns)]
    values[groups[0]] *= 1 - drop
    return lower_than_the_rest(values, videos, groups) < 0.05


@pytest.mark.parametrize("failures", [0.05, 0.4])
def test_innocent_words_are_seldom_named_and_a_guilty_one_mostly(failures):
    rng = np.random.default_rng(0)
    wrongly = np.mean([study(rng, failures).any() for _ in range(150)])
    rightly = np.mean([study(rng, failures, drop=0.6)[0] for _ in range(50)])
    print(f"with {failures:.0%} failures: some innocent word in {wrongly:.1%}, the guilty one in {rightly:.0%}")
    assert wrongly <= 0.05 and rightly >= 0.8


def test_a_word_of_few_videos_is_not_judged_however_many_tracks_it_has():
    videos = np.repeat(np.arange(20), 50)
    assert np.isnan(lower_than_the_rest((videos >= 4) * 1.0, videos, [np.flatnonzero(videos < 4)])).all()
