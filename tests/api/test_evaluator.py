"""Arrays in memory must score exactly as their files do."""

import csv
import pickle
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support import cases, datasets
from support.scoring import has, strips

from ray_eval import Evaluator, InputError
from ray_eval.benchmarks.registry import BENCHMARKS

TRUTH, PRED = strips("1.2.", "11.2", ".122", "..12"), strips("1.2.", "1..2", ".1.2", "1.12")


def arrays(folder):
    return np.array([Image.open(path) for path in sorted(folder.glob("*.png"))])


def additions(benchmark, truth, pred):
    """Builds the benchmark's random case, and gives the arguments that add the same masks to an evaluator."""
    tracks = {tuple(name.split("/", 1)): masks for name, masks in cases.build(benchmark, truth, pred).items()}
    if benchmark == "ref-avs":
        subsets = {"test_s": "seen", "test_u": "unseen", "test_n": "null"}
        with open(truth / "metadata.csv") as file:
            return [
                (
                    (r["vid"], *tracks[r["vid"], r["uid"]]),
                    {"track": r["uid"], "subsets": subsets[r["split"]], "row": row},
                )
                for row, r in enumerate(csv.DictReader(file))
            ]
    if benchmark in ("phrasecut", "ref-ytvos", "mevis", "ref-davis17-expressions"):
        return [((video, *masks), {"track": track}) for (video, track), masks in tracks.items()]
    if benchmark == "davis16":
        return [((one.name, arrays(*truth.rglob(one.name)), arrays(one) > 0), {}) for one in sorted(pred.iterdir())]
    found = []
    for folder in sorted({path.parent for path in pred.rglob("*.png")}):
        [true], levels = truth.rglob(folder.name), folder.relative_to(pred).parts[:-1]
        options = {"track": "/".join(levels) or None}
        if "interactive" in benchmark:
            options["seconds"] = int(levels[0][-1]) + 20 * int(levels[1][-1])
        found.append(((folder.name, arrays(true), arrays(folder)), options))
    return found


def evaluated(benchmark, some):
    evaluator = Evaluator(benchmark)
    for arguments, options in some:
        evaluator.add(*arguments, **options)
    return evaluator


@pytest.mark.parametrize("benchmark", [name for name in BENCHMARKS if name not in ("ytvos", "revos", "ytvis")])
def test_arrays_score_as_files_do_however_they_are_shared_out(benchmark, score, truth, pred):
    every = additions(benchmark, truth, pred)
    files, whole = score(benchmark), evaluated(benchmark, every)
    # PhraseCut's other subsets come from its index, which an evaluator never sees.
    assert list(whole.scores()) == (list(files.scores) if benchmark != "phrasecut" else ["all", "s_large", "s_mid"])
    for subset, scores in whole.scores().items():
        has(scores, files[subset])
    assert {f"{row['video']}/{row['track']}" for row in whole.tracks().to_pylist()} == files.tracks.keys()

    # As a distributed sampler does, the second rank repeats one of the first's.
    first, second = evaluated(benchmark, every[1::2]), evaluated(benchmark, [*every[::2], every[1]])
    assert first.merge(pickle.loads(pickle.dumps(second))).scores() == whole.scores()


def test_a_video_added_again_replaces_its_first_result():
    evaluator = Evaluator("davis17")
    evaluator.add("bear", TRUTH, PRED)
    assert evaluator.scores()["all"]["J"] == pytest.approx((0.5 + 1 + 1 + 0.5) / 4)
    evaluator.add("bear", TRUTH, TRUTH)
    assert evaluator.scores()["all"]["J"] == 1
    assert len(evaluator.tracks()) == 2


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
    evaluator.add("bear", torch.tensor(TRUTH == 1), probabilities, track="0")
    assert evaluator.scores()["all"]["J"] == 0.75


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
