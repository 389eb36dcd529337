import numpy as np
import pytest
from support import cases, datasets, oracle
from support.scoring import has, strips


def test_the_last_quarter_void_and_a_higher_id(score, truth, pred):
    """Of five scored frames the last two count. Their J is 1/2, as predicted void costs, and 1."""
    datasets.vost(truth, {"cut": strips(*["1v.."] * 7)})
    datasets.dump(pred, {"cut": strips("1...", "....", "1..2", "1...", "11..", "1...", "....")})
    result = score("vost")
    has(result["all"], {"J": 0.7, "J_recall": 0.6, "J_tr": 0.75, "J_tr_recall": 0.5, "J_tr_decay": -0.5})
    assert "F" not in result["all"] and "id 2" in result.warnings
    assert result.official("global_results-val.csv").splitlines() == [
        "J-Mean,J-Recall,J-Decay,J_last-Mean,J_last-Recall,J_last-Decay",
        "0.700,0.600,-0.250,0.750,0.500,-0.500",
    ]
    assert result.official("per-sequence_results-val.csv") == "Sequence,J-Mean,J_last-Mean\ncut_1,0.700,0.750\n"


def test_scores_follow_the_formulas_at_every_length(score, truth, pred):
    rng = np.random.default_rng(0)
    videos = {f"v{length}": cases.wandering(rng, length, 1) for length in (3, 4, 5, 6, 7, 12, 19)}
    guesses = {name: cases.flawed(rng, ids) for name, ids in videos.items()}
    result = score("vost", datasets.vost(truth, videos), datasets.dump(pred, guesses))
    for name, ids in videos.items():
        j = np.array([oracle.region_j(g > 0, p > 0) for g, p in zip(ids[1:-1], guesses[name][1:-1], strict=True)])
        for prefix, own in (("J", j), ("J_tr", j[3 * len(j) // 4 :])):
            expected = {
                prefix: own.mean(),
                f"{prefix}_recall": (own > 0.5).mean(),
                f"{prefix}_decay": oracle.decay(own),
            }
            has(result.tracks[f"{name}/1"], expected)
    assert result["all"]["J_tr"] == pytest.approx(np.mean([*result.column("J_tr").values()]))
