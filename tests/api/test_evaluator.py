"""Arrays in memory must score exactly as their files do."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from support import arrays, cases, datasets
from support.scoring import strips

from ray_eval import Evaluator, InputError

TRUTH, PRED = strips("1.2.", "11.2", ".122", "..12"), strips("1.2.", "1..2", ".1.2", "1.12")


def test_a_video_added_again_replaces_its_first_result():
    evaluator = Evaluator("davis17")
    evaluator.add("bear", TRUTH, PRED)
    assert evaluator.scores()["all"]["J"] == pytest.approx((0.5 + 1 + 1 + 0.5) / 4)
    evaluator.add("bear", TRUTH, TRUTH)
    assert evaluator.scores()["all"]["J"] == 1
    assert len(evaluator.tracks()) == 2


def test_replacing_a_video_warns_only_if_its_truth_differs(caplog):
    evaluator, other_rank = Evaluator("davis17"), Evaluator("davis17")
    for pred in (PRED, TRUTH):
        evaluator.add("bear", TRUTH, pred)
    assert not caplog.text
    other_rank.add("bear", TRUTH[::-1], PRED)
    evaluator.merge(other_rank).add("bear", TRUTH, PRED)
    assert caplog.text.count("bear was added before with another truth") == 2


@pytest.mark.parametrize("benchmark", ["davis17", "davis17-unsupervised", "mosev2", "vos", "revos", "ref-avs"])
def test_clips_in_any_order_and_on_any_rank_score_as_the_whole_video(benchmark, truth, pred, caplog):
    every = arrays.additions(benchmark, truth, pred, cases.build(benchmark, truth, pred))
    ranks = Evaluator(benchmark), Evaluator(benchmark)
    for (video, *sides), options in every:
        for rank, part in ((0, slice(4, None)), (1, slice(1, 5)), (0, slice(0, 1))):
            others = {name: masks[part] for name, masks in options.get("other_masks", {}).items()}
            own = options | {"other_masks": others, "start": part.start}
            ranks[rank].add(video, *(side[part] for side in sides), **own)
    merged, whole = ranks[0].merge(pickle.loads(pickle.dumps(ranks[1]))), arrays.evaluated(benchmark, every)
    assert merged.scores() == whole.scores() and repr(merged.tracks().to_pylist()) == repr(whole.tracks().to_pylist())
    assert not caplog.text


def test_a_video_in_clips_may_grow_after_it_was_scored_and_may_have_no_gap(caplog):
    evaluator, probabilities = Evaluator("mevis", threshold=0.5), 0.2 + 0.6 * (PRED == 1)
    evaluator.add("bear", TRUTH[:2] == 1, probabilities[:2], track=0, start=0)
    assert evaluator.scores()["all"]["J"] == (1 + 0.5) / 2
    evaluator.add("bear", TRUTH[3:] == 1, probabilities[3:], track=0, start=3)
    with pytest.raises(InputError, match="bear: no clip holds frame 2"):
        evaluator.scores()
    evaluator.add("bear", TRUTH[2] == 1, probabilities[2], track=0, start=2)
    assert evaluator.scores()["all"]["J"] == 0.75 and not caplog.text
    evaluator.add("bear", TRUTH[2:] == 1, probabilities[2:], track=0, start=0)
    assert "bear/0 was added before with another truth" in caplog.text


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_video_has_the_objects_and_subsets_of_all_its_clips(order):
    ranks, whole = [Evaluator("mosev2"), Evaluator("mosev2")], Evaluator("mosev2")
    ranks[0].add("bear", TRUTH[:2], PRED[:2], start=0, objects=[1, 2], subsets=["hard"])
    ranks[1].add("bear", TRUTH[2:], PRED[2:], start=2, objects=[1], subsets=["dark"])
    whole.add("bear", TRUTH, PRED, objects=[1, 2], subsets=["dark", "hard"])
    merged = ranks[order[0]].merge(ranks[order[1]])
    assert merged.scores() == whole.scores() and repr(merged.tracks().to_pylist()) == repr(whole.tracks().to_pylist())


@pytest.mark.parametrize(
    ("other", "saying"), [({"subsets": "unseen"}, "must name one of"), ({"row": 2}, "clips differ in `row`")]
)
def test_clips_that_contradict_are_refused(other, saying):
    evaluator, options = Evaluator("lvos"), {"track": 1, "subsets": "seen", "row": 1}
    evaluator.add("bear", TRUTH[:2] == 1, PRED[:2] == 1, start=0, **options)
    with pytest.raises(InputError, match=saying):
        evaluator.add("bear", TRUTH[2:] == 1, PRED[2:] == 1, start=2, **options | other)


@pytest.mark.parametrize("is_same", [True, False])
def test_a_whole_video_replaces_its_clips_and_warns_only_of_another_truth(is_same, caplog):
    evaluator = Evaluator("davis17")
    evaluator.add("bear", TRUTH if is_same else np.flip(TRUTH, 2), PRED, start=0)
    evaluator.add("bear", TRUTH, TRUTH)
    assert evaluator.scores()["all"]["J"] == 1 and ("another truth" in caplog.text) != is_same


def test_text_may_come_as_a_batch_of_one():
    evaluator = Evaluator("mevis")
    evaluator.add(("bear",), TRUTH == 1, PRED == 1, track=["3"], subsets=[("dark",)])
    [row] = evaluator.tracks().to_pylist()
    assert (row["video"], row["track"], row["subsets"]) == ("bear", "3", ["dark"])
    with pytest.raises(InputError, match="one at a time"):
        evaluator.add(("bear", "kite"), TRUTH == 1, PRED == 1, track=3)


def test_numbers_may_come_as_arrays_of_one_element():
    evaluator = Evaluator("mevis")
    evaluator.add(np.array([7]), TRUTH == 1, PRED == 1, track=np.array([3]), start=np.array(0))
    assert evaluator.tracks().select(["video", "track"]).to_pylist() == [{"video": "7", "track": "3"}]
    with pytest.raises(InputError, match="one at a time"):
        evaluator.add("bear", TRUTH == 1, PRED == 1, track=np.array([3, 4]))


def test_subsets_hold_the_videos_that_name_them():
    evaluator = Evaluator("davis17")
    evaluator.add("bear", TRUTH, PRED, subsets=["hard", "animal"])
    evaluator.add("pigs", TRUTH, TRUTH, subsets="animal")
    assert {name: scores["J"] for name, scores in evaluator.scores().items()} == {
        "all": 0.875,
        "animal": 0.875,
        "hard": 0.75,
    }


@pytest.mark.parametrize("form", [np.uint8, np.int64, np.float32, list, np.asfortranarray])
def test_any_type_and_order_of_array_is_read(form):
    evaluator = Evaluator("davis17")
    evaluator.add("bear", form(TRUTH), form(PRED))
    assert evaluator.scores()["all"]["J"] == 0.75


def test_tensors_are_read():
    torch = pytest.importorskip("torch")
    evaluator = Evaluator("mevis", threshold=0.5)
    probabilities = torch.tensor(0.2 + 0.6 * (PRED == 1), dtype=torch.bfloat16, requires_grad=True)
    evaluator.add("bear", torch.tensor(TRUTH == 1), probabilities, track=torch.tensor(3))
    assert evaluator.scores()["all"]["J"] == 0.75 and evaluator.tracks()["track"].to_pylist() == ["3"]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_the_threshold_is_not_rounded_to_the_probabilities_type(dtype):
    """In both types the number nearest to 0.3 lies above it."""
    evaluator = Evaluator("mevis", threshold=0.3)
    evaluator.add("bear", TRUTH == 1, np.where(PRED == 1, 0.3, 0).astype(dtype), track="0")
    assert evaluator.scores()["all"]["J"] == 0.75


def test_probabilities_are_cut_above_the_threshold_and_predictions_resized():
    evaluator = Evaluator("mevis", threshold=0.5, resize=True)
    evaluator.add("bear", TRUTH == 1, np.where(PRED == 1, 0.5001, 0.5).repeat(2, 1).repeat(2, 2), track=0)
    assert evaluator.scores()["all"]["J"] == 0.75


@pytest.mark.parametrize(
    ("benchmark", "true", "predicted", "options", "saying"),
    [
        ("davis17", TRUTH, PRED[1:], {}, "3 predicted frames for 4"),
        ("davis17", TRUTH, PRED[:, 1:], {}, "20 x 3, but the truth is 20 x 4.*resize=True"),
        ("davis17", TRUTH, PRED[:, None], {}, r"Give \(frames, height, width\)"),
        ("davis17", TRUTH, PRED + 1, {}, "id 3, but the video's highest is 2"),
        ("davis17", TRUTH, PRED - 1, {}, "values from -1"),
        ("davis17", TRUTH, PRED * np.nan, {}, "values from nan"),
        ("davis17", TRUTH, PRED, {"track": "1"}, "`track` cannot be '1'"),
        ("davis17", TRUTH, PRED, {"start": -1}, "`start` cannot be -1"),
        ("mevis", TRUTH == 1, PRED == 1, {}, "Give the expression's id"),
        ("mevis", TRUTH == 1, PRED / 3, {"track": "0"}, "pass `threshold`"),
        ("mevis", TRUTH == 1, PRED * 100, {"track": "0"}, "threshold="),
        ("ref-avs", TRUTH == 1, PRED == 1, {"track": "a"}, "needs `row`"),
        ("phrasecut", TRUTH == 1, PRED == 1, {"track": "a"}, "one image per track"),
    ],
)
def test_doubtful_arrays_are_refused_and_leave_nothing(benchmark, true, predicted, options, saying):
    evaluator = Evaluator(benchmark)
    with pytest.raises(InputError, match=f"bear.*{saying}"):
        evaluator.add("bear", true, predicted, **options)
    with pytest.raises(InputError, match="nothing to score"):
        evaluator.scores()


def test_evaluators_with_other_settings_do_not_merge():
    with pytest.raises(InputError, match="differ"):
        Evaluator("vos").merge(Evaluator("vos", all_frames=True))


def test_ref_avs_at_the_networks_size_scores_as_files_do(score, truth, pred):
    rng = np.random.default_rng(0)
    true, small = cases.wandering(rng, 10, 1).repeat(3, 1).repeat(5, 2) > 0, rng.random((10, 256, 256)) < 0.5
    datasets.ref_avs(truth, [("bear_s_0", "test_s", true)])
    datasets.dump(pred, {"bear_s_0": small})
    evaluator = Evaluator("ref-avs")
    evaluator.add("bear", true, small, track="bear_s_0", subsets="seen", row=0)
    assert evaluator.scores()["seen"] == score("ref-avs", split="test_s")["seen"]


def test_a_training_process_gets_no_ray_opencv_cuda_or_files(tmp_path):
    program = """
import sys, numpy as np, ray_eval
masks = np.eye(300, dtype=np.uint8)[None].repeat(3, 0)
proposals, sounds = ray_eval.Evaluator("davis17-unsupervised"), ray_eval.Evaluator("ref-avs")
proposals.add("bear", masks, masks * 2)
sounds.add("bear", masks, masks[:, :256, :256], track="a", subsets="seen", row=0)
assert proposals.scores()["all"]["J&F"] == 1 and sounds.scores()["seen"]["J"] > 0
print([name for name in ("ray", "cv2", "numba.cuda", "cuda.bindings", "boto3") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "[]\n"
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("benchmark", "frames"),
    [
        ("mosev2", ["12", "1.", "1."]),  # an object of the first frame alone
        ("davis17", ["1v", ".v", ".v"]),  # void that outlasts the object
        ("mosev2", ["1v", ".v", ".v"]),
        ("davis17", ["..", "v.", "v."]),
        ("vos", ["12", "v.", "v."]),
    ],
)
def test_unscored_frames_say_as_much_about_the_objects_as_in_files(benchmark, frames, score, truth, pred):
    masks, guess = strips(*frames), strips(*["1."] * 3)
    evaluator = Evaluator(benchmark)
    evaluator.add("bear", masks, guess)
    files = score(benchmark, datasets.dump(truth, {"bear": masks}), datasets.dump(pred, {"bear": guess}))
    assert evaluator.scores() == files.scores


def test_a_repeated_uid_counts_once_for_each_row(score, truth, pred):
    rows, guess = [strips(*[frame] * 10) > 0 for frame in ("1.", "11", ".1")], strips(*["1."] * 10) > 0
    datasets.ref_avs(truth, [("a_x_1", "test_s", masks) for masks in rows])
    datasets.dump(pred, {"a_x_1": guess})
    evaluator, files = Evaluator("ref-avs"), score("ref-avs", split="test_s")
    for row in (2, 0, 1, 0):
        evaluator.add("a", rows[row], guess, track="a_x_1", subsets=["loud", "seen"], row=row)
    assert evaluator.scores() == {"seen": files["seen"], "seen/loud": files["seen"]}
    assert evaluator.tracks()["track"].to_pylist() == ["a_x_1", "a_x_1#2", "a_x_1#3"]


def test_a_round_keeps_its_seconds_however_the_videos_accents_are_spelt():
    evaluator = Evaluator("davis17-interactive")
    evaluator.add("cafe\N{COMBINING ACUTE ACCENT}", TRUTH, PRED, track="round_1", seconds=12)
    assert evaluator.scores()["all"]["seconds"] == 12


def test_ids_that_are_no_object_get_a_warning(caplog):
    Evaluator("vos").add("bear", (TRUTH == 1) * 3, TRUTH == 1)
    assert "no object" in caplog.text and "bear: id 1" in caplog.text
