import json
import shutil

import pytest
from support import cases, datasets, long_rvos, oracle
from support.scoring import has, strips
from support.sweeps import command, cut_small

IDS = strips("....", "11..", "11..", "....", "....")
EXPRESSIONS = {"0": (1, "static"), "1": (2, "static+dynamic")}


@pytest.fixture
def index(truth, pred):
    datasets.dump(pred, {"bear/0": strips("1...", "1...", "....", "....", "....") > 0, "bear/1": IDS == 2})
    return long_rvos.write_truth(truth, {"bear": IDS}, EXPRESSIONS)


def test_a_frame_without_a_file_is_empty(index, score):
    """Something shows in three frames, and on both sides in one, whose J is 1/2. Object 2 is never seen."""
    result = score("long-rvos")
    has(result["static"], {"J": 2.5 / 5, "tIoU": 1 / 3, "vIoU": 0.5 / 3})
    has(result["hybrid"], {"J&F": 1, "tIoU": 1, "vIoU": 1})
    has(result["all"], {"J": 0.75, "tIoU": 2 / 3})
    assert result["dynamic"]["J"] is None and "empty in every scored frame: bear/1" in result.warnings
    assert json.loads(result.official("hybrid_valid.json")) == {"bear_1": [1, 1, 1, 1]}
    assert json.loads(result.official("dynamic_valid.json")) == {}


def test_a_missing_frame_counts_as_one_in_which_something_shows(index, score, pred):
    (pred / "bear/0/00004.png").unlink()
    has(score("long-rvos", missing="zero")["static"], {"J": 1.5 / 5, "tIoU": 1 / 4, "vIoU": 0.5 / 4})


def test_scores_follow_the_formulas_however_the_gaps_fall(score, truth, pred, monkeypatch):
    cut_small(monkeypatch)
    tracks = cases.build("long-rvos", truth, pred, seed=1)
    assert not all(mask.any() for truths, _ in tracks.values() for mask in truths)
    for key, row in score("long-rvos").tracks.items():
        has(row, oracle.track_scores(*tracks[key]) | long_rvos.overlap_in_time(*tracks[key]))


@pytest.mark.parametrize("track", ["0", "1"])
def test_an_empty_frame_has_the_size_of_the_videos_other_masks(track, index, refused, pred):
    datasets.write(pred / f"bear/{track}/00000.png", IDS[0, :2] > 0)
    refused("long-rvos", saying=[f"bear/{track}/00000.png", "20 x 2, but the truth is 20 x 4"])


def test_a_video_without_any_true_file_is_refused(index, refused, truth):
    long_rvos.write_truth(truth, {"bear": IDS, "kite": IDS}, EXPRESSIONS)
    shutil.rmtree(truth / "valid/Annotations/kite")
    refused("long-rvos", saying=["lacks the true masks of 1 listed video: kite\nIt has those of bear."])


def test_a_split_without_masks_can_be_checked(index, truth, pred):
    shutil.rmtree(truth / "valid/Annotations")
    (pred / "bear/1/00003.png").unlink()
    ended = command("check", "long-rvos", "--truth", truth, "--pred", pred)
    assert ended.status == 2 and "9 of 10 masks" in ended.stdout


def test_true_files_under_other_names_do_not_pass_for_absence(index, refused, truth):
    for path in list(truth.rglob("*.png")):
        path.rename(path.with_name(f"0{path.name}"))
    refused("long-rvos", saying=["bear/1/000001.png", "named like no listed frame"])


def test_an_unknown_type_is_refused(index, refused):
    index.write_text(index.read_text().replace("static+dynamic", "both"))
    refused("long-rvos", saying=["meta_expressions.json, video bear, expression 1", "'both'", "static+dynamic"])


def test_a_video_without_expressions_is_left_out_with_a_warning(index, score):
    videos = json.loads(index.read_text())["videos"]
    datasets.write(index, {"videos": videos | {"kite": videos["bear"] | {"expressions": {}}}})
    result = score("long-rvos")
    assert list(result.tracks) == ["bear/0", "bear/1"]
    assert "videos left out" in result.warnings and "kite" in result.warnings
