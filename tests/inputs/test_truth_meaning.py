"""Where a guess about the truth could change the number, there is a refusal or a warning."""

import io

import numpy as np
import pytest
from PIL import Image, ImageFilter
from support import cases, datasets
from support.scoring import strips

import ray_eval

TRUE, SWAPPED = strips("1.2.", "11.2", ".122", "..12"), strips("2.1.", "22.1", ".122", "..21")
ONE = strips("1...", "11..", ".11.", "..11")


def grey(image):
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


@pytest.mark.parametrize(("true", "predicted"), [("masks", "masks"), ("Annotations", ""), ("", "seg_v2"), ("v2", "v2")])
def test_ids_below_a_video_are_no_binary_object(true, predicted, score, truth, pred):
    for side, inner, ids in ((truth, true, TRUE), (pred, predicted, SWAPPED)):
        datasets.dump(
            side, {f"bear/{inner}": ids, "bear/overlay": np.full((4, 4, 20, 3), 9)} if inner else {"bear": ids}
        )
        datasets.dump(side, {"kite": ONE})
    assert score("vos").column("J") == {"bear/1": 0.5, "bear/2": 0.5, "kite/1": 1}


def test_a_subfolder_of_masks_serves_every_benchmark_of_ids(score, refused, truth, pred):
    datasets.dump(truth, {"bear/masks": TRUE})
    datasets.dump(pred, {"bear/masks": SWAPPED, "kite/masks": ONE})
    assert score("vos").column("J") == {"bear/1": 0.5, "bear/2": 0.5}
    datasets.dump(truth, {"kite/masks": ONE})
    for benchmark in ("vos", "davis17"):
        assert score(benchmark).column("J") == {"bear/1": 0.5, "bear/2": 0.5, "kite/1": 1}
    datasets.dump(pred, {"kite/pred": ONE})
    refused("vos", saying=["several folders of masks", "kite/masks, pred"])
    datasets.dump(truth, {"kite/labels": ONE})
    refused("vos", saying=[str(truth), "several folders of masks", "kite/labels, masks"])


def test_an_object_folder_keeps_its_name_unless_it_holds_several_ids(score, refused, truth):
    datasets.dump(truth, {"bear/head": ONE > 0, "kite/0": ONE, "kite/tail": ONE})
    assert [*score("vos", truth, truth).tracks] == ["bear/head", "kite/0", "kite/tail"]
    datasets.dump(truth, {"kite/tail": TRUE})
    refused("vos", truth, truth, saying=["kite/tail/00001.png", "several values", "from 1 to 2"])


def test_an_object_may_be_called_mask_or_frame_and_have_any_colour(score, truth):
    orange = (ONE > 0)[..., None] * np.array([255, 140, 0])
    datasets.dump(truth, {"bear/face": ONE, "bear/frame": ONE, "bear/mask": ONE, "kite/tail": orange})
    assert [*score("vos", truth, truth).tracks] == ["bear/face", "bear/frame", "bear/mask", "kite/tail"]


def test_white_masks_in_a_subfolder_are_one_object(score, truth, pred):
    datasets.dump(truth, {"bear/masks": ONE > 0, "kite/Annotations": ONE > 0})
    datasets.dump(pred, {"bear/masks": ONE * 7, "kite": ONE * 65535})
    assert score("vos").column("J") == {"bear/masks": 1, "kite/Annotations": 1}


def test_long_rvos_with_first_masks_only(refused, truth, pred):
    cases.build("long-rvos", truth, pred)
    for folder in {path.parent for path in truth.rglob("*.png")}:
        for path in sorted(folder.glob("*.png"))[1:]:
            path.unlink()
    refused("long-rvos", saying=["first frames", "server"])


def smoothings():
    ys, xs = np.ogrid[:60, :80]
    disc = Image.fromarray((np.hypot(ys - 30, xs - 40) < 18).astype(np.uint8) * 255)
    box = Image.fromarray(np.pad(np.full((20, 30), 255, np.uint8), ((20, 20), (25, 25))))
    yield disc.reduce(2)
    yield disc.point(lambda level: level * 100 // 255).filter(ImageFilter.GaussianBlur(2))
    for shape in disc, box:
        yield shape.filter(ImageFilter.GaussianBlur(2))
        yield shape.resize((160, 120), Image.Resampling.BILINEAR)
        yield shape.resize((53, 41), Image.Resampling.LANCZOS)
        yield Image.open(io.BytesIO(grey(shape.resize((117, 91), Image.Resampling.BICUBIC)))).convert("RGB")


@pytest.mark.parametrize("image", [*smoothings()])
def test_smoothed_edges_are_no_objects(image, score, refused, truth, pred):
    datasets.dump(pred, {"bear": [np.ones((image.height, image.width), bool)] * 3})
    datasets.dump(truth, {"bear": [grey(image)] * 3})
    for benchmark in ("vos", "davis17", "mosev2"):
        refused(benchmark, saying=["smoothed edges", "bear/0000"])
    assert "smoothed edges: 1 in the truth\n  bear/00001.png" in score("davis16").warnings


def test_many_thin_or_touching_objects_are_no_smoothing(score, truth):
    poles = np.tile(np.array([[label, 0] for label in range(100, 250, 10)]).ravel(), (20, 1))
    tiles = np.arange(120, 240, 10).reshape(3, 4).repeat(6, 0).repeat(6, 1)
    slivers = np.tile([1, 1, 1, 1, 255, 2, 3, 0], (20, 1))
    datasets.dump(truth, {"poles": [poles] * 3, "tiles": [tiles] * 3, "slivers": [slivers] * 3})
    assert len(score("vos", truth, truth).tracks) == 31


def test_255_beside_other_ids_is_an_object_until_it_is_declared_void(score, truth, pred):
    true, guessed = strips("1v..", "11v.", "1vv.", "1..."), strips("1...", "111.", "1v.1", "1...")
    datasets.dump(truth, {"bear": true, "kite": ONE * 255})
    datasets.dump(pred, {"bear": guessed, "kite": ONE * 255})
    plain = score("vos")
    assert plain.column("J") == pytest.approx({"bear/1": (2 / 3 + 1 / 2) / 2, "bear/255": 0.25, "kite/255": 1})
    assert "1 video (bear)" in plain.warnings and "--void 255" in plain.warnings
    cleared = score("vos", void=255)
    assert cleared.column("J") == {"bear/1": 0.75} and "kite" in cleared.warnings and "--void" not in cleared.warnings
    assert "|void:255|protocol:unofficial|" in cleared.run.signatures["model"]
    assert cleared.run.coverage["model"]["videos"] == {"scored": 1, "of": 2}
    evaluator = ray_eval.Evaluator("vos", void=255)
    evaluator.add("bear", true, guessed)
    assert evaluator.scores()["all"]["J"] == 0.75


@pytest.mark.parametrize("benchmark", ["davis17", "davis17-unsupervised", "mosev2", "vos"])
def test_any_id_can_be_void(benchmark, score, truth, pred):
    true = strips("13..", "113.", "133.", "13..")
    datasets.dump(truth, {"bear": np.where(true == 3, 99, true)})
    datasets.dump(pred, {"bear": strips("11..", "111.", "111.", "1...")})
    assert score(benchmark, void=99).column("J") == {"bear/1": 1}


def test_void_needs_a_truth_of_ids(refused, truth, pred):
    cases.build("davis16", truth, pred)
    refused("davis16", void=255, saying=["binary", "--void"])
    refused("davis16", void=0, saying=["--void cannot be 0"])


@pytest.mark.parametrize("benchmark", ["vos", "davis17", "mosev2-unsupervised"])
def test_first_masks_of_objects_that_enter_late_are_no_truth(benchmark, refused, command, truth, pred):
    prompts = strips("1...", ".2..", "..3.")
    datasets.dump(truth / "Annotations", {"bear": [prompts[0], None, *prompts[1:]], "kite": ONE[:1], "swan": ONE[:1]})
    datasets.dump(truth / "Annotations", {"public": ONE})
    videos = dict.fromkeys(["bear", "kite", "swan", "public"], ONE)
    datasets.dump(pred, videos)
    refused(benchmark, saying=["first frames", "server", "--pack"])
    assert "4 of 4 videos complete" in command("check", benchmark, "--truth", truth, "--pred", pred).output
    (pred / "bear/00001.png").unlink()
    assert "bear/00001.png" in command("check", benchmark, "--truth", truth, "--pred", pred).output


def test_expressions_beside_first_masks_point_to_the_server(refused, command, truth, pred):
    datasets.dump(truth / "valid/Annotations", {"bear": strips("1...", ".2..")})
    index = {"videos": {"bear": {"frames": datasets.frame_names(4), "expressions": {"0": {"exp": "it"}}}}}
    datasets.write(truth / "meta_expressions/valid/meta_expressions.json", index)
    datasets.dump(pred, {"bear/0": ONE > 0})
    refused("ref-ytvos", saying=["server", "--pack"])
    assert "4 of 4 masks" in command("check", "ref-ytvos", "--truth", truth, "--pred", pred).output


@pytest.mark.parametrize("missing", ["error", "zero", "empty", "skip"])
@pytest.mark.parametrize("first", [0, 1])
def test_files_counted_off_where_the_truth_has_gaps(first, missing, refused, truth, pred):
    for number, ids in enumerate(ONE):
        datasets.write(truth / f"bear/{2 * number:05}.png", ids)
        datasets.write(pred / f"bear/{first + number:05}.png", ids)
    refused("vos", missing=missing, saying=["counted off", f"bear/0000{first}.png", "00000, 00002, 00004"])


def test_a_few_masks_that_may_be_counted_off_get_a_warning(score, truth, pred):
    datasets.dump(truth, {"bear": [ONE[0], None, ONE[1], None, ONE[2], None, ONE[3]]})
    datasets.dump(pred, {"bear": [None, *ONE[1:3]]})
    assert "may be counted off" in score("vos", missing="empty").warnings


@pytest.mark.parametrize("benchmark", ["vos", "mosev2"])
@pytest.mark.parametrize("shift", [-1, 1])
def test_files_one_off_from_the_jpeg_frames(benchmark, shift, score, refused, truth, pred, tmp_path):
    for number in range(1, 11):
        datasets.write(truth / f"JPEGImages/bear/{number:05}.jpg", b"")
        datasets.write(pred / f"bear/{number + shift:05}.png", ONE[1])
        datasets.write(tmp_path / f"right/bear/{number:05}.png", ONE[1])
    for number in (2, 4, 6, 8):
        datasets.write(truth / f"Annotations/bear/{number:05}.png", ONE[1])
    for data in truth, datasets.zipped(truth, tmp_path / "truth.zip", "wrapper/"):
        refused(benchmark, data, missing="zero", saying=["one off", f"bear/0000{1 + shift}.png", "from 1 to 10"])
        assert score(benchmark, data, tmp_path / "right")["all"]["J"] == 1


@pytest.mark.parametrize(("layout", "given"), [("{kind}/bear", "Annotations"), ("bear/{kind}", "")])
def test_the_jpeg_frames_are_found_beside_own_truth(layout, given, refused, truth, pred):
    for number in range(1, 7):
        datasets.write(truth / layout.format(kind="JPEGImages") / f"{number}.jpg", b"")
        datasets.write(pred / f"bear/{number - 1}.png", ONE[1])
    for number in (1, 3, 5):
        datasets.write(truth / layout.format(kind="Annotations") / f"{number}.png", ONE[1])
    refused("vos", truth / given, saying=["one off", "from 1 to 6"])


def test_videos_that_are_left_out_count_in_the_coverage(score, truth):
    datasets.dump(truth, {"bear": TRUE, "kite": ONE, "short": ONE[:2], "blank": ONE * 0})
    coverage = score("vos", truth, truth).run.coverage["model"]
    assert (coverage["videos"], coverage["partial"]) == ({"scored": 2, "of": 4}, False)


def test_the_signature_follows_the_true_pixels_and_not_their_files(score, truth, tmp_path):
    larger = datasets.dump(tmp_path / "larger", {"bear": TRUE.repeat(2, 1).repeat(2, 2)})
    as_grey = datasets.dump(tmp_path / "grey", {"bear": [grey(Image.fromarray(ids.astype(np.uint8))) for ids in TRUE]})
    datasets.dump(truth, {"bear": TRUE})
    plain, same, other = (score("vos", data, data).run.signatures["model"] for data in (truth, as_grey, larger))
    assert plain == same != other and "|truth:" in plain


def test_own_truth_as_one_json_file(score, pred, tmp_path):
    files = [f"clips/bear/{frame}.jpg" for frame in datasets.frame_names(4)]
    masks = {label: [datasets.rle(ids == label) for ids in TRUE] for label in (1, 2)}
    annotations = [
        {"id": 7, "video_id": 1, "segmentations": masks[1]},
        {"id": 8, "video_id": 1, "segmentations": [None, None, *masks[2][2:]]},
        {"id": 9, "video_id": 1, "segmentations": masks[2], "iscrowd": 1},
    ]
    videos = [{"id": n, "height": 4, "width": 20, "file_names": own} for n, own in ((1, files), (2, ["bare/0.jpg"]))]
    file = datasets.write(tmp_path / "truth.json", {"videos": videos, "annotations": annotations})
    datasets.dump(pred, {"clips/bear/007": SWAPPED == 1, "clips/bear/8": [TRUE[0] < 0] * 2 + [TRUE[1] == 2] * 2})
    result = score("vos", file)
    assert result.column("J") == {"clips/bear/7": 0.5, "clips/bear/8": 0.5}
    assert "crowds are not scored (1)" in result.warnings and "bare" in result.warnings
