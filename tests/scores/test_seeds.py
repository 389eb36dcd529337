"""The test between methods, against simulated studies in which the truth is known."""

import functools

import numpy as np
import pytest
from scipy import stats
from support.studies import KINDS, J, study

from ray_eval.scores import bootstrap, differences, seeds
from ray_eval.scores.subsets import Subset


@pytest.fixture
def few_draws(monkeypatch):
    monkeypatch.setattr(seeds, "resample", functools.partial(bootstrap.resample, draws=200))


def test_equal_methods_seldom_differ_though_either_simpler_test_says_so(few_draws):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(400):
        first, second = study(rng, KINDS["mean"], (3, 3), of_seeds=0.015, of_videos=0.05)
        by_video = [np.mean([seed.tracks["J"] for seed in method], 0) for method in (first, second)]
        averaged = [Subset("all", first[0].tracks | {"J": j}, (J,)) for j in by_video]
        by_seed = [[seed.value(J) for seed in method] for method in (first, second)]
        ours, videos_alone = (
            seeds.method_gaps([first, second], J)[0],
            seeds.method_gaps([[one] for one in averaged], J)[0],
        )
        assert (ours.p[0, 1] < 0.05) == (abs(ours.difference[0, 1]) > ours.margin[0, 1])
        alarms.append([ours.p[0, 1], videos_alone.p[0, 1], stats.ttest_ind(*by_seed).pvalue])
    both, videos_alone, seeds_alone = (np.array(alarms) < 0.05).mean(0)
    print(f"false alarms {both:.3f}; by videos alone {videos_alone:.3f}; by seeds alone {seeds_alone:.3f}")
    assert 0.02 <= both <= 0.075 and min(videos_alone, seeds_alone) > 0.1


def flat(*values):
    return [Subset("all", {"video": np.arange(16), "J": np.full(16, value)}, (J,)) for value in values]


def test_where_videos_agree_it_is_welchs_test_over_seeds():
    first, second = [0.5, 0.5625, 0.75], [0.25, 0.3125, 0.28125, 0.375]
    gaps, margins = seeds.method_gaps([flat(*first), flat(*second)], J)
    assert gaps.p[0, 1] == pytest.approx(stats.ttest_ind(first, second, equal_var=False).pvalue)
    assert np.mean(first) + margins[0] == pytest.approx(stats.ttest_1samp(first, 0).confidence_interval().high)


def test_a_single_model_is_taken_to_vary_as_the_group_does():
    gaps, _ = seeds.method_gaps([flat(0.5, 0.5625, 0.75), flat(0.25)], J)
    assert gaps.p[0, 1] == pytest.approx(stats.ttest_ind([0.5, 0.5625, 0.75], [0.25]).pvalue)


@pytest.mark.parametrize("kind", KINDS)
def test_where_seeds_agree_it_is_the_test_over_videos(kind):
    [first], [second] = study(np.random.default_rng(1), KINDS[kind], (1, 1), of_seeds=0, of_videos=0.05)
    plain = differences.paired_gaps([first, second], first.headline)
    gaps, _ = seeds.method_gaps([[first] * 3, [second] * 2, [first], [second]], first.headline)
    for pair in (0, 1), (0, 3), (2, 3):
        assert (gaps.p[pair], gaps.margin[pair]) == pytest.approx((plain.p[0, 1], plain.margin[0, 1]))


def test_one_video_or_an_undefined_seed_proves_nothing():
    one_video = [[seed.narrowed(np.array([0])) for seed in flat(*values)] for values in ([0.5, 0.6], [0.1, 0.2])]
    assert np.isnan(seeds.method_gaps(one_video, J)[0].p[0, 1])
    assert np.isnan(seeds.method_gaps([flat(0.5, np.nan), flat(0.1, 0.2)], J)[0].p[0, 1])
