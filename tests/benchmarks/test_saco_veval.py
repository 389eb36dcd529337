"""SA-Co/VEval."""

import json
import math

import numpy as np
import pytest
from support import cases, datasets, saco_veval
from support.saco_veval import FILE, Case, f1, mcc
from support.scoring import has
from support.ytvis import Annotation, Guess

import ray_eval
from ray_eval import Evaluator
from ray_eval.errors import InputError
from ray_eval.runs.run import subsets_by_model
from ray_eval.scores import bootstrap

PHRASES = {1: "a cat", 2: "the dog", 3: "a hat", 4: "mist"}


def bars(*spans):
    """Frames of 2 x 100 pixels, in each of which a span of columns is set."""
    masks = np.zeros((len(spans), 2, 100), bool)
    for mask, (start, stop) in zip(masks, spans, strict=True):
        mask[:, start:stop] = True
    return masks


LEFT, RIGHT, NONE = (0, 20), (40, 60), (0, 0)
FIRST, SECOND, EMPTY = bars(LEFT, LEFT), bars(RIGHT, RIGHT), bars(NONE, NONE)


@pytest.fixture
def files(truth, pred):
    """Writes a case, once `edit` has changed its two files' contents."""

    def write(annotations, guesses, edit=lambda index, results: None, **more):
        case = Case(annotations, guesses, **{"categories": PHRASES} | more)
        edit(index := case.truth_json(), results := case.results_json())
        datasets.write(truth / FILE, index)
        datasets.write(pred / "results.json", results)

    return write


@pytest.fixture
def scored(files, score):
    def run(*parts, **more):
        files(*parts, **more)
        return score("saco-veval")

    return run


def test_four_phrases_score_as_by_hand(scored):
    # One of two cats is found with an IoU of exactly 0.7. A dog is claimed in error, and no hat and no mist are.
    guesses = [Guess(0.8, bars((0, 14), (0, 14))), Guess(0.9, SECOND, category=2)]
    result = scored([Annotation(1, FIRST), Annotation(2, SECOND)], guesses, asked=[(1, 2), (1, 3), (1, 4)])
    correlation, at_half = 2 / (math.sqrt(2 * 1 * 3 * 2) + 1e-6), f1(tp=1, fp=0, fn=1)
    assert at_half == pytest.approx(2 / 3, abs=2e-4)
    has(result["all"], {"IL_MCC": correlation, "pmF1_50": at_half, "pmF1_75": 0, "cgF1": correlation * at_half / 2})
    # Up to level 14 of 19, two of four true and of four predicted masks match.
    has(result["all"], {"pDetA": 14 / 19 / 3, "pAssA": 14 / 19, "pHOTA": 14 / 19 * math.sqrt(1 / 3)})
    has(result["all"], {"pDetRe": 7 / 19, "pDetPr": 7 / 19, "pLocA": (14 * 0.7 + 5) / 19})
    has(result["all"], {"AP": 51 / 101 / 2, "phrase_AP50": 51 / 101 / 2, "phrase_AP": 51 / 101 / 4})
    has(result.tracks["bear/1"], {"TP": 0.5, "FP": 0.5, "FN": 1.5, "F1": 1 / 3, "pDetA": 7 / 19, "J": 0.35})
    has(result.tracks["bear/2"], {"FP": 1, "F1": 0, "pHOTA": 0, "J": 0})
    has(result.tracks["bear/3"], {"FP": 0, "F1": 1, "pHOTA": None, "J": 1})
    assert result.column("text") == {f"bear/{category}": words for category, words in PHRASES.items()}

    official = json.loads(result.official("saco_veval_sav_val_eval_res.json"))
    overall, (cats, _, hats, _) = official["dataset_results"], official["video_np_results"]
    assert sorted(overall.values()) == sorted(result["all"].values())
    has(overall, {"video_mask_demo_cgf1_micro_50_95": result["all"]["cgF1"], "video_mask_all_phrase_AssA": 14 / 19})
    has(cats, {"video_id": 1, "category_id": 1, "mask_FN_50_95": 1.5, "mask_DetA": 7 / 19})
    assert hats["mask_F1_50_95"] == 1 and "mask_HOTA" not in hats


@pytest.mark.parametrize("seed", range(3))
def test_scores_follow_the_rules(seed, score, truth, pred):
    names = ["bear", "kite", "pigs"]
    unions, case = cases.build("saco-veval", truth, pred, names, seed), saco_veval.draw(names, seed)
    result = score("saco-veval")
    assert result.scores == {"all": pytest.approx(saco_veval.scores(case), abs=1e-12)}
    assert result.tracks.keys() == unions.keys() and not result.warnings
    for name, row in saco_veval.track_scores(case).items():
        true, predicted = unions[name]
        areas = {"truth_area": true.sum(), "pred_area": predicted.sum(), "intersection": (true & predicted).sum()}
        has(result.tracks[name], row | areas)


def test_a_score_of_one_half_is_enough_for_cgf1_but_not_for_hota(scored):
    guesses = [Guess(0.5, FIRST), Guess(0.49, FIRST, category=2)]
    result = scored([Annotation(1, FIRST), Annotation(2, FIRST, category=2)], guesses)
    assert result.column("TP") == {"bear/1": 1, "bear/2": 0}
    has(result["all"], {"pHOTA": 0, "pLocA": 1, "AP": 1})


def test_tracks_that_swap_keep_their_detection_and_lose_association(scored):
    guesses = [Guess(0.9, bars(LEFT, RIGHT)), Guess(0.9, bars(RIGHT, LEFT))]
    result = scored([Annotation(1, FIRST), Annotation(2, SECOND)], guesses)
    has(result["all"], {"pDetA": 1, "pAssA": 1 / 3, "pAssRe": 1 / 2, "pAssPr": 1 / 2, "pmF1": 0})


def test_a_frame_goes_to_the_better_aligned_prediction_even_if_another_fits_it_better(scored):
    guesses = [Guess(0.9, bars(LEFT, NONE, NONE)), Guess(0.9, bars((0, 16), LEFT, LEFT))]
    result = scored([Annotation(1, bars(LEFT, LEFT, LEFT))], guesses)
    has(result["all"], {"pDetRe": (16 + 3 * 2 / 3) / 19, "pAssA": (16 + 3 / 2) / 19})


def test_one_assignment_serves_all_thresholds(scored):
    # IoUs of 0.6 and 0.6 beat 0.9 and 0.2, so nothing is a hit above 0.6.
    guesses = [Guess(0.9, bars((2, 20))), Guess(0.9, bars((0, 12)))]
    result = scored([Annotation(1, bars((0, 20))), Annotation(2, bars((8, 22)))], guesses)
    has(result.tracks["bear/1"], {"TP": 0.6})


def test_a_crowd_counts_for_hota_only(scored):
    result = scored([Annotation(1, FIRST, crowd=True)], [Guess(0.9, FIRST)])
    has(result.tracks["bear/1"], {"TP": 0, "FP": 1, "FN": 0, "pHOTA": 1})
    has(result["all"], {"pmF1": 0, "AP": None, "phrase_AP": None})
    overall = json.loads(result.official("saco_veval_sav_val_eval_res.json"))["dataset_results"]
    assert overall["video_mask_mAP_50_95"] == -1


def test_two_empty_tracks_agree(scored):
    result = scored([Annotation(1, EMPTY)], [Guess(0.9, EMPTY)])
    has(result["all"], {"pmF1": f1(1, 0, 0), "AP": 1, "pHOTA": 0})


def test_only_ap_stops_at_a_hundred_predictions_and_overlooks_the_id_zero(scored):
    annotations = [Annotation(1, FIRST), Annotation(0, FIRST, category=2)]
    result = scored(annotations, [Guess(0.6, FIRST), Guess(0.6, FIRST, category=2), *[Guess(0.9, SECOND)] * 100])
    assert result.column("TP") == {"bear/1": 1, "bear/2": 1} and "the id 0" in result.warnings
    has(result["all"], {"AP": 0, "phrase_AP": 0, "pDetRe": 1})


def test_equal_scores_in_phrase_ap_go_by_video_id_and_then_category_id_as_numbers(scored):
    guesses = [Guess(0.7, FIRST, video, category) for video in (10, 9) for category in (10, 9)]
    more = {"videos": {10: "ant", 9: "bee"}, "categories": {9: "nine", 10: "ten"}}
    has(scored([Annotation(1, FIRST, video=9, category=10)], guesses, **more)["all"], {"phrase_AP": 1 / 2})


@pytest.mark.parametrize(
    ("edit", "recall", "precision"),
    [
        pytest.param(lambda entry: None, 1, 1, id="as written"),
        pytest.param(lambda entry: entry.update(areas=[40, None, 0]), 1 / 2, 1, id="null area"),
        pytest.param(lambda entry: entry.update(bboxes=[[0, 0, 9, 2], [0] * 4, None]), 1 / 2, 1, id="box of zeros"),
        pytest.param(lambda entry: entry.update(areas=[1] * 3, bboxes=[[0, 0, 1, 1]] * 3), 1, 2 / 3, id="claimed"),
        pytest.param(lambda entry: entry.update(areas=[1] * 3, bboxes=None), 1, 1, id="no boxes"),
    ],
)
def test_a_prediction_is_present_where_it_says_so(edit, recall, precision, scored):
    masks = bars(LEFT, LEFT, NONE)
    result = scored([Annotation(1, masks)], [Guess(0.9, masks)], lambda index, results: edit(results[0]))
    has(result["all"], {"pDetRe": recall, "pDetPr": precision, "pmF1": f1(1, 0, 0)})


def test_a_true_mask_is_present_even_if_it_is_empty(scored):
    def edit(index, results):
        index["annotations"][0]["segmentations"][1] = datasets.rle(EMPTY[0])

    masks = bars(LEFT, NONE, NONE)
    has(scored([Annotation(1, masks)], [Guess(0.9, masks)], edit)["all"], {"pDetRe": 1 / 2})


def test_phrases_that_were_never_asked_count_with_a_warning(scored):
    guesses = [Guess(0.8, FIRST), Guess(0.1, FIRST, video=2, category=2), Guess(0.9, FIRST, category=77)]
    result = scored([Annotation(1, FIRST)], guesses, videos={1: "bear", 2: "kite", 3: "pigs"})
    assert result.column("text") == {"bear/1": "a cat", "bear/77": "", "kite/2": "the dog"}
    has(result["all"], {"IL_MCC": mcc(1, 1, 0, 1), "AP": 1, "phrase_AP": 1 / 2})
    assert "never asks" in result.warnings and "category 77" in result.warnings
    assert result.run.coverage["model"]["videos"] == {"scored": 3, "of": 3}


def test_ap_leaves_out_true_tracks_of_an_unlisted_category(scored):
    result = scored([Annotation(1, FIRST), Annotation(2, FIRST, category=77)], [Guess(0.8, FIRST)])
    has(result["all"], {"AP": 1, "phrase_AP": 51 / 101, "pDetRe": 1 / 2})


def test_predictions_that_find_nothing_get_a_warning(scored):
    assert "on another scale" in scored([Annotation(1, FIRST)], [Guess(0.01, FIRST)]).warnings


def test_a_split_is_found_in_the_published_layout(score, refused, truth, pred, tmp_path):
    cases.build("saco-veval", truth, pred)
    datasets.write(tmp_path / "data/annotation/saco_veval_yt1b_test.json", (truth / FILE).read_bytes())
    by_split = score("saco-veval", tmp_path / "data", split="yt1b_test")
    by_name = score("saco-veval", tmp_path / "data/annotation/saco_veval_yt1b_test.json")
    assert by_split.run.signatures == by_name.run.signatures and by_name.run.split == "yt1b_test"
    assert by_split.scores == by_name.scores and not by_name.warnings
    refused("saco-veval", tmp_path / "data", saying=["'sav_val'", "one of: yt1b_test"])


def test_a_subset_holds_whole_videos_or_single_phrases(score, truth, pred, tmp_path):
    case = saco_veval.draw(["bear", "kite", "pigs"])
    case.write(truth, pred)
    tags = "video,track,subset\nbear,,two\npigs,,two\nbear,1,cats\npigs,1,cats\n"
    result = score("saco-veval", subsets=datasets.write(tmp_path / "tags.csv", tags))
    case.videos = {number: name for number, name in case.videos.items() if name != "kite"}
    has(result["two"], saco_veval.scores(case))
    case.annotations, case.guesses = ([x for x in side if x.category == 1] for side in (case.annotations, case.guesses))
    case.asked = []
    has(result["cats"], saco_veval.scores(case))


def test_a_resample_scores_as_a_data_set_with_those_copies_does(score, truth, pred):
    case = saco_veval.draw(["bear", "kite"])
    case.write(truth, pred)
    [subset] = subsets_by_model(score("saco-veval").run)["model"]
    bear, kite = ([group for key, group in saco_veval.groups(case).items() if key[0] == at] for at in case.videos)
    copies = [saco_veval.cgf1_scores(some) | saco_veval.hota_scores(some) for some in (bear * 2, bear + kite, kite * 2)]
    for one in (one for one in subset.scores if one.name in copies[0]):
        [drawn] = bootstrap.resample([(subset, one)], 50)
        assert np.unique(drawn.round(9)) == pytest.approx(sorted({row[one.name] for row in copies}), abs=1e-5)


def test_compare_tells_a_good_model_from_one_that_claims_everything(cli, truth, tmp_path):
    videos = {number: f"v{number}" for number in range(12)}
    annotations = [Annotation(video + 1, FIRST, video) for video in videos]
    found = [Guess(0.9, FIRST, video) for video in videos if video]
    claimed = [Guess(0.95, FIRST, video, 2 + video % 3) for video in videos]
    for name, guesses in {"good": found, "eager": found + claimed}.items():
        Case(annotations, guesses, videos, PHRASES, [(video, 2) for video in videos]).write(truth, tmp_path / name)
    models = {name: tmp_path / name for name in ("good", "eager")}
    run = ray_eval.score("saco-veval", truth, models, out=tmp_path / "run", engine="local")
    for name in ("cgF1", "pHOTA", "phrase_AP"):
        [ranking] = json.loads(cli("compare", run.uri, "--score", name, "--format", "json"))["rankings"]
        good, eager = ranking["models"]
        assert good["value"] == run.scores["good"]["all"][name] and eager["against_baseline"]["verdict"] == "worse"
        assert good["interval"][0] < good["value"] < good["interval"][1]


def test_check_counts_every_predicted_mask(cli, files, truth, pred, tmp_path):
    files([Annotation(1, FIRST)], [Guess(0.9, FIRST), Guess(0.9, SECOND), Guess(0.2, EMPTY)], asked=[(1, 2)])
    printed = cli("check", "saco-veval", "--truth", truth, "--pred", pred, "--pack", tmp_path / "packed.zip")
    assert "6 of 6 masks present" in printed and "packed 6 masks" in printed


@pytest.mark.parametrize(
    ("edit", "saying"),
    [
        pytest.param(lambda results: results[1].update(video_id=4242), ["entry 2", "4242"], id="unlisted video"),
        pytest.param(lambda results: results[1]["segmentations"].pop(), ["entry 2", "1 mask for 2"], id="too short"),
        pytest.param(lambda results: results[1]["areas"].pop(), ["entry 2", "`areas`"], id="too few areas"),
        pytest.param(lambda results: results[1].update(areas=["0", "0"]), ["entry 2", "`areas`"], id="areas as text"),
        pytest.param(lambda results: results[1].update(bboxes=[0, 0]), ["entry 2", "`bboxes`"], id="no boxes"),
        pytest.param(
            lambda results: results[1].update(segmentations=[None, datasets.rle(FIRST[0].T)]),
            ["entry 2/", "2 x 100"],
            id="another size",
        ),
        pytest.param(lambda results: results.extend(results * 500), ["more than 1000", "1002"], id="too many tracks"),
    ],
)
def test_bad_predictions_are_refused(edit, saying, files, refused):
    files([Annotation(1, FIRST)], [Guess(0.9, FIRST), Guess(0.1, SECOND)], lambda index, results: edit(results))
    refused("saco-veval", saying=["results.json", *saying])


@pytest.mark.parametrize(
    ("edit", "saying"),
    [
        pytest.param(lambda index: index.pop("video_np_pairs"), "`video_np_pairs` is missing", id="no pairs"),
        pytest.param(lambda index: index.update(video_np_pairs={}), "`video_np_pairs` cannot be", id="no list"),
        pytest.param(lambda index: index["video_np_pairs"][0].update(video_id=42), "video 42", id="unlisted video"),
        pytest.param(lambda index: index["video_np_pairs"][0].pop("category_id"), "entry 1 of", id="no category"),
        pytest.param(lambda index: index["categories"][1].update(id=1), "category number 2", id="repeated category"),
        pytest.param(lambda index: index.update(annotations={}), "`annotations` cannot be", id="no annotations"),
    ],
)
def test_bad_truth_is_refused(edit, saying, files, refused):
    files([Annotation(1, FIRST)], [Guess(0.9, FIRST)], lambda index, results: edit(index))
    refused("saco-veval", saying=[FILE, saying])


def test_the_evaluator_does_not_take_this_benchmark():
    with pytest.raises(InputError, match="saco-veval scores tracks with confidences"):
        Evaluator("saco-veval")
