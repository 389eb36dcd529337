"""Intervals and p-values, against simulated data sets whose true scores are known."""

import numpy as np
import pytest
from scipy import stats

from ray_eval.scores import bootstrap, differences
from ray_eval.scores.subsets import CUMULATIVE_IOU, Subset, mean_of

J = mean_of("J")


def data_set(rng, videos):
    """Each track's video, and a difficulty that the tracks of a video share. Scores skew as real ones do."""
    owners = np.repeat(np.arange(videos), rng.integers(1, 5, videos))
    return owners, rng.beta(5, 1.7, videos)[owners]


def model(rng, owners, ease, skill=0.0):
    luck = rng.normal(0, 0.06, owners.max() + 1)[owners] + rng.normal(0, 0.04, len(owners))
    j, union = np.clip(ease + skill + luck, 0, 1), rng.integers(1_000, 20_000, len(owners))
    return Subset("all", {"video": owners, "J": j, "intersection": np.rint(j * union), "union": union}, (J,))


@pytest.mark.parametrize(("videos", "score"), [(20, J), (30, CUMULATIVE_IOU), (100, J)])
def test_about_95_in_100_intervals_cover_the_true_score(videos, score):
    rng = np.random.default_rng(videos)
    true_score, covered = model(rng, *data_set(rng, 200_000)).value(score), []
    for _ in range(600):
        [values] = bootstrap.resample([(model(rng, *data_set(rng, videos)), score)])
        low, high = bootstrap.interval(values, videos)
        covered.append(low <= true_score <= high)
    print(f"coverage {np.mean(covered):.3f}")
    assert 0.92 <= np.mean(covered) <= 0.975


def test_more_tracks_of_the_same_videos_do_not_narrow_the_interval():
    rng = np.random.default_rng(0)
    once = model(rng, *data_set(rng, 30))
    tenfold = Subset("all", {name: np.repeat(column, 10) for name, column in once.tracks.items()}, (J,))
    first, second = bootstrap.headline_intervals([once, tenfold])
    assert first == pytest.approx(second, abs=1e-5)


def test_equal_models_differ_in_about_5_of_100_data_sets():
    rng, alarms = np.random.default_rng(1), []
    for _ in range(800):
        truth = data_set(rng, 20)
        gaps = differences.paired_gaps([model(rng, *truth), model(rng, *truth)], J)
        alarms.append(gaps.p[0, 1] < 0.05)
        assert alarms[-1] == (abs(gaps.difference[0, 1]) > gaps.margin[0, 1])
    print(f"false alarms {np.mean(alarms):.3f}")
    assert 0.03 <= np.mean(alarms) <= 0.075


def test_the_best_of_many_equal_models_is_seldom_called_better_than_any():
    rng, alarms = np.random.default_rng(2), {"best": [], "named": [], "best, as if named": []}
    for _ in range(300):
        truth = data_set(rng, 30)
        gaps = differences.paired_gaps([model(rng, *truth) for _ in range(12)], J)
        best = int(gaps.difference[:, 0].argmax())
        for case, row, named in (("best", best, None), ("named", 0, 0), ("best, as if named", best, best)):
            alarms[case].append(np.nanmin(differences.corrected(gaps.p, named)[0][row]) < 0.05)
    rates = {case: np.mean(some) for case, some in alarms.items()}
    print(rates)
    assert max(rates["best"], rates["named"]) <= 0.07 < rates["best, as if named"]


def test_a_clear_gap_survives_correction_for_50_models():
    rng = np.random.default_rng(3)
    truth = data_set(rng, 100)
    gaps = differences.paired_gaps([model(rng, *truth, skill=0.08 * (at == 0)) for at in range(50)], J)
    corrected, comparisons = differences.corrected(gaps.p, None)
    assert comparisons == 1225
    assert (corrected[0, 1:] < 0.05).all()


def test_with_one_track_a_video_it_is_the_paired_t_test():
    rng = np.random.default_rng(4)
    truth = np.arange(25), rng.beta(5, 2, 25)
    first, second = model(rng, *truth, skill=0.03), model(rng, *truth)
    gaps, plain = differences.paired_gaps([first, second], J), stats.ttest_rel(first.tracks["J"], second.tracks["J"])
    low, high = plain.confidence_interval()
    assert gaps.difference[0, 1] == pytest.approx((low + high) / 2)
    assert gaps.margin[0, 1] == pytest.approx((high - low) / 2, rel=0.04)


def test_a_copy_does_not_differ_and_one_video_proves_nothing():
    rng = np.random.default_rng(5)
    one = model(rng, *data_set(rng, 10))
    assert differences.paired_gaps([one, one], J).p[0, 1] == 1
    truth = data_set(rng, 1)
    assert np.isnan(differences.paired_gaps([model(rng, *truth), model(rng, *truth)], J).p[0, 1])


def test_holm_by_hand():
    corrected = differences.holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    np.testing.assert_allclose(corrected, [0.09, np.nan, 0.04, 0.09, 0.6])
