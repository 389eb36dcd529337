"""How often the test between methods errs, for each kind of score. docs/compare.md quotes what this prints."""

import functools

import numpy as np
import pytest
from support.studies import KINDS, study

from ray_eval.scores import bootstrap, seeds

STUDIES = 600


@pytest.mark.parametrize(
    ("kind", "counts", "of_seeds"),
    [
        *((kind, (3, 3), 0.015) for kind in KINDS),
        ("mean", (2, 2), 0.015),
        ("mean", (3, 1), 0.015),
        ("mean", (5, 5), 0.04),
    ],
)
def test_equal_methods_differ_in_at_most_about_5_of_100_studies(kind, counts, of_seeds, monkeypatch):
    monkeypatch.setattr(seeds, "resample", functools.partial(bootstrap.resample, draws=200))
    rng, alarms = np.random.default_rng(2), []
    for _ in range(STUDIES):
        methods = study(rng, KINDS[kind], counts, of_seeds, of_videos=0.05)
        alarms.append(seeds.method_gaps(methods, methods[0][0].headline)[0].p[0, 1] < 0.05)
    print(f"{kind}, {counts} seeds: false alarms {np.mean(alarms):.3f}")
    assert 0.01 <= np.mean(alarms) <= 0.07
