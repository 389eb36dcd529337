"""ReVOS."""

import csv
import json
import shutil

import numpy as np
import pytest
from support import cases, datasets, oracle, revos
from support.scoring import has, strips

IDS = strips("11.2.", "11.2.")  # 100 pixels a frame, of which 60 are foreground
EXPRESSIONS = {"0": (0, [1]), "1": (0, [2]), "2": (1, [1]), "3": (2, [])}
GUESSES = {
    "bear/0": IDS == 1,
    "bear/1": strips("...1.", ".....") > 0,
    "bear/2": strips("111..", "11...") > 0,
    "bear/3": strips("11111", ".....") > 0,
}


@pytest.fixture
def bear(truth, pred):
    revos.write_truth(truth, {"bear": IDS}, {"bear": EXPRESSIONS})
    datasets.dump(pred, GUESSES)


def robustness(wrong, foreground):
    return 1 - wrong / (foreground + 1e-6)


def test_all_is_the_mean_of_referring_and_reasoning_without_the_no_target_tracks(bear, score):
    result = score("revos")
    referring = {"J": 3 / 4, "F": 3 / 4, "J&F": 3 / 4, "A": 0.95, "R": 1, "R_255": 1}
    reasoning = {"J": 5 / 6, "F": 1 / 2, "J&F": 2 / 3, "A": 0.9, "R": (robustness(20, 60) + 1) / 2, "R_255": 1 / 2}
    assert list(result.scores) == ["all", "referring", "reasoning", "no_target"]
    has(result["referring"], referring)
    has(result["reasoning"], reasoning)
    has(result["all"], {name: (referring[name] + reasoning[name]) / 2 for name in referring})
    # A mask that fills the frame has no boundary, like the empty truth.
    has(result["no_target"], {"J": 1 / 2, "F": 1, "A": 1 / 2, "R": 1 / 2, "R_255": 1 / 2})


@pytest.mark.parametrize("seed", range(2))
def test_scores_follow_the_formulas(seed, score, truth, pred):
    cases.build("revos", truth, pred, seed=seed)
    result, rows = score("revos"), revos.rows(seed=seed)
    assert result.tracks.keys() == rows.keys()
    for name, row in rows.items():
        has(result.tracks[name], row)
    for subset, expected in revos.scores(rows).items():
        has(result[subset], expected)
    assert not result.warnings


@pytest.mark.parametrize("saved_as", ["folder", "wrapped archive", "json"])
def test_videos_are_named_by_paths_of_any_depth_whose_last_parts_may_be_equal(saved_as, score, truth, pred, tmp_path):
    names = ["LV-VIS/train/00053", "OVIS/00053", "TAO/val/LaSOT/-a_b", "00053"]
    tracks = cases.build("revos", truth, pred, names)
    if saved_as == "wrapped archive":
        pred = datasets.zipped(pred, tmp_path / "pred.zip", "run/Annotations/")
    elif saved_as == "json":
        videos = {name: {} for name in names}
        for key, (_, masks) in tracks.items():
            name, _, expression = key.rpartition("/")
            frames = datasets.frame_names(len(masks))
            videos[name][expression] = {"frames": frames, "prediction_masks": list(map(datasets.rle, masks))}
        pred = datasets.write(tmp_path / "results.json", videos)
    found, rows = score("revos", pred=pred).tracks, revos.rows(names)
    assert {row["video"] for row in found.values()} == set(names)
    for name, row in rows.items():
        has(found[name], row)


def test_frames_pair_with_masks_by_their_place_in_the_list(score, truth, pred):
    ids, frames = strips("1...", "11..", "111."), ["10", "9", "frame0008"]
    revos.write_truth(truth, {"bear": ids}, {"bear": {"0": (0, [1])}})
    datasets.edit_json(
        truth / "meta_expressions_valid_.json", lambda index: index["videos"]["bear"].update(frames=frames)
    )
    for name, mask in zip(frames, strips("1...", "11..", "1111") > 0, strict=True):
        datasets.write(pred / f"bear/0/{name}.png", mask)
    has(score("revos").tracks["bear/0"], {"J": 2.75 / 3, "R": (2 + robustness(20, 60)) / 3})


def test_a_list_of_foregrounds_counts_their_overlap_twice(score, truth, pred):
    parts = list(strips("111..", ".111.") > 0)
    videos = dict.fromkeys(["listed", "united"], strips("1...."))
    foregrounds = {"listed": [parts], "united": [parts[0] | parts[1]]}
    revos.write_truth(truth, videos, {name: {"0": (0, [1])} for name in videos}, foregrounds)
    datasets.dump(pred, {f"{name}/0": strips("1...1") > 0 for name in videos})
    expected = {"listed/0": robustness(20, 120), "united/0": robustness(20, 80)}
    assert score("revos").column("R") == pytest.approx(expected, abs=1e-12)


def test_without_foreground_one_wrong_pixel_costs_all_robustness(score, truth, pred):
    ids, speck = strips("..", ".."), np.zeros((2, 4, 10), bool)
    speck[0, 0, 0] = True
    revos.write_truth(truth, {"bear": ids}, {"bear": {"0": (2, [])}})
    datasets.dump(pred, {"bear/0": speck})
    has(score("revos")["no_target"], {"J": 0.5, "A": 79 / 80, "R": 0.5, "R_255": 0.5})


def test_files_of_ones_and_of_255_both_give_both_kinds_of_robustness(score, truth, pred):
    ids = strips("11..", scale=5)
    guess = ids > 0
    guess[0, 0, -2:] = True
    revos.write_truth(truth, {"bear": ids}, {"bear": {"0": (0, [1]), "1": (1, [1])}})
    datasets.dump(pred, {"bear/0": guess, "bear/1": guess.astype(np.uint8)})
    tracks = score("revos").tracks
    for name in ("bear/0", "bear/1"):
        has(tracks[name], {"A": 0.999, "R": robustness(2, 1000), "R_255": robustness(510, 1000)})


def test_overlapping_targets_are_united(score, truth, pred):
    revos.write_truth(truth, {"bear": strips("112.")}, {"bear": {"0": (0, [1, 2])}})
    datasets.edit_json(truth / "mask_dict.json", lambda masks: masks.update({"2": [datasets.rle(strips(".11.")[0])]}))
    datasets.dump(pred, {"bear/0": strips("111.") > 0})
    has(score("revos").tracks["bear/0"], {"J": 1, "A": 1, "R": 1, "R_255": 1})


def test_another_split_shares_the_masks_and_all_is_null_without_reasoning_tracks(bear, score, truth):
    shutil.copy(truth / "meta_expressions_valid_.json", truth / "meta_expressions_train_.json")
    datasets.edit_json(
        truth / "meta_expressions_train_.json", lambda index: index["videos"]["bear"]["expressions"].pop("2")
    )
    result = score("revos", split="train")
    has(result["referring"], {"J": 3 / 4})
    assert set(result["reasoning"].values()) == set(result["all"].values()) == {None}


def test_a_missing_frame_is_refused_or_scores_zero_in_everything(bear, score, refused, pred):
    (pred / "bear/0/00001.png").unlink()
    shutil.rmtree(pred / "bear/3")
    refused("revos", saying=["bear/0/00001.png", "bear/3", "--missing"])
    result, names = score("revos", missing="zero"), ["J", "F", "A", "R", "R_255"]
    has(result.tracks["bear/0"], dict.fromkeys(names, 0.5))
    has(result["no_target"], dict.fromkeys(names, 0))


def test_the_official_files_hold_rounded_tracks_and_their_means(score, truth, pred):
    names = ["set/a_1", "kite"]
    cases.build("revos", truth, pred, names)
    result, expected = score("revos"), revos.rows(names)
    table = list(csv.DictReader(result.official("revos_valid.csv").splitlines()))
    assert list(table[0]) == ["video_name", "exp_id", "exp", "videxp", "J", "F", "JF", "A", "R", "type_id"]
    assert sorted(f"{row['video_name']}/{row['exp_id']}" for row in table) == sorted(expected)
    for row in table:
        video, key = row["video_name"], row["exp_id"]
        assert (row["exp"], row["videxp"]) == (f'the "{key}", at left', f"{video}_{key}")
        assert row["type_id"] == str(revos.EXPRESSIONS[key][0])
        for theirs, ours in {"J": "J", "F": "F", "JF": "J&F", "A": "A", "R": "R"}.items():
            value = float(row[theirs])
            assert value == round(value, 2) == pytest.approx(100 * expected[f"{video}/{key}"][ours], abs=0.00500001)

    halves = {
        half: oracle.means({name: float(row[name]) for name in "JFAR"} for row in table if row["type_id"] == type_id)
        for half, type_id in (("referring", "0"), ("reason", "1"))
    }
    halves["overall"] = oracle.means(halves.values())
    means = {half: pytest.approx(row | {"JF": (row["J"] + row["F"]) / 2}, abs=1e-9) for half, row in halves.items()}
    assert json.loads(result.official("revos_valid.json")) == means


@pytest.mark.parametrize("fields", [{"type_id": 3}, {"type_id": -1}, {"type_id": "reasoning"}, {}])
def test_a_bad_or_absent_type_id_is_refused(fields, bear, refused, truth):
    entry = {"exp": "it", "anno_id": [1], **fields}
    path = truth / "meta_expressions_valid_.json"
    datasets.edit_json(path, lambda index: index["videos"]["bear"]["expressions"].update({"2": entry}))
    refused("revos", saying=[path.name, "bear", "type_id"])


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param(lambda videos: videos.update(kite=videos.pop("bear")), id="no entry"),
        pytest.param(lambda videos: videos["bear"].clear(), id="no masks"),
        pytest.param(lambda videos: videos["bear"]["masks_rle"].pop(), id="too few"),
        pytest.param(lambda videos: videos["bear"]["masks_rle"].append(datasets.rle(IDS[0])), id="too many"),
        pytest.param(lambda videos: videos["bear"]["masks_rle"][1].update(counts=[3, 4]), id="short runs"),
    ],
)
def test_a_bad_foreground_is_refused(edit, bear, refused, truth):
    datasets.edit_json(truth / "mask_dict_foreground.json", edit)
    refused("revos", saying=["mask_dict_foreground.json", "bear"])


def test_truth_without_the_file_of_foregrounds_is_refused(bear, refused, truth):
    (truth / "mask_dict_foreground.json").unlink()
    refused("revos", saying=["mask_dict_foreground.json"])


def test_a_users_subset_is_a_plain_mean_over_its_tracks(bear, score, tmp_path):
    tags = datasets.write(
        tmp_path / "tags.csv", "video,track,subset\nbear,0,mine\nbear,1,mine\nbear,2,mine\nbear,,whole"
    )
    result = score("revos", subsets=tags)
    has(result["mine"], {"J": (1 + 1 / 2 + 5 / 6) / 3, "A": 2.8 / 3})
    has(result["whole"], {"J": (1 + 1 / 2 + 5 / 6 + 1 / 2) / 4, "A": 3.3 / 4})
