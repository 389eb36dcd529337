"""Data sets as they lie on a lab's disk."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import cases, datasets, s3
from support.scoring import strips

ONE, LATE = strips("1...", "11..", ".11.", "..11"), strips("1...", "1...", "11..", ".11.")
REAL_INDEX = Path(__file__).parents[3] / "shared/real/ref-ytvos"


def test_each_benchmark_finds_its_own_among_a_labs_data_sets(score, refused, tmp_path):
    names = (
        "davis17",
        "mosev2",
        "vost",
        "ytvos",
        "mevis",
        "reasonseg",
        "revos",
        "ytvis",
        "refcoco",
        "phrasecut",
        "ref-avs",
    )
    lab = tmp_path / "datasets"
    for at, name in enumerate(names):
        cases.build(name, lab / f"set {at}", tmp_path / name)
    for at, name in enumerate(names):
        assert score(name, lab, tmp_path / name).scores == score(name, lab / f"set {at}", tmp_path / name).scores
    shutil.copytree(lab / "set 0", lab / "copy")
    shutil.copytree(lab / "set 0", lab / "older")
    refused("davis17", lab, saying=[str(lab / name) for name in ("set 0", "copy", "older")])


def test_the_year_is_told_by_its_lists_however_deep_it_lies(score, truth, pred):
    datasets.davis16(truth / "DAVIS-2016", {"bear": LATE})
    datasets.davis17(truth / "newer/DAVIS", {"bear": ONE})
    datasets.dump(pred, {"bear": ONE})
    assert (score("davis17")["all"]["J"], score("davis16")["all"]["J"]) == pytest.approx((1, (1 / 2 + 1 / 3) / 2))


def test_ref_davis_as_it_is_usually_prepared(score, truth, pred, tmp_path):
    datasets.davis17_unsupervised(truth / "DAVIS", {"bear": ONE})
    datasets.ref_davis17(tmp_path / "plain", {"bear": ONE})
    shutil.copytree(tmp_path / "plain/davis_text_annotations", truth / "davis_text_annotations")
    datasets.referring(truth, {"otter": ONE}, {"otter": {"0": [1]}}, split="train")
    datasets.referring(truth, {"bear": ONE}, {"bear": dict.fromkeys("0123", (1,))})
    datasets.write(truth / "meta_expressions/valid/meta_expressions.json", b"")
    (truth / "valid/meta_expressions.json").replace(truth / "meta_expressions/valid/meta_expressions.json")
    datasets.dump(pred, {f"bear/{k}": (LATE if k else ONE) > 0 for k in range(4)})
    assert score("ref-davis17-expressions").scores == score("ref-davis17-expressions", tmp_path / "plain").scores

    views = "1", "1_full_video", "2", "2_full_video"
    merged = datasets.dump(tmp_path / "merged", {f"Davis17_annot{v}/bear": ONE if v == "2" else LATE for v in views})
    result = score("ref-davis17", truth, merged)
    assert [result[f"anno_{k}"]["J"] == 1 for k in range(4)] == [False, False, True, False]


@pytest.mark.parametrize("release", ["v2", "v2_release", "release"])
def test_an_index_under_a_later_name(release, score, truth, pred):
    cases.build("mevis", truth, pred)
    plain, later = (truth / f"valid_u/meta_expressions{ending}.json" for ending in ("", f"_{release}"))
    expected = score("mevis").scores
    plain.rename(later)
    assert score("mevis").scores == expected
    later.rename(plain)
    later.write_text("{}")
    both = score("mevis")
    assert both.scores == expected and f"{plain} is read, and not valid_u/{later.name}" in both.warnings


def test_splits_joined_by_an_underscore(score, refused, truth, pred):
    datasets.davis17(datasets.davis17(truth, {"bear": ONE}), {"kite": ONE}, "train")
    datasets.dump(pred, {"bear": ONE, "kite": ONE})
    assert [*score("davis17", split="train_val").tracks] == ["kite/1", "bear/1"]
    refused("davis17", split="train_vla", saying=["'train_vla'", "train, val"])


@pytest.mark.parametrize("benchmark", ["vos", "davis17", "davis16"])
def test_the_two_folders_of_a_single_video(benchmark, score, truth, pred, bucket):
    datasets.dump(truth, {"bear": ONE, "kite": ONE})
    datasets.dump(pred, {"bear": LATE, "kite": LATE})
    expected = pytest.approx({"bear/1": (1 / 2 + 1 / 3) / 2})
    for sides in (
        (truth / "bear", pred / "bear"),
        [s3.upload(x / "bear", f"{bucket}/{x.name}/bear") for x in (truth, pred)],
    ):
        result = score(benchmark, *sides)
        assert result.column("J") == expected and "only video" not in result.warnings
    assert "taken for the truth's only video" in score(benchmark, truth / "bear", pred / "kite").warnings


def test_predictions_at_the_other_resolution_name_that_truth(refused, score, truth, pred):
    datasets.davis17(truth, {"bear": ONE})
    large = datasets.dump(truth / "Annotations/Full-Resolution", {"bear": ONE.repeat(2, 1).repeat(2, 2)})
    shutil.copytree(large, pred)
    refused("davis17", saying=["40 x 8", f"--truth {large}"])
    assert score("davis17", large, videos=truth / "ImageSets/2017/val.txt")["all"]["J"] == 1


@pytest.mark.parametrize("benchmark", ["mosev2", "davis17", "ytvos", "mevis", "vos", "ref-avs", "refcoco", "ytvis"])
@pytest.mark.parametrize(
    ("name", "saying"), [("train.tar.gz.aa", "split archive"), ("train.zip", "still packed"), ("masks.pkl", "pickle")]
)
def test_what_is_not_read_is_named(benchmark, name, saying, refused, tmp_path):
    cases.build(benchmark, tmp_path / "truth", tmp_path / "pred")
    folder = datasets.write(tmp_path / "download" / name, b"PK").parent
    assert "again" not in refused(benchmark, folder, saying=[name, saying])
    if benchmark != "ytvis":
        refused(benchmark, pred=folder, saying=[name, saying])


def test_masks_still_packed_beside_their_index(refused, truth, pred):
    cases.build("mosev2", truth, pred)
    shutil.make_archive(truth / "valid", "gztar", truth / "valid")
    shutil.rmtree(truth / "valid")
    assert "copy the data set again" not in refused("mosev2", saying=["valid.tar.gz", "still packed"])


def test_an_annotation_tools_export(refused, truth, pred):
    datasets.dump(truth, {"bear/SegmentationClass": ONE, "bear/SegmentationObject": ONE})
    datasets.write(truth / "bear/ImageSets/Segmentation/default.txt", "00000")
    datasets.dump(pred, {"bear": ONE})
    for benchmark in ("vos", "davis17"):
        refused(benchmark, saying=["export", "SegmentationObject/"])


def first_release(folder):
    """An index of 507 videos, and the names of the 202 that are scored."""
    videos = {f"v{n}": {"frames": ["00000"], "expressions": {"0": {"exp": "it"}}} for n in range(507)}
    datasets.write(folder / "meta_expressions.json", {"videos": videos})
    datasets.write(folder / "scored-videos.txt", "\n".join(list(videos)[:202]))
    return folder


@pytest.mark.parametrize("is_real", [False, True])
def test_a_dump_of_the_202_videos_that_the_server_scores(is_real, command, truth, pred, tmp_path):
    if is_real and not REAL_INDEX.exists():
        pytest.skip("the real index is not here")
    folder, mask = REAL_INDEX if is_real else first_release(truth), datasets.rle(np.ones((2, 2)))
    videos, scored = json.loads((folder / "meta_expressions.json").read_bytes())["videos"], folder / "scored-videos.txt"
    results = {
        name: {
            key: {"frames": one["frames"], "prediction_masks": [mask] * len(one["frames"])}
            for key in one["expressions"]
        }
        for name in scored.read_text().split()
        for one in [videos[name]]
    }
    inputs = "check", "ref-ytvos", "--truth", folder, "--pred", datasets.write(pred / "results.json", results)
    printed = command(*inputs)
    assert printed.refusal and "202 of 507 videos" in printed.output and "305 of its test split" in printed.output
    assert "no faults" in command(*inputs, "--videos", scored).output
