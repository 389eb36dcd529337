import numpy as np
import pytest
from support import datasets
from support.datasets import phrase
from support.scoring import has

SHAPE = 10, 10
KINDS = ("color", "shape", "material", "texture", "state", "adj", "noun", "loc", "count", "bad")
WORDS = {"coco": ["cat21"], "stuff_names": ["sky"]} | {f"att_{kind}": [kind] for kind in KINDS}


def first(pixels):
    return (np.arange(100) < pixels).reshape(SHAPE)


def build(truth, pred, tasks, guesses=None):
    datasets.phrasecut(truth, tasks, SHAPE)
    for task, guess in zip(tasks, guesses or [first(5)] * len(tasks), strict=True):
        datasets.write(pred / f"{task['task_id']}.png", guess)


def test_thresholds_are_met_or_passed(score, truth, pred):
    tasks = [phrase("1__a", [(0, 0, 9, 0)]), phrase("1__b", [(0, 0, 9, 1)]), phrase("2__c", [])]
    build(truth, pred, tasks, [first(7), first(10), first(0)])
    result = score("phrasecut")
    assert result.column("IoU") == {"1/1__a": 0.7, "1/1__b": 0.5, "2/2__c": 0}
    assert "empty in every scored frame: 2/2__c" in result.warnings
    has(result["all"], {"count": 3, "mean_IoU": 0.4, "cum_IoU": 17 / 30})
    has(result["all"], {"Pr@0.5": 2 / 3, "acc@0.5": 1 / 3, "Pr@0.7": 1 / 3, "acc@0.7": 0})
    has(result["i_many"], {"count": 0, "mean_IoU": None})
    assert len(result.scores) == 30


def test_coordinates_are_cut_toward_zero_and_a_lone_point_is_skipped(score, truth, pred):
    task = phrase("1__a", [(-0.9, -0.9, 9.9, 1.9)])
    task["Polygons"].append([[[5, 5]]])
    build(truth, pred, [task], [first(20)])
    assert score("phrasecut")["all"]["mean_IoU"] == 1


@pytest.mark.parametrize("form", ["words.json", "subset.py"])
def test_every_subset_at_its_limits(form, score, truth, pred, tmp_path):
    dot = (0, 0, 0, 0)
    wanted = {
        "s_small c20 c100 c500 a200+ i_single p_name d_cocotv t_obj": phrase("1__a", [dot], "cat20"),
        "s_mid c21-100 c100 c500 a20 a100 a200 i_multi p_att+ p_att p_attm d_notcocotv c_coco t_obj": phrase(
            "2__b", [(0, 0, 1, 0)] * 2, "cat21", ["att300", "att20"], kind="attribute"
        ),
        "s_mid c101-500 c500 a21-100 a100 a200 i_multi p_rel+ p_att p_rel p_att_rel d_cocotv t_obj": phrase(
            "1__c", [(0, 0, 9, 1)] * 4, "cat500", ["att100"], 1, "relation"
        ),
        "s_large c500+ a101-200 a200 i_many p_verbose p_att p_rel p_relm p_att_rel d_cocotv t_obj": phrase(
            "1__d", [(0, 0, 6, 2)] * 5, "cat501", ["att200"], 2, "verbose"
        ),
        "s_small c500+ a200+ i_single p_name p_att p_attm d_cocotv t_stuff a_" + " a_".join(KINDS): phrase(
            "1__e", [dot], "night skyline", ["att201", *KINDS]
        ),
    }
    build(truth, pred, list(wanted.values()))
    source = "raise SystemExit('this file was run')\n" + "".join(f"{key} = {words}\n" for key, words in WORDS.items())
    result = score("phrasecut", vocabulary=datasets.write(tmp_path / form, source if form == "subset.py" else WORDS))
    found = {row["track"]: set(row["subsets"]) for row in result.tracks.values()}
    assert found == {task["task_id"]: set(names.split()) for names, task in wanted.items()}
    assert len(result.scores) == 43
    assert all(scores["count"] for scores in result.scores.values())


def test_splits_join_and_the_image_file_may_have_its_other_name(score, truth, pred):
    tasks = [phrase("1__a", [(0, 0, 9, 0)]), phrase("1__b", [(0, 0, 9, 0)])]
    build(truth, pred, tasks)
    datasets.write(truth / "refer_val.json", tasks[:1])
    (truth / "image_data_split.json").rename(truth / "image_data_split3000.json")
    assert [score("phrasecut", split=split)["all"]["count"] for split in ("val", "val+test")] == [1, 2]


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        ({"Polygons": None}, ["task 1__b", "`Polygons`"]),
        ({"Polygons": [[[1, 2, 3, 4]]]}, ["task 1__b", "`Polygons`"]),
        ({"Polygons": [[[[1, 2], [float("nan"), 4]]]]}, ["task 1__b", "`Polygons`"]),
        ({"phrase_structure": {}}, ["task 1__b", "`name` is missing"]),
        ({"image_id": 9}, ["task 1__b", "image 9 is not in"]),
        ({"task_id": "1__a"}, ["task 1__a", "twice"]),
    ],
)
def test_a_bad_task_is_refused(change, saying, refused, truth, pred):
    tasks = [phrase("1__a", [(0, 0, 9, 0)]), phrase("1__b", [(0, 0, 9, 0)])]
    build(truth, pred, tasks)
    datasets.write(truth / "refer_test.json", [tasks[0], tasks[1] | change])
    refused("phrasecut", saying=["refer_test.json", *saying])


@pytest.mark.parametrize(("source", "saying"), [("coco = [", "cannot be parsed"), ("coco = list()", "`coco`")])
def test_a_bad_vocabulary_is_refused(source, saying, refused, truth, pred, tmp_path):
    build(truth, pred, [phrase("1__a", [(0, 0, 9, 0)])])
    refused("phrasecut", vocabulary=datasets.write(tmp_path / "subset.py", source), saying=["subset.py", saying])
