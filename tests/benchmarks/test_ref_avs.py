import math

import cv2
import numpy as np
import pytest
from support import datasets, oracle
from support.scoring import has, strips


def ten(frame):
    return strips(*[frame] * 10) > 0


def test_both_families_of_scores(score, truth, pred):
    half_absent = np.concatenate([ten("11..")[:5], ten("....")[:5]])
    rows = [("a_x_1", "test_s", half_absent), ("a_x_2", "test_u", ten("11..")), ("a_x_3", "test_n", None)]
    datasets.ref_avs(truth, [*rows, ("a_x_4", "TODO", None)])
    null = np.concatenate([ten("1111")[:5], ten("....")[:5]])
    datasets.dump(pred, {"a_x_1": ten("1..."), "a_x_2": ten("...."), "a_x_3": null})
    result = score("ref-avs")
    has(result["seen"], {"J": 1 / 4, "F": 1 / 3, "J_official": (1 / 2 + 3 / 4) / 2, "F_official": 0.65 / 0.8})
    # An empty prediction still earns what predicting the whole frame would.
    has(result["unseen"], {"J": 0, "F": 0, "J_official": 0, "F_official": 0.65 / 1.15})
    assert result["null"] == pytest.approx({"S": 0.5, "S_official": math.sqrt(0.5)})


def test_the_official_family_averages_groups_of_four(score, truth, pred):
    datasets.ref_avs(truth, [(f"{'ab'[n % 2]}_x_{n}", "val", ten("1.")) for n in range(5)])
    datasets.dump(pred, {f"{'ab'[n % 2]}_x_{n}": ten("1." if n == 4 else "..") for n in range(5)})
    result = score("ref-avs", split="val")
    assert list(result.scores) == ["val"]
    has(result["val"], {"J": 1 / 5, "J_official": 1 / 2})


def test_a_repeated_uid_counts_again_with_its_own_truth(score, truth, pred):
    datasets.ref_avs(truth, [("a_x_1", "test_s", ten(frame)) for frame in ("1.", "11", ".1")])
    datasets.dump(pred, {"a_x_1": ten("1.")})
    result = score("ref-avs")
    assert result.column("J") == {"a/a_x_1": 1, "a/a_x_1#2": 0.5, "a/a_x_1#3": 0}
    assert set(result["null"].values()) == {None}


def test_the_truth_is_shrunk_for_a_prediction_of_256_pixels(score, truth, pred):
    masks, guess = np.zeros((10, 300, 517), bool), np.zeros((10, 256, 256), bool)
    masks[:, 31:200:3, 77:301], guess[:, 20:150, 30:140] = True, True
    datasets.ref_avs(truth, [("a_x_1", "test_s", masks)])
    datasets.dump(pred, {"a_x_1": guess})
    shrunk = [cv2.resize(mask.astype(np.uint8) * 255, (256, 256)) > 0 for mask in masks]
    expected = oracle.ref_avs_scores([(shrunk, guess)])
    has(score("ref-avs")["seen"], {name: expected[name] for name in ("J", "F", "J_official", "F_official")})


def test_missing_frames_take_the_worst_score_in_both_families(score, truth, pred):
    rows = [("a_x_1", "test_s", ten("..")), ("a_x_2", "test_n", None), ("a_x_3", "test_u", ten("1."))]
    datasets.ref_avs(truth, rows)
    datasets.dump(pred, {"a_x_1": ten("..")[:5]})
    result = score("ref-avs", missing="zero")
    assert result["null"] == {"S": 1, "S_official": 1}
    assert (result["seen"]["J_official"], result["unseen"]["F_official"]) == (0.5, 0)


def test_a_users_subset_never_merges_the_benchmarks(score, truth, pred, tmp_path):
    datasets.ref_avs(truth, [("a_x_1", "test_s", ten("1.")), ("a_x_2", "test_n", None)])
    datasets.dump(pred, {"a_x_1": ten("11"), "a_x_2": ten("11")})
    result = score("ref-avs", subsets=datasets.write(tmp_path / "tags.csv", "video,subset\na,val"))
    assert list(result.scores) == ["seen", "unseen", "null", "seen/val", "null/val"]


@pytest.mark.parametrize(
    ("index", "saying"),
    [
        ("vid,uid,split\na,a_x_1,test_s", ["metadata.csv", "no header", "fid"]),
        ("vid,uid,split,fid\na,,test_s,0", ["metadata.csv, line 2", "uid is empty"]),
        ("vid,uid,split,fid\na,a_x_1,test_s,3", ["gt_mask", "a/fid_3", "without true masks"]),
    ],
)
def test_a_bad_index_is_refused(index, saying, refused, truth, pred):
    datasets.ref_avs(truth, [("a_x_1", "test_s", ten("1."))])
    datasets.dump(pred, {"a_x_1": ten("1.")})
    datasets.write(truth / "metadata.csv", index)
    refused("ref-avs", saying=saying)


def test_a_missing_null_row_costs_as_much_as_the_worst_prediction(score, truth, pred):
    datasets.ref_avs(truth, [(f"a_x_{n}", "test_n", None) for n in range(2)])
    datasets.dump(pred, {"a_x_0": np.zeros((10, 360, 640), bool)})
    has(score("ref-avs", missing="zero")["null"], {"S": 0.5, "S_official": math.sqrt(0.5)})
