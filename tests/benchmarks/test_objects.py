"""Benchmarks of object ids, on strips whose scores can be worked out by hand.

The tolerance is one pixel and a strip is five wide, so an edge between strips matches only an edge in the same place.
"""

import json
from functools import partial

import numpy as np
import pytest
from support import datasets, oracle
from support.scoring import has, strips

# Of 8000 pixels each. In a frame of a few pixels, MOSEv2's off-centre disk is empty and nothing matches.
large = partial(strips, scale=20)


def test_davis16_scores_inner_frames_and_takes_any_value_as_the_object(score, truth, pred):
    datasets.davis16(truth, {"bear": strips("1...", "12..", ".11.", "1...")})
    datasets.dump(pred, {"bear": [None, *(strips("1...", ".111") > 0), None]})
    result = score("davis16")
    # The second frame shares one of two true edges, and predicts no other: F = 2 * 1 * 0.5 / 1.5.
    has(result.tracks["bear/1"], {"J": (1 / 2 + 2 / 3) / 2, "F": (0 + 2 / 3) / 2, "J_recall": 0.5, "frames": 2})
    has(result["all"], {"cum_IoU": 3 / 5, "Prec@0.5": 0.5, "Prec@0.7": 0, "J_jitter": 1 / 6, "box_IoU": 7 / 12})


def test_davis16_reads_the_list_of_frames_of_its_own_release(score, refused, truth, pred):
    videos = dict.fromkeys(["bear", "kite"], strips("1.", "1.", "1."))
    datasets.dump(truth / "Annotations/480p", videos)
    lines = [f"/JPEGImages/480p/bear/0000{t}.jpg /Annotations/480p/bear/0000{t}.png \n" for t in range(3)]
    datasets.write(truth / "ImageSets/480p/val.txt", "".join(lines))
    datasets.dump(pred, videos)
    assert list(score("davis16").tracks) == ["bear/1"]
    (truth / "Annotations/480p/bear/00002.png").unlink()
    refused("davis16", saying=["bear/00002.png", "without a true mask"])


def test_davis17_averages_over_tracks_and_writes_the_official_files(score, truth, pred):
    datasets.davis17(truth, {"bear": strips("12v.", "12v3", "12v3", "...."), "kite": strips("1.", "1.", "1.")})
    datasets.dump(pred, {"bear": strips("....", "1.1.", "1...", "...."), "kite": strips("..", "1.", "..")})
    result = score("davis17")
    assert result.column("J") == {"bear/1": 0.75, "bear/2": 0, "kite/1": 1}
    has(result["all"], {"J": 1.75 / 3, "F": 1.75 / 3, "mean_IoU": 2.5 / 5, "cum_IoU": 3 / 6})
    assert result.official("global_results-val.csv").splitlines() == [
        "J&F-Mean,J-Mean,J-Recall,J-Decay,F-Mean,F-Recall,F-Decay",
        "0.583,0.583,0.500,-0.167,0.583,0.500,-0.167",
    ]
    assert result.official("per-sequence_results-val.csv").split() == [
        *("Sequence,J-Mean,F-Mean", "bear_1,0.750,0.750", "bear_2,0.000,0.000", "kite_1,1.000,1.000")
    ]


def test_splits_join(score, truth, pred):
    for split, name in (("train", "bear"), ("val", "kite"), ("test-dev", "pigs")):
        datasets.davis17(truth, {name: strips("1.", "1.", "1.")}, split)
        datasets.dump(pred, {name: strips("1.", "11", "1.")})
    result = score("davis17", split="train+val")
    assert list(result.tracks) == ["bear/1", "kite/1"] and result.official("global_results-train+val.csv")


def test_decay_is_right_past_256_frames(score, truth, pred):
    datasets.davis17(truth, {"long": strips(*["1."] * 403)})
    datasets.dump(pred, {"long": strips(*["1."] * 352, *[".."] * 51)})
    # Of 401 scored frames, the last quarter is 300 to 400, and 50 of those are missed.
    has(score("davis17")["all"], {"J_decay": 50 / 101, "F_decay": 50 / 101, "J_jitter": 1 / 400})


def test_undefined_scores_are_null_and_stay_out_of_means(score, truth, pred):
    datasets.davis17(truth, {"bear": strips("12.", "1..", "...")})
    datasets.dump(pred, {"bear": strips("...", "11.", "...")})
    result = score("davis17")
    has(result.tracks["bear/2"], {"J": 1, "F": 1, "box_IoU": None, "cum_IoU": None})
    has(result["all"], {"box_IoU": 0.5, "J_jitter": None})


@pytest.mark.parametrize("benchmark", ["davis17-unsupervised", "mosev2-unsupervised"])
def test_proposals_are_assigned_for_the_best_sum(benchmark, score, truth, pred):
    videos = {"bear": large("11.22.", "11.22."), "kite": large("1.2.", "1.2.")}
    (datasets.mosev2 if "mose" in benchmark else datasets.davis17_unsupervised)(truth, videos)
    datasets.dump(pred, {"bear": large("77.22.", "77.55."), "kite": large("..1.", "..1.")})
    result = score(benchmark)
    assert result.column("proposal") == {"bear/1": 7, "bear/2": 2, "kite/1": 0, "kite/2": 1}
    assert result.column("F") == {"bear/1": 1, "bear/2": 0.5, "kite/1": 0, "kite/2": 1}
    assert len(result.run.frames) == 8


def test_void_is_cleared_from_proposals(score, truth, pred):
    datasets.davis17_unsupervised(truth, {"bear": strips("1v..", "1v..")})
    datasets.dump(pred, {"bear": strips("11..", "111.")})
    has(score("davis17-unsupervised")["all"], {"J": (1 + 1 / 2) / 2, "F": (1 + 1 / 2) / 2})


def test_a_video_of_one_frame_counts_where_every_frame_does(score, truth, pred):
    datasets.davis17_unsupervised(truth, {"bear": strips("1.", "1."), "kite": strips("1.")})
    datasets.dump(pred, {"bear": strips("1.", "1."), "kite": strips("11")})
    assert score("davis17-unsupervised").column("J") == {"bear/1": 1, "kite/1": 0.5}


def test_ref_davis17_scores_each_annotator_with_matching(score, truth, pred):
    datasets.davis17_unsupervised(truth, {"bear": strips("1.2", "1.2")})
    frames = ["1.2", "2.1", "1..", "..."]
    datasets.dump(pred, {f"anno_{k}/bear": strips(frame, frame) for k, frame in enumerate(frames)})
    result = score("ref-davis17")
    assert [scores["J&F"] for scores in result.scores.values()] == [0.625, 1, 1, 0.5, 0]
    assert list(result.scores) == ["all", "anno_0", "anno_1", "anno_2", "anno_3"]
    assert "bear_2,0.000,0.000" in result.official("anno_2/per-sequence_results-val.csv")


def test_mosev2_scores_disappearance_and_reappearance(score, truth, pred):
    datasets.mosev2(truth, {"bear": large("1.", "..", "1.", "..", "..", "1.", "1."), "kite": large("1.", "1.", "1.")})
    datasets.dump(pred, {"bear": large("..", "1.", "1.", "1.", "..", "..", ".."), "kite": large("..", "19", "..")})
    result = score("mosev2")
    wrong = (1 / 8001 + 0) / 2  # J and Fdot of 8000 pixels against none
    has(result.tracks["bear/1"], {"J": (3 / 8001 + 2) / 5, "J&Fdot_d": (wrong + 1) / 2, "J&Fdot_r": (1 + wrong) / 2})
    has(result.tracks["kite/1"], {"J&Fdot": 1, "J&Fdot_d": None, "J&Fdot_r": None})
    has(result["all"], {"J&Fdot_d": (wrong + 1) / 2, "mean_IoU": 3 / 6})
    assert "kite: id 9" in result.warnings
    lines = result.official("scores.txt").splitlines()
    assert lines[:4] == ["J&F_new: 70.0", "J: 70.0", "F_new: 70.0", "disappear_J&F_new: 50.0"]
    assert lines[-1] == "Copy-Paste: 70.0,70.0,70.0,50.0,50.0,70.0,70.0"
    assert result.official("metrics.json").endswith('\n    },\n    "total_time": 0\n}')
    has(json.loads(result.official("metrics.json"))["kite_1"], {"J&F_new": 100, "reappear_J&F_new": None})


def test_fdot_is_stricter_for_a_small_object(score, truth, pred):
    ids = np.zeros((3, 300, 400), np.uint8)  # F tolerates 4 pixels, and Fdot 1
    ids[:, 100, 100] = 1
    datasets.mosev2(truth, {"bee": ids})
    datasets.dump(pred, {"bee": np.roll(ids, 4, 2)})
    has(score("mosev2")["all"], {"J": 1 / 3, "F": 1, "Fdot": 0})


@pytest.mark.parametrize("index", ["meta_valid.json", "valid/meta.json", None])
def test_mosev2_objects_come_from_the_index_or_from_all_true_frames(index, score, truth, pred):
    datasets.dump(truth / "valid/Annotations", {"bear": strips("13.", "1.5", "1..")})
    datasets.dump(pred, {"bear": strips("...", "1..", "...")})
    if index:
        datasets.write(truth / index, {"videos": {"bear": {"objects": {"1": {}, "5": {}}}}})
    assert list(score("mosev2").tracks) == (["bear/1", "bear/5"] if index else ["bear/1", "bear/3", "bear/5"])


def test_vos_scores_an_object_from_where_either_side_first_shows_it(score, truth, pred):
    datasets.dump(truth, {"bear": strips("1..7", "1...", "1...", "1v3.", "1v3.")})
    datasets.dump(pred, {"bear": strips("....", "1...", "1.3.", "1v3.", "....", "....")})
    result = score("vos")
    assert result.column("frames") == {"bear/1": 3, "bear/3": 2, "bear/255": 1}
    assert result.official("results.csv").splitlines() == [
        "sequence    ,obj,  J&F,    J,    F",
        "Global score,   , 83.3, 83.3, 83.3",
        "bear        ,001, 100.0, 100.0, 100.0",
        "bear        ,003, 50.0, 50.0, 50.0",
        "bear        ,255, 100.0, 100.0, 100.0",
    ]
    assert score("vos", all_frames=True).column("frames") == {"bear/1": 5, "bear/3": 3, "bear/7": 5, "bear/255": 2}


def test_vos_takes_sparse_truth_with_a_folder_per_object(score, truth, pred):
    masks = strips(*["1."] * 13) > 0
    sparse = [mask if t % 4 == 0 else None for t, mask in enumerate(masks)]
    datasets.dump(truth / "Annotations_6fps", {"sav_1/000": sparse, "sav_1/001": [None, *sparse[1:]]})
    datasets.write(truth / "JPEGImages_24fps/sav_1/00000.jpg", b"")
    datasets.dump(pred, {"sav_1/000": masks, "sav_1/001": [*[None] * 4, *masks[4:] | True]})
    result = score("vos")
    assert result.column("frames") == {"sav_1/000": 2, "sav_1/001": 1}
    assert result.column("J") == {"sav_1/000": 1, "sav_1/001": 0.5}


def test_vos_scores_still_images_with_all_frames(score, truth, pred):
    datasets.dump(truth, {"cat": strips("1."), "dog": strips("11")})
    datasets.dump(pred, {"cat": strips("1."), "dog": strips("1.")})
    assert score("vos", all_frames=True)["all"]["J"] == 0.75


@pytest.mark.parametrize("benchmark", ["davis17", "mosev2", "vos", "davis17-unsupervised"])
def test_objects_saved_apart_may_overlap(benchmark, score, truth, pred):
    ids, guesses = strips(*["112.."] * 3), {"bear/001": strips(*["111.."] * 3), "bear/2": strips(*["..1.."] * 3)}
    builders = {"mosev2": datasets.mosev2, "davis17-unsupervised": datasets.davis17_unsupervised}
    builders.get(benchmark, datasets.davis17)(truth, {"bear": ids})
    datasets.dump(pred, {folder: masks > 0 for folder, masks in guesses.items()})
    tracks = score(benchmark).tracks
    for label, masks in enumerate(guesses.values(), 1):
        expected = oracle.track_scores(ids == label, masks > 0, benchmark == "mosev2")
        has(tracks[f"bear/{label}"], {name: expected[name] for name in ("J", "F", "box_IoU")})
