import pytest
from support import cases, datasets
from support.scoring import has, strips

IDS = strips("11.2", "11.2")
NOTHING, ONE_COLUMN = IDS < 0, strips("....", "..1.") > 0
EXPRESSIONS = {"0": [1], "1": [2], "2": [], "3": [], "4": []}
GUESSES = {"bear/0": IDS == 1, "bear/1": NOTHING, "bear/2": NOTHING, "bear/3": NOTHING, "bear/4": ONE_COLUMN}


@pytest.fixture
def bear(truth, pred):
    datasets.mevisv2(truth, {"bear": IDS}, {"bear": EXPRESSIONS})
    datasets.dump(pred, GUESSES)


def test_declining_is_predicting_nothing_in_every_frame(bear, score):
    """The tracks' J are 1, 0, 1, 1 and 1/2. One of two targets is answered, and two of three others are declined."""
    result = score("mevisv2")
    has(result["all"], {"J&F": 0.7, "N_acc": 2 / 3, "T_acc": 0.5, "Final": (0.7 + 2 / 3 + 0.5) / 3})
    has(result["target"], {"J": 0.5, "N_acc": None})
    has(result["no_target"], {"J": 2.5 / 3, "F": 2.5 / 3})
    assert not result.warnings


@pytest.mark.parametrize(("track", "expected"), [("0", {"T_acc": 0}), ("2", {"N_acc": 1 / 3})])
def test_a_missing_frame_makes_its_track_wrong(track, expected, bear, score, pred):
    (pred / f"bear/{track}/00001.png").unlink()
    has(score("mevisv2", missing="zero")["all"], expected)


def test_the_second_versions_index_wins(bear, score, truth):
    datasets.referring(truth, {"bear": IDS}, {"bear": {"0": [1], "1": [2]}}, "anno_id", "valid_u")
    assert len(score("mevisv2").tracks) == 5
    (truth / "valid_u/meta_expressions_v2.json").unlink()
    has(score("mevisv2")["all"], {"J": 0.5, "N_acc": None, "Final": None})


def test_a_video_in_which_no_expression_has_a_target(score, truth, pred):
    datasets.mevisv2(truth, {"bear": IDS, "void": IDS}, {"bear": {"0": [1]}, "void": {"0": []}})
    datasets.results_json(pred / "results.json", {"bear/0": IDS == 1, "void/0": NOTHING})
    has(score("mevisv2")["all"], {"J&F": 1, "Final": 1})


def test_the_truth_is_refused_as_a_prediction(refused, truth, pred):
    cases.build("mevisv2", truth, pred)
    refused("mevisv2", pred=truth / "valid_u/mask_dict.json", saying=["mask_dict.json", "object"])
