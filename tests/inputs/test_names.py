"""Frames are paired by number, roots are found, and litter is passed over."""

import re
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image
from support import cases, datasets, s3
from support.scoring import strips

from ray_eval.benchmarks.registry import BENCHMARKS

VIDEO = [name for name in cases.WITH_PNG_PREDICTIONS if name != "phrasecut"]
MOVING = strips("1...", ".1..", "..1.", "...1", "1...")


def rename(folder, pattern):
    """`pattern` gives a new name from a frame's number."""
    moves = {path: path.with_name(pattern(int(path.stem))) for path in folder.rglob("*.png")}
    contents = {new: old.read_bytes() for old, new in moves.items()}
    for old in moves:
        old.unlink()
    for new, content in contents.items():
        new.write_bytes(content)


@pytest.mark.parametrize("benchmark", VIDEO)
def test_frames_are_paired_by_number(benchmark, score, truth, pred):
    cases.build(benchmark, truth, pred)
    expected = score(benchmark).scores
    rename(pred, lambda n: f"sam2_frame{n:03}_480p.PNG")
    assert score(benchmark).scores == expected


@pytest.mark.parametrize(
    "pattern", ["{}.png", "{:08}.png", "{:05}.jpg.png", "{:05}_mask.png", "20240101-{}.png", "m ({}).Png", "é{}.png"]
)
def test_names_that_sort_otherwise_than_the_frames(pattern, score, truth, pred):
    masks = np.concatenate([MOVING] * 3)
    datasets.dump(truth, {"bear": masks})
    datasets.dump(pred, {"bear": masks}, pattern)
    assert score("vos")["all"]["J"] == score("vos", pred, truth)["all"]["J"] == 1


def test_phrasecut_takes_any_case_of_suffix_but_no_other_name(score, refused, truth, pred):
    cases.build("phrasecut", truth, pred)
    expected = score("phrasecut").scores
    (pred / "7__2.png").rename(pred / "7__2.PNG")
    assert score("phrasecut").scores == expected
    (pred / "7__2.PNG").rename(pred / "9__2.png")
    refused("phrasecut", saying=["7__2.png", "--missing"])


@pytest.mark.parametrize("benchmark", ["davis17", "mosev2", "vos", "davis17-interactive", "mosev2-interactive"])
def test_a_folder_per_object_scores_as_ids_do(benchmark, score, refused, truth, pred):
    cases.build(benchmark, truth, pred, ["bear"])
    expected = score(benchmark).scores
    for path in list(pred.rglob("*.png")):
        for n in (1, 2, 3):
            datasets.write(path.parent / f"{n:03}" / path.name, np.array(Image.open(path)) == n)
        path.unlink()
    assert score(benchmark).scores == expected
    shutil.rmtree(min(pred.rglob("002")))
    refused(benchmark, saying=["bear/002", "--missing"])


@pytest.mark.parametrize(
    ("folders", "saying"),
    [
        (["bear/0", "bear/1"], ["bear/0", "0 is the background"]),
        (["bear/1", "bear/001"], ["001", "share an object id"]),
        (["bear/1", "bear/2"], ["bear/2", "highest is 1"]),
        (["bear/1", "bear"], ["bear", "both masks of ids and a folder per object"]),
    ],
)
def test_doubtful_object_folders_are_refused(folders, saying, refused, truth, pred):
    datasets.davis17(truth, {"bear": MOVING})
    datasets.dump(pred, dict.fromkeys(folders, MOVING > 0))
    refused("davis17", saying=saying)


@pytest.mark.parametrize("twin", ["2.png", "00002.PNG", "00002 (1).png", "00002 - Copy.png", "overlay_00002.png"])
def test_two_files_for_one_frame_are_refused_on_either_side(twin, refused, truth, pred, tmp_path):
    datasets.dump(truth, {"bear": MOVING})
    archive = datasets.zipped(truth, tmp_path / "twins.zip")
    with zipfile.ZipFile(archive, "a") as file:
        file.writestr(f"bear/{twin}", datasets.png(MOVING[2]))
    refused("vos", truth, archive, saying=["twins.zip", twin, "00002.png"])
    refused("vos", archive, truth, saying=["twins.zip", twin, "00002.png"])


@pytest.mark.parametrize("missing", ["error", "zero", "skip"])
@pytest.mark.parametrize("benchmark", VIDEO)
def test_numbering_from_one_is_refused_under_every_policy(benchmark, missing, refused, truth, pred):
    cases.build(benchmark, truth, pred, ["bear"])
    rename(pred, lambda n: f"frame_{n + 1}.png")
    refused(benchmark, missing=missing, saying=["bear", "one off", "neighbour"])


def test_numbering_from_zero_is_refused_where_the_truth_starts_at_one(refused, truth, pred):
    datasets.dump(truth, {"bear": [None, *MOVING]})
    datasets.dump(pred, {"bear": MOVING})
    refused("vos", saying=["bear/00000.png", "from 00001 to 00005"])


def test_numbering_by_position_is_not_paired_with_sparse_truth(refused, truth, pred):
    rename(datasets.dump(truth, {"bear": MOVING}), lambda n: f"{5 * n:05}.png")
    datasets.dump(pred, {"bear": MOVING})
    refused("vos", saying=["00005.png", "--missing"])


def litter(folder):
    for inner in [folder, *(path for path in folder.rglob("*") if path.is_dir())]:
        for name in (".DS_Store", "._00001.png", "Thumbs.db", "log.txt", "scores.csv", "00001.jpg", "00002.png.tmp"):
            datasets.write(inner / name, "not a mask")
        datasets.write(inner / ".ipynb_checkpoints/00001.png", "not a mask")


@pytest.mark.parametrize("benchmark", [*cases.WITH_PNG_PREDICTIONS, "ytvis", "avsbench-s4"])
def test_wrappers_and_litter_change_nothing(benchmark, score, truth, pred, tmp_path):
    cases.build(benchmark, truth, pred)
    expected, top = score(benchmark).scores, tmp_path / "résultats [v2] lr=0.1"
    shutil.copytree(pred, top / "__MACOSX/a")
    shutil.move(pred, top / "a/b b/{c}/Annotations")
    datasets.dump(top / "a/b b/{c}/Annotations", {"unscored": [b"not a mask"]})
    datasets.write(top / "a/logs/loss.png", MOVING[0])
    litter(top)
    litter(truth)
    assert score(benchmark, pred=top).scores == expected
    with zipfile.ZipFile(tmp_path / "windows.zip", "w") as file:
        for path in (path for path in top.rglob("*") if path.is_file()):
            file.writestr(path.relative_to(top).as_posix().replace("/", "\\"), path.read_bytes())
    tar = shutil.make_archive(tmp_path / "dump", "gztar", top)
    assert score(benchmark, pred=tmp_path / "windows.zip").scores == score(benchmark, pred=tar).scores == expected


@pytest.mark.parametrize("benchmark", [*cases.WITH_PNG_PREDICTIONS, "ytvis", "avsbench-s4"])
def test_two_candidate_roots_are_refused(benchmark, refused, truth, pred, tmp_path):
    cases.build(benchmark, truth, pred, ["bear"])
    for name in ("epoch1", "later/epoch2"):
        shutil.copytree(pred, tmp_path / "runs" / name)
    refused(benchmark, pred=tmp_path / "runs", saying=["runs/epoch1", "runs/later/epoch2"])


def test_a_wrapper_may_be_named_like_a_video(score, truth, pred):
    datasets.davis17(truth, dict.fromkeys(["bear", "train"], MOVING))
    datasets.dump(pred / "train", dict.fromkeys(["bear", "train"], MOVING))
    assert score("davis17").column("J") == {"bear/1": 1, "train/1": 1}


def test_refusals_are_the_same_on_s3(refused, truth, pred, bucket):
    datasets.davis17(truth, dict.fromkeys(["bear", "kite", "pigs"], MOVING))
    datasets.dump(pred, {"bear": [None, *MOVING], "kite": MOVING[:2], "pigs": MOVING})
    datasets.write(pred / "pigs/2.png", MOVING[2])
    local = refused("davis17", saying=["one off", "kite/00002.png, 00003.png", "share a frame"])
    remote = s3.upload(pred, f"{bucket}/résultats [v2]/lr=0.1")
    assert refused("davis17", pred=remote, saying=[]) == local.replace(str(pred), remote)


@pytest.mark.parametrize(
    ("benchmark", "inner"),
    [
        *((name, "Annotations/480p") for name in ("davis16", "davis17-interactive", "ref-davis17-expressions")),
        *((name, "Annotations_unsupervised/480p") for name in ("davis17-unsupervised", "ref-davis17")),
        *((name, "valid/Annotations") for name in BENCHMARKS if "mose" in name),
        ("davis17", "Annotations"),
        ("mosev2", "valid"),
        ("mevis", "valid_u"),
    ],
)
def test_the_truth_may_be_its_folder_of_videos(benchmark, inner, score, truth, pred):
    cases.build(benchmark, truth, pred)
    result = score(benchmark, truth / inner)
    assert result.scores == score(benchmark).scores
    assert "every video there counts" in result.warnings


@pytest.mark.parametrize(("names", "frame"), [(["0001", "0002"], "1.."), (["1", "2"], "1.2")])
def test_a_wrapper_round_numbered_videos_is_not_taken_for_a_video(names, frame, score, truth, pred):
    datasets.dump(truth / "masks", dict.fromkeys(names, strips(*[frame] * 3)))
    datasets.dump(pred / "masks", dict.fromkeys(names, strips(*["2.1"] * 3)))
    result = score("vos")
    assert result["all"]["J"] == 0 and {row["video"] for row in result.tracks.values()} == {*names}


@pytest.mark.parametrize("benchmark", [name for name in VIDEO if name not in ("mevis", "revos", "ref-avs")])
def test_first_frames_alone_point_to_the_server(benchmark, refused, truth, pred):
    cases.build(benchmark, truth, pred)
    for path in truth.rglob("0000[1-9].png"):
        path.unlink()
    refused(benchmark, saying=["first frames", "server", "--pack", "train"])


@pytest.mark.parametrize("benchmark", ["davis16", "davis17", "mosev2", "ref-ytvos", "ref-davis17-expressions"])
def test_a_listed_video_without_truth_is_refused(benchmark, refused, truth, pred):
    cases.build(benchmark, truth, pred)
    shutil.rmtree(next(truth.rglob("kite")))
    refused(benchmark, missing="skip", saying=[str(truth), "kite"])


def test_no_matching_name_is_refused_with_samples_of_both_sides(refused, truth, pred):
    datasets.davis17(truth, {"bear": MOVING})
    datasets.dump(pred, {"Bear_seq": MOVING})
    assert re.search(r"expected: +bear\n +found: +Bear_seq", refused("davis17", missing="zero", saying=[]))


@pytest.mark.parametrize("benchmark", ["davis16", "davis17", "mosev2", "vos"])
@pytest.mark.parametrize("frames", [1, 2])
def test_a_video_with_no_frame_to_score_is_left_out(benchmark, frames, score, refused, truth, pred, tmp_path):
    datasets.dump(truth, {"bear": MOVING, "blink": MOVING[:frames]})
    datasets.dump(pred, {"bear": MOVING})
    result = score(benchmark)
    assert list(result.tracks) == ["bear/1"] and "blink" in result.warnings
    refused(benchmark, videos=datasets.write(tmp_path / "videos.txt", "blink"), saying=[str(truth), "first frame"])
