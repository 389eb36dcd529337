"""`ray-eval check`, and the archive that `--pack` writes."""

import io
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image
from support import cases, datasets, s3
from support import png_writer as png
from support.scoring import strips

MASKS = strips("1.2.", ".12.", "..21", "1.2.")


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "upload.zip"


@pytest.fixture
def check(command, truth, pred):
    def run(benchmark, *options, truth=truth, pred=pred):
        return command("check", benchmark, "--truth", truth, "--pred", pred, *options)

    return run


def members(archive):
    with zipfile.ZipFile(archive) as file:
        return {name: Image.open(io.BytesIO(file.read(name))) for name in sorted(file.namelist())}


def jpegs(folder, names):
    folder.mkdir(parents=True)
    for name in names:
        Image.new("RGB", (20, 4)).save(folder / f"{name}.jpg")


def test_a_sound_dump_is_described(check, truth, pred):
    datasets.davis17(truth, {"bear": MASKS, "kite": MASKS})
    datasets.dump(pred / "run", {"bear": MASKS, "kite": [png.write_png(ids) for ids in MASKS]})
    printed = check("davis17")
    assert printed.output.splitlines() == [
        f"root      {pred}/run",
        "encoding  8-bit grey PNG (2), 8-bit palette PNG (2)",
        "sizes     20 x 4 (4)",
        "coverage  2 of 2 videos complete, 4 of 4 masks present",
        "",
        "no faults",
    ]
    assert not printed.refusal and not printed.warnings


def test_every_fault_is_in_one_report_and_nothing_is_packed(check, truth, pred, archive):
    dump = {"gone": [], "gap": MASKS[:2], "id": MASKS * 2, "small": MASKS[:, :2], "torn": [b""] * 4, "twice": MASKS}
    datasets.davis17(truth, dict.fromkeys(dump, MASKS))
    datasets.write(datasets.dump(pred, dump) / "twice/1.png", MASKS[1])
    datasets.write(archive, "an earlier archive")
    printed = check("davis17", "--pack", archive)
    wanted = [
        *("4 of 6 videos complete, 9 of 12 masks", "missing predicted frames: 3", "gap/00002.png", "gone/00001.png"),
        *("id 4", "20 x 2, but the truth is 20 x 4", "torn/00001.png, 00002.png: the file is empty", "share a frame"),
    ]
    assert [part for part in wanted if part not in printed.output] == [], printed.output
    assert "No archive was written" in printed.refusal
    assert archive.read_text() == "an earlier archive" and len(list(archive.parent.glob("*upload*"))) == 1


@pytest.mark.parametrize("benchmark", [*cases.WITH_PNG_PREDICTIONS, "ytvis"])
def test_a_packed_archive_scores_as_its_source(benchmark, check, score, truth, pred, archive):
    cases.build(benchmark, truth, pred)
    names = {path.relative_to(pred).as_posix() for path in pred.rglob("*.*")}
    expected = score(benchmark).scores
    for path in list(pred.rglob("0*.png")):
        path.rename(path.with_name(f"mask_{int(path.stem)}.PNG"))
    datasets.write(pred / "log.txt", "litter")
    printed = check(benchmark, "--pack", archive)
    assert not printed.refusal and not printed.warnings and f"masks into {archive}" in printed.output
    assert score(benchmark, pred=archive).scores == expected
    with zipfile.ZipFile(archive) as file:
        assert set(file.namelist()) == {"Annotations/" * ("ytvos" in benchmark) + name for name in names}


@pytest.mark.parametrize("benchmark", cases.WITH_PNG_PREDICTIONS)
def test_check_refuses_what_scoring_refuses(benchmark, check, refused, truth, pred):
    cases.build(benchmark, truth, pred, ["bear"])
    path = min(path for path in pred.rglob("*2.png") if "_n_" not in path.parent.name)
    datasets.write(path, np.ones((3, 3), bool))
    printed = check(benchmark)
    assert printed.refusal
    assert printed.output.split("\n\n")[1].strip() in refused(benchmark, saying=["3 x 3"])


def test_ids_are_packed_with_the_palette(check, truth, pred, archive):
    datasets.davis17(truth, {"bear": MASKS})
    datasets.dump(pred, {"bear": np.array([(0, 0, 0), (128, 0, 0), (0, 128, 0)])[MASKS[:, ::2, ::5]]})
    assert not check("davis17", "--pack", archive, "--resize").refusal
    images = members(archive).values()
    assert np.array_equal([np.array(image) for image in images], MASKS)
    assert all(image.mode == "P" and image.getpalette()[3:9] == [128, 0, 0, 0, 128, 0] for image in images)


def test_object_folders_are_merged_and_an_overlap_is_pointed_out(check, truth, pred, archive):
    datasets.davis17(truth, {"bear": MASKS})
    datasets.dump(pred, {"bear/001": MASKS > 0, "bear/002": MASKS == 2})
    assert "overlap" in check("davis17", "--pack", archive).warnings
    assert np.array_equal([np.array(image) for image in members(archive).values()], MASKS)


@pytest.mark.parametrize("benchmark", ["davis17", "mosev2", "vos"])
def test_an_object_without_a_folder_is_a_fault(benchmark, check, truth, pred):
    datasets.dump(truth, {"bear": MASKS})
    datasets.dump(pred, {"bear/001": MASKS == 1})
    printed = check(benchmark)
    assert printed.refusal and "bear/002/00001.png" in printed.output


def test_absent_unscored_frames_are_no_fault_but_are_pointed_out(check, truth, pred, archive):
    datasets.dump(truth, {"bear": MASKS})
    datasets.dump(pred, {"bear": [None, *MASKS[1:3], b"torn"]})
    assert "2 first or last frames" in check("vos", "--pack", archive).warnings
    assert list(members(archive)) == ["bear/00001.png", "bear/00002.png"]
    assert check("vos", "--all-frames").refusal


@pytest.fixture(params=["JPEG frames", "index", "nothing"])
def first_frames(request, truth):
    """MOSEv2 with first frames only. The parameter is what tells the other frames' names."""
    datasets.mosev2(truth, {"bear": MASKS[:1]})
    if request.param == "JPEG frames":
        jpegs(truth / "valid/JPEGImages/bear", datasets.frame_names(4))
    elif request.param == "index":
        entry = {"objects": [1, 2], "frames": [f"{name}.jpg" for name in datasets.frame_names(4)]}
        datasets.write(truth / "meta_valid.json", {"videos": {"bear": entry}})
    return request.param


def test_first_frames_are_enough_to_pack(first_frames, check, pred, archive):
    datasets.dump(pred, {"bear": MASKS}, "{}.png")
    printed = check("mosev2", "--pack", archive)
    assert list(members(archive)) == [f"bear/0000{t}.png" for t in range(4)]
    assert np.array_equal([np.array(image) for image in members(archive).values()], MASKS)
    assert ("cannot be noticed" in printed.warnings) == (first_frames == "nothing")


@pytest.mark.parametrize(
    ("masks", "saying"),
    [
        ([MASKS[0], None, *MASKS[2:]], "bear/00001.png"),
        (MASKS[:, :2], "20 x 2, but the truth is 20 x 4"),
        (MASKS > 0, "several objects"),
    ],
)
def test_first_frames_are_enough_to_find_faults(masks, saying, first_frames, check, pred):
    datasets.dump(pred, {"bear": masks})
    printed = check("mosev2")
    assert printed.refusal and saying in printed.output


def test_numbering_from_one_never_passes_in_silence(first_frames, check, pred):
    datasets.dump(pred, {"bear": [None, *MASKS]})
    printed = check("mosev2")
    assert "one off" in (printed.warnings if first_frames == "nothing" else printed.output)


@pytest.mark.parametrize(
    "benchmark", [name for name in cases.WITH_PNG_PREDICTIONS if name not in ("mevis", "ref-avs", "phrasecut", "revos")]
)
def test_an_archive_packed_from_first_frames_scores_as_its_source(
    benchmark, check, score, truth, pred, archive, tmp_path
):
    cases.build(benchmark, truth, pred)
    withheld = shutil.copytree(truth, tmp_path / "withheld", ignore=shutil.ignore_patterns("0000[1-9].png"))
    assert not check(benchmark, "--pack", archive, truth=withheld).refusal
    assert score(benchmark, pred=archive).scores == score(benchmark).scores


def test_later_frames_are_named_like_the_first(check, truth, pred, archive):
    datasets.dump(truth, {"bear": MASKS[:1]}, "cam2_{:03}_gt.png")
    datasets.dump(pred, {"bear": MASKS})
    check("vos", "--pack", archive)
    assert list(members(archive)) == [f"bear/cam2_00{t}_gt.png" for t in range(4)]


def test_a_lone_object_drawn_as_255_is_packed_with_its_id(check, truth, pred, archive):
    datasets.dump(truth / "valid/Annotations", {"bear": MASKS[:1].clip(0, 1)})
    datasets.dump(pred, {"bear": MASKS > 0})
    check("mosev2", "--pack", archive)
    assert np.array_equal([np.array(image) for image in members(archive).values()], MASKS.clip(0, 1))


@pytest.fixture(params=[("ref-ytvos", "valid", "Annotations/"), ("mevis", "valid_u", "")])
def expressions_only(request, truth):
    """The benchmark, and the folder that its server wants."""
    benchmark, split, folder = request.param
    entry = {"frames": ["00000", "00005"], "expressions": {"0": {"exp": "left"}, "1": {"exp": "right"}}}
    datasets.write(truth / split / "meta_expressions.json", {"videos": {"bear": entry}})
    jpegs(truth / split / "JPEGImages/bear", entry["frames"])
    return benchmark, folder


@pytest.mark.parametrize("saved_as", ["probabilities", "RLE"])
def test_expressions_are_enough_to_pack(saved_as, expressions_only, check, pred, archive):
    (benchmark, folder), masks = expressions_only, {f"bear/{k}": np.tile(k + 1 == MASKS, (2, 1, 1)) for k in (0, 1)}
    if saved_as == "RLE":
        datasets.results_json(pred / "results.json", masks)
    else:
        datasets.dump(pred, {key: [png.write_png(40 + 200 * mask) for mask in some] for key, some in masks.items()})
    printed = check(benchmark, "--pack", archive, "--threshold", 0.5)
    assert not printed.refusal and not printed.warnings
    images = members(archive)
    assert set(images) == {f"{folder}{key}/0000{t}.png" for key in masks for t in (0, 5)}
    assert {image.mode for image in images.values()} == {"L"}
    assert np.array_equal(images[f"{folder}bear/1/00005.png"], masks["bear/1"][5] * 255)


def test_expressions_are_enough_to_find_faults(expressions_only, check, truth, pred):
    datasets.dump(pred, {"bear/0": np.ones((6, 2, 2), bool)})
    printed = check(expressions_only[0])
    assert "bear/1/00000.png, 00005.png" in printed.output and "2 x 2, but the truth is 20 x 4" in printed.output
    shutil.rmtree(next(truth.rglob("JPEGImages")))
    printed = check(expressions_only[0])
    assert "sizes are unchecked" in printed.warnings and "wrong size" not in printed.output


def test_an_empty_dump_gets_a_warning(check, truth, pred):
    datasets.davis17(truth, {"bear": MASKS})
    datasets.dump(pred, {"bear": MASKS * 0})
    assert "every predicted mask is empty" in check("davis17").warnings


def test_all_three_may_be_on_s3(check, score, truth, pred, bucket):
    cases.build("davis17", truth, pred)
    remote = {"truth": s3.upload(truth, f"{bucket}/truth"), "pred": s3.upload(pred, f"{bucket}/pred")}
    assert not check("davis17", "--pack", f"{bucket}/upload.zip", **remote).refusal
    assert score("davis17", pred=f"{bucket}/upload.zip").scores == score("davis17").scores


@pytest.mark.parametrize(("place", "saying"), [("upload.tar", ".zip"), ("pred/upload.zip", "into an input")])
def test_a_bad_place_for_the_archive_is_refused(place, saying, check, truth, pred, tmp_path):
    cases.build("davis17", truth, pred)
    assert saying in check("davis17", "--pack", tmp_path / place).refusal
    assert not (tmp_path / place).exists()
