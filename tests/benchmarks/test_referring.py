"""Refer-YouTube-VOS, MeViS and Ref-DAVIS17 by expression."""

import json
import shutil

import pytest
from support import datasets
from support.scoring import has, strips

VIDEOS = {"bear": strips("1.2.", "1...")}
EXPRESSIONS = {"bear": {"0": [1], "1": [2], "2": [1, 2]}}
GUESSES = {"bear/0": strips("11..", "1...") > 0, "bear/1": strips("....", "....") > 0, "bear/2": VIDEOS["bear"] > 0}
EXPECTED = {"bear/0": 0.75, "bear/1": 0.5, "bear/2": 1}


def change(path, edit):
    content = json.loads(path.read_text())
    edit(content)
    datasets.write(path, content)


@pytest.mark.parametrize("saved_as", ["png", "string", "list"])
@pytest.mark.parametrize("form", ["obj_id", "folders", "anno_id"])
@pytest.mark.parametrize(("benchmark", "split"), [("ref-ytvos", "valid"), ("mevis", "valid_u")])
def test_every_form_of_truth_and_prediction(benchmark, split, form, saved_as, score, truth, pred):
    datasets.referring(truth, VIDEOS, EXPRESSIONS, form, split)
    if saved_as == "png":
        datasets.dump(pred, GUESSES)
    else:
        pred = datasets.results_json(pred / "results.json", GUESSES, as_list=saved_as == "list")
    result = score(benchmark, pred=pred)
    assert result.column("J") == EXPECTED
    has(result["all"], {"J&F": (0.75 + 2 / 3) / 2, "cum_IoU": 5 / 7})


@pytest.mark.parametrize("given", ["valid", "valid/Annotations"])
def test_the_truth_may_be_named_by_an_inner_folder(given, score, truth, pred):
    datasets.referring(truth, VIDEOS, EXPRESSIONS, "folders")
    datasets.dump(pred, GUESSES)
    assert score("ref-ytvos", truth / given).column("J") == EXPECTED


def test_test_videos_are_dropped_from_the_older_index_and_the_challenge_index_wins(score, truth, pred):
    videos = dict.fromkeys(["bear", "kite", "pigs"], VIDEOS["bear"])
    datasets.referring(truth, videos, {name: {"0": [1]} for name in videos}, "folders")
    datasets.dump(pred, {f"{name}/0": GUESSES["bear/0"] for name in videos})
    entries = json.loads((truth / "valid/meta_expressions.json").read_text())["videos"]
    (truth / "valid/meta_expressions.json").unlink()
    datasets.write(truth / "meta_expressions/valid/meta_expressions.json", {"videos": entries})
    datasets.write(truth / "meta_expressions/test/meta_expressions.json", {"videos": {"kite": entries["kite"]}})
    assert list(score("ref-ytvos").tracks) == ["bear/0", "pigs/0"]
    datasets.write(truth / "valid/meta_expressions_challenge.json", {"videos": {"kite": entries["kite"]}})
    assert list(score("ref-ytvos").tracks) == ["kite/0"]


def test_anno_id_wins_and_may_be_empty_or_overlap(score, truth, pred):
    masks = {"5": strips("11.."), "6": strips(".11.")}
    expressions = {"0": {"obj_id": [0, 1], "anno_id": [5, 6]}, "1": {"obj_id": [], "anno_id": []}}
    videos = {name: {"frames": ["00000"], "expressions": expressions} for name in ("bear", "void")}
    videos["void"]["expressions"] = {"1": expressions["1"]}
    datasets.write(truth / "valid_u/meta_expressions.json", {"videos": videos})
    datasets.write(truth / "valid_u/mask_dict.json", {key: [datasets.rle(one[0])] for key, one in masks.items()})
    datasets.dump(pred, {"bear/0": strips("111."), "bear/1": strips("...."), "void/1": strips("1...")})
    assert score("mevis").column("J&F") == {"bear/0": 1, "bear/1": 1, "void/1": 0}


def test_only_listed_frames_are_scored_each_at_its_own_size(score, truth, pred):
    datasets.referring(truth, {"bear": [*strips("1.", "1."), *strips("11..")]}, {"bear": {"0": [1]}})
    change(truth / "valid/meta_expressions.json", lambda index: index["videos"]["bear"]["frames"].remove("00001"))
    datasets.dump(pred, {"bear/0": [*strips("1."), None, *strips("1...")]})
    has(score("ref-ytvos")["all"], {"J": 0.75, "cum_IoU": 2 / 3})


@pytest.mark.parametrize(
    ("form", "edit", "saying"),
    [
        ("obj_id", lambda bear: bear.pop("frames"), ["meta_expressions.json, video bear", "`frames` is missing"]),
        ("obj_id", lambda bear: bear.update(expressions=[]), ["video bear", "`expressions` cannot be []"]),
        ("obj_id", lambda bear: bear["frames"].append("00001.jpg"), ["video bear", "listed twice"]),
        ("obj_id", lambda bear: bear["frames"].append("00007"), ["bear/00007.png", "without a true mask"]),
        ("obj_id", lambda bear: bear["expressions"]["1"].clear(), ["bear/1", "`obj_id` is missing"]),
        ("obj_id", lambda bear: bear["expressions"]["1"].update(obj_id="x"), ["expression 1", "'x' is not"]),
        ("obj_id", lambda bear: bear["expressions"]["1"].update(anno_id=[1]), ["bear/1", "mask_dict.json"]),
        ("obj_id", lambda bear: bear["expressions"].update({"../up": {}}), ["video bear", "'../up' cannot be"]),
        ("folders", lambda bear: bear["expressions"].update({"9": {}}), ["bear/9", "without truth"]),
        ("anno_id", lambda bear: bear["expressions"]["1"].update(anno_id=[77]), ["mask_dict.json", "bear/1", "77"]),
        ("anno_id", lambda bear: bear["frames"].pop(), ["mask_dict.json", "2 masks for 1 frame"]),
    ],
)
def test_a_bad_index_is_refused(form, edit, saying, refused, truth, pred):
    datasets.referring(truth, VIDEOS, EXPRESSIONS, form)
    datasets.dump(pred, GUESSES)
    change(truth / "valid/meta_expressions.json", lambda index: edit(index["videos"]["bear"]))
    refused("ref-ytvos", saying=saying)


def test_true_rle_that_does_not_add_up_is_refused(refused, truth, pred):
    datasets.referring(truth, VIDEOS, EXPRESSIONS, "anno_id")
    datasets.dump(pred, GUESSES)
    change(truth / "valid/mask_dict.json", lambda masks: masks["bear-1"][1].update(counts=[3, 4]))
    refused("ref-ytvos", saying=["mask_dict.json/bear-1", "add up to 7", "80"])


@pytest.mark.parametrize(
    ("edit", "saying"),
    [
        (lambda entry: entry["prediction_masks"].pop(), ["video bear, expression 1", "1 mask for 2 frames"]),
        (lambda entry: entry.pop("frames"), ["video bear, expression 1", "`frames` is missing"]),
        (lambda entry: entry["prediction_masks"][1].update(counts=[81]), ["bear/1/00001", "add up to 81"]),
        (lambda entry: entry["prediction_masks"][1].update(counts=[90, -10]), ["bear/1/00001", "negative"]),
        (lambda entry: entry["prediction_masks"][1].pop("size"), ["bear/1/00001", "`size` is missing"]),
        (lambda entry: entry["prediction_masks"][1].update(size=[20, 4]), ["4 x 20", "20 x 4", "--resize"]),
        (lambda entry: entry.update(frames=["00001", "00002"]), ["bear/1", "one off"]),
    ],
)
def test_bad_predicted_rle_is_refused(edit, saying, refused, truth, pred):
    datasets.referring(truth, VIDEOS, EXPRESSIONS)
    path = datasets.results_json(pred / "results.json", GUESSES)
    change(path, lambda videos: edit(videos["bear"]["1"]))
    refused("ref-ytvos", truth, path, saying=["results.json", *saying])


def test_json_in_the_wrong_place_is_pointed_out(refused, truth, pred):
    datasets.referring(truth, VIDEOS, EXPRESSIONS)
    path = datasets.results_json(pred / "masks.json", GUESSES)
    refused("ref-ytvos", saying=["masks.json", "that file itself"])
    refused("vos", truth / "valid", path, all_frames=True, saying=["masks.json", "takes PNG files"])


def test_results_json_is_found_in_a_folder_or_an_archive(score, refused, truth, pred, tmp_path):
    datasets.referring(truth, VIDEOS, EXPRESSIONS)
    datasets.results_json(pred / "epoch1/results.json", GUESSES)
    assert score("ref-ytvos").column("J") == EXPECTED
    assert score("ref-ytvos", pred=datasets.zipped(pred, tmp_path / "pred.zip")).column("J") == EXPECTED
    datasets.write(pred / "epoch2/results.json", {"J&F": 0.5})
    refused("ref-ytvos", saying=["both", "epoch1/results.json", "epoch2/results.json"])
    datasets.dump(pred, GUESSES)
    assert score("ref-ytvos").column("J") == EXPECTED


@pytest.mark.parametrize("form", ["obj_id", "anno_id"])
def test_a_split_without_masks_points_to_the_server(form, refused, truth, pred):
    datasets.referring(truth, VIDEOS, EXPRESSIONS, form)
    datasets.dump(pred, GUESSES)
    shutil.rmtree(truth / "valid/Annotations") if form == "obj_id" else (truth / "valid/mask_dict.json").unlink()
    refused("ref-ytvos", saying=["server", "--pack", "--split train"])


@pytest.fixture
def texts(truth, pred):
    """Expression k of each object is right for k = 0 and 1, and empty for 2 and 3."""
    ids = strips("1.2", "1.2")
    datasets.ref_davis17(truth, {"motorbike": ids})
    datasets.dump(pred, {f"motorbike/{n}": (ids == n // 4 + 1) & (n % 4 < 2) for n in range(8)})
    return truth / "davis_text_annotations"


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_ref_davis17_expressions_from_the_text_files(newline, texts, score):
    for path in texts.iterdir():
        content = path.read_bytes().replace(b"motorbike", b"motor-bike") + b'\nunlisted 1 "another split"'
        path.write_bytes(content.replace(b"\n", newline))
    result = score("ref-davis17-expressions")
    expected = {"all": 0.5, "anno_0": 1, "anno_1": 1, "anno_2": 0, "anno_3": 0}
    assert {subset: scores["J&F"] for subset, scores in result.scores.items()} == expected
    assert len(result.tracks) == 8


def test_a_converted_index_stands_in_for_the_text_files(texts, score, truth):
    expected = score("ref-davis17-expressions").scores
    shutil.rmtree(texts)
    entry = {"frames": datasets.frame_names(2), "expressions": {str(n): {"exp": "it"} for n in range(8)}}
    datasets.write(truth / "meta_expressions/valid/meta_expressions.json", {"videos": {"motorbike": entry}})
    assert score("ref-davis17-expressions").scores == expected


@pytest.mark.parametrize(
    ("content", "saying"), [('motorbike 1 "it"', ["object 2 of motorbike"]), ('\nmotorbike "it"', ["line 2"])]
)
def test_a_damaged_text_file_is_refused(content, saying, texts, refused):
    datasets.write(texts / "Davis17_annot2.txt", content)
    refused("ref-davis17-expressions", saying=["Davis17_annot2.txt", *saying])


def test_an_empty_list_of_object_ids_names_no_object(score, truth, pred):
    videos = dict.fromkeys(["bear", "kite"], VIDEOS["bear"])
    datasets.referring(truth, videos, {"bear": {"0": [], "1": [2]}, "kite": {"0": []}})
    datasets.dump(pred, dict.fromkeys(["bear/0", "bear/1", "kite/0"], strips("....", "....")))
    assert score("ref-ytvos").column("J") == {"bear/0": 1, "bear/1": 0.5, "kite/0": 1}
