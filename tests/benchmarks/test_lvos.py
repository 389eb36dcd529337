import zipfile

import numpy as np
import pytest
from support import cases, datasets, lvos
from support.lvos import frame_range
from support.scoring import comparison_text, has, strips
from support.sweeps import command, cut_small

from ray_eval import Evaluator, InputError
from ray_eval.report.score_table import score_table

IDS = strips(*["11.2."] * 5)
GUESS = strips(".....", "11.2.", "1....", "11.2.", "11...")


def one_video(truth, pred, ranges, name="bear", **options):
    lvos.write_truth(truth, {name: IDS}, {name: ranges}, **options)
    lvos.dump(pred, {name: GUESS})


@pytest.mark.parametrize(
    ("benchmark", "first", "second"), [("lvos", (1 + 0.5 + 1) / 3, 1), ("lvos-2023", (0 + 1 + 0.5 + 1 + 1) / 5, 1 / 3)]
)
def test_each_toolkit_scores_its_own_frames_of_each_object(benchmark, first, second, score, truth, pred):
    one_video(truth, pred, {1: frame_range(0, 5), 2: frame_range(2, 3)})
    assert score(benchmark).column("J") == pytest.approx({"bear/1": first, "bear/2": second})


def test_variability_is_the_root_of_the_rounded_variance(score, truth, pred):
    """Object 2 has the J&F 1, 0 and 1, whose variance is 2/9."""
    one_video(truth, pred, {1: frame_range(0, 5), 2: frame_range(0, 5)})
    assert score("lvos").tracks["bear/2"]["V"] == pytest.approx(0.2222**0.5, abs=1e-12)


@pytest.mark.parametrize("benchmark", ["lvos", "lvos-2023"])
def test_scores_follow_the_formulas(benchmark, score, truth, pred):
    tracks = cases.build(benchmark, truth, pred, ["bear", "kite", "pigs"], seed=3)
    result, rows = score(benchmark), {key: lvos.track_scores(*masks) for key, masks in tracks.items()}
    for key, row in rows.items():
        has(result.tracks[key], row)
    for name in ("J&F", "J", "F", "V"):
        halves = [np.mean([row[name] for key, row in rows.items() if ("bear" in key) == one]) for one in (True, False)]
        assert [result[subset][name] for subset in ("unseen", "seen", "all")] == pytest.approx(
            [*halves, sum(halves) / 2]
        )


@pytest.mark.parametrize(("benchmark", "unseen"), [("lvos", "3bvEjhOT"), ("lvos-2023", "UtEnRpiP")])
def test_each_toolkit_has_its_own_unseen_videos(benchmark, unseen, score, truth, pred):
    names = "3bvEjhOT", "UtEnRpiP", "058oeZ2p"
    lvos.write_truth(truth, dict.fromkeys(names, IDS), {name: {1: frame_range(0, 5)} for name in names})
    lvos.dump(pred, dict.fromkeys(names, IDS == 1))
    subsets = score(benchmark).column("subsets")
    assert {key[:-2] for key, tags in subsets.items() if tags == ["unseen"]} == {unseen, "058oeZ2p"}


@pytest.mark.parametrize("in_pieces", [False, True])
def test_frames_from_the_end_on_score_zero_and_need_no_file(in_pieces, score, truth, pred, monkeypatch):
    if in_pieces:
        cut_small(monkeypatch)
    ids = strips(*["11.2."] * 12)
    lvos.write_truth(truth, {"bear": ids}, {"bear": {1: frame_range(0, 14, end=56), 2: frame_range(3, 3, end=17)}})
    lvos.dump(pred, {"bear": ids[:11]})
    result = score("lvos", missing="skip")
    has(result.tracks["bear/1"], {"frames": 12, "J": 10 / 12, "F": 10 / 12, "missing_frames": 0})
    has(result.tracks["bear/2"], {"frames": 1, "J&F": 0})
    assert "frames at or past the `end` of 2 objects" in result.warnings


def test_a_video_of_which_no_frame_is_read_scores_zero(score, truth, pred):
    one_video(truth, pred, {1: frame_range(0, 5, end=2)})
    has(score("lvos").tracks["bear/1"], {"frames": 3, "J&F": 0})


def test_an_object_with_only_its_two_ends_is_left_out(score, truth, pred):
    one_video(truth, pred, {2: frame_range(0, 2), 1: frame_range(0, 5)}, folder="val", meta="meta.json")
    result = score("lvos")
    assert list(result.tracks) == ["bear/1"] and "objects left out" in result.warnings
    assert result.official("per-sequence_results-valid.csv").splitlines()[1].startswith("bear_2,0.833,")


def test_the_official_files_leave_undefined_scores_blank(score, truth, pred):
    one_video(truth, pred, {2: {key: f"{number:08}" for key, number in frame_range(0, 5).items()}})
    assert score("lvos").official("global_results-valid.csv").splitlines() == [
        "J&F-Mean,J-Mean,J-seen-Mean,J-unseen-Mean,F-Mean,F-seen-Mean,F-unseen-Mean,V-Mean,V-seen-Mean,V-unseen-Mean",
        ",,0.667,,,0.667,,,0.471,",
    ]


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        ({"end": 27}, "do not reach from 1 to 27"),
        ({"start": "one"}, "`start` cannot be 'one'"),
        ({"start": -4}, "`start` cannot be -4"),
        ({"frame_nums": 10**9}, "over the limit"),
    ],
)
def test_a_range_that_cannot_be_right_is_refused(change, saying, refused, truth, pred):
    one_video(truth, pred, {1: frame_range(0, 5) | change})
    refused("lvos", saying=["valid_meta.json, video bear, object 1", saying])


def test_a_true_frame_that_is_lacking_is_refused(refused, truth, pred):
    one_video(truth, pred, {1: frame_range(0, 5)})
    next(truth.rglob("00000011.png")).unlink()
    refused("lvos", saying=["bear/00000011.png", "without a true mask"])


def test_first_masks_alone_are_a_servers_split(refused, truth, pred, tmp_path):
    lvos.write_truth(truth, {"bear": IDS[:1]}, {"bear": {1: frame_range(0, 5)}})
    lvos.dump(pred, {"bear": GUESS})
    refused("lvos", saying=["scored by a server", "check lvos --pack"])
    assert command("check", "lvos", "--truth", truth, "--pred", pred, "--pack", tmp_path / "up.zip").status == 0
    with zipfile.ZipFile(tmp_path / "up.zip") as archive:
        assert sorted(archive.namelist()) == [f"bear/{number:08}.png" for number in (1, 6, 11, 16, 21)]


def test_a_list_of_unseen_videos_that_names_none_gets_a_warning(score, truth, pred):
    one_video(truth, pred, {1: frame_range(0, 5), 2: frame_range(0, 5)}, unseen=["bear,kite"])
    assert "unseen_videos.txt names none" in score("lvos").warnings
    datasets.write(truth / "valid/unseen_videos.txt", "\ufeffbear \r\n".encode())
    assert score("lvos")["unseen"]["J"] == pytest.approx(0.75)


def test_an_evaluator_drops_the_ends_of_an_objects_own_frames():
    evaluator = Evaluator("lvos")
    evaluator.add("bear", IDS[2:] == 2, GUESS[2:] == 2, track=2, subsets="seen")
    assert evaluator.scores()["seen"]["J"] == 1


def three_videos(truth, pred, unseen):
    """The J of bear is 1, of kite 1/2 and of pigs 0."""
    names = "bear", "kite", "pigs"
    lvos.write_truth(truth, dict.fromkeys(names, IDS), {name: {1: frame_range(0, 5)} for name in names}, unseen)
    lvos.dump(pred, {"bear": IDS, "kite": strips(*["1...."] * 5), "pigs": IDS * 0})


def test_a_mistyped_unseen_video_gets_a_warning(score, truth, pred):
    three_videos(truth, pred, ["bear", "kyte"])
    assert "unseen_videos.txt names 1 video that is not in this split: kyte" in score("lvos").warnings


def test_the_result_says_which_list_of_unseen_videos_was_used(score, truth, pred, tmp_path):
    signatures = set()
    for unseen, j in ((None, None), (["bear"], 0.625), (["pigs"], 0.375)):
        three_videos(truth, pred, unseen)
        result = score("lvos", out=tmp_path / "run")
        has(result["all"], {"J": j})
        signatures.add(signature := result.run.signatures["model"])
        assert ("|unseen:" in signature) == ("unseen_videos.txt" in score_table(result.run)) == bool(unseen)
    assert len(signatures) == 3 and "unseen_videos.txt" in comparison_text([result.run])


def test_runs_with_other_unseen_videos_are_not_ranked_together(score, truth, pred):
    runs = []
    for unseen in (["bear"], ["bear", "of another split"], ["pigs"]):
        three_videos(truth, pred, unseen)
        runs.append(score("lvos").run)
    assert "J&F on 3 videos" in comparison_text(runs[:2])
    with pytest.raises(InputError, match=r"all rests on seen, and their subset seen differs: only .* has pigs/1"):
        comparison_text(runs[1:])
