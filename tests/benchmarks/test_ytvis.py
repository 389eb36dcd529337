"""YouTube-VIS."""

import math
import re

import numpy as np
import pytest
from support import cases, datasets, ytvis
from support.scoring import has
from support.ytvis import Annotation, Case, Guess

from ray_eval import Evaluator
from ray_eval.errors import InputError


def bar(start, stop):
    """Two frames of 2 x 100 pixels, in which these columns are set."""
    masks = np.zeros((2, 2, 100), bool)
    masks[..., start:stop] = True
    return masks


FIRST, SECOND, ELSEWHERE = bar(0, 20), bar(40, 60), bar(80, 100)
HIT_FALSE_HIT = (51 + 50 * 2 / 3) / 101  # the average precision of that ranking, for two true tracks


@pytest.fixture
def scored(score, truth, pred):
    def run(*parts, **names):
        Case(*parts, **names).write(truth, pred)
        return score("ytvis")

    return run


def assert_scores(found, expected):
    assert found == {subset: pytest.approx(row, abs=1e-12) for subset, row in expected.items()}


def test_two_tracks_and_three_predictions_score_as_by_hand(scored):
    guesses = [Guess(0.7, bar(40, 54)), Guess(0.9, FIRST), Guess(0.8, ELSEWHERE)]
    result = scored([Annotation(1, FIRST), Annotation(2, SECOND)], guesses)
    # An IoU of exactly 0.7 reaches five thresholds.
    row = {"AP": (HIT_FALSE_HIT + 51 / 101) / 2, "AP50": HIT_FALSE_HIT, "AP75": 51 / 101}
    row |= {"AR1": 0.5, "AR10": 0.75, "AR100": 0.75}
    null = dict.fromkeys(row)
    assert_scores(result.scores, {"all": row, "small": row, "medium": null, "large": null, "category/cat": row})
    assert result.column("IoU") == pytest.approx({"bear/1": 1, "bear/2": 0.7})
    assert result.column("recall") == {"bear/1": 1, "bear/2": 0.5}


@pytest.mark.parametrize("seed", range(4))
def test_scores_follow_the_rules(seed, score, truth, pred):
    names = ["bear", "kite", "pigs"]
    tracks, case = cases.build("ytvis", truth, pred, names, seed), ytvis.draw(names, seed)
    result = score("ytvis")
    assert_scores(result.scores, ytvis.scores(case))
    assert result.tracks.keys() == tracks.keys()
    for name, row in ytvis.track_scores(case).items():
        has(result.tracks[name], row)
    assert not result.warnings


def test_every_threshold_may_be_reached_exactly(scored):
    annotations = [Annotation(k, bar(0, 20), category=k) for k in range(9, 21)]
    guesses = [Guess(0.5, bar(0, k), category=k) for k in range(9, 21)]
    result = scored(annotations, guesses, categories={k: f"kind{k}" for k in range(9, 21)})
    assert result.column("recall") == pytest.approx({f"bear/{k}": min(k - 9, 10) / 10 for k in range(9, 21)})


def test_track_iou_pools_the_frames_and_is_zero_where_both_tracks_are_empty(scored):
    masks, found = np.array([bar(0, 90)[0], bar(0, 10)[0]]), np.array([bar(0, 90)[0], bar(0, 0)[0]])
    annotations = [Annotation(1, masks), Annotation(2, bar(0, 0))]
    result = scored(annotations, [Guess(0.9, found), Guess(0.8, bar(0, 0))])
    assert result.column("IoU") == pytest.approx({"bear/1": 0.9, "bear/2": 0})
    has(result["all"], {"AR100": 0.45})


def test_equal_scores_in_a_group_keep_the_order_of_the_file(scored):
    guesses = [Guess(0.5, ELSEWHERE), Guess(0.5, FIRST), Guess(0.5, FIRST, category=2), Guess(0.5, SECOND, category=2)]
    result = scored([Annotation(1, FIRST), Annotation(2, FIRST, category=2)], guesses, categories={1: "cat", 2: "dog"})
    has(result["category/cat"], {"AP": 0.5, "AR1": 0})
    has(result["category/dog"], {"AP": 1, "AR1": 1})


def test_equal_scores_across_videos_go_by_the_video_id_as_a_number(scored):
    guesses = [Guess(0.5, FIRST, video=10), Guess(0.5, FIRST, video=9)]
    has(scored([Annotation(1, FIRST, video=10)], guesses, {10: "ant", 9: "bee"})["all"], {"AP": 0.5})


def test_of_two_equally_good_tracks_the_last_in_the_file_is_taken(scored):
    result = scored([Annotation(8, bar(0, 20)), Annotation(3, bar(4, 24))], [Guess(0.5, bar(2, 22))])
    assert result.column("recall") == pytest.approx({"bear/8": 0, "bear/3": 0.7})
    assert result.column("IoU") == pytest.approx({"bear/8": 18 / 22, "bear/3": 18 / 22})


def test_the_more_confident_prediction_chooses_first_even_if_another_fits_better(scored):
    result = scored([Annotation(1, FIRST)], [Guess(-2, FIRST), Guess(3, bar(0, 12))])
    has(result["all"], {"AP50": 1, "AP75": 0.5, "AP": (3 + 7 / 2) / 10, "AR1": 0.3})


def test_a_crowd_absorbs_any_number_of_predictions_by_the_usual_iou(scored):
    crowd = bar(0, 35)
    guesses = [Guess(0.9, crowd), Guess(0.8, crowd), Guess(0.7, bar(0, 10)), Guess(0.6, SECOND)]
    result = scored([Annotation(1, crowd, crowd=True), Annotation(2, SECOND)], guesses)
    has(result["all"], {"AP": 0.5, "AR1": 0, "AR10": 1})
    assert list(result.tracks) == ["bear/2"]


def test_a_counting_track_is_preferred_to_a_spare_one_that_fits_better(scored):
    result = scored([Annotation(1, bar(0, 16)), Annotation(2, FIRST, crowd=True)], [Guess(0.9, FIRST)])
    has(result["all"], {"AP": 0.7, "AP75": 1})


def test_a_track_of_another_size_absorbs_one_prediction_only(scored):
    annotations = [Annotation(1, FIRST), Annotation(2, SECOND, areas=[10**5, 10**5])]
    result = scored(annotations, [Guess(0.9, SECOND), Guess(0.8, SECOND), Guess(0.7, FIRST)])
    has(result["all"], {"AP": HIT_FALSE_HIT})
    has(result["small"], {"AP": 0.5, "AR1": 0})
    has(result["large"], {"AP": 1, "AR1": 1})


@pytest.mark.parametrize(
    ("areas", "subsets"),
    [
        ([128**2, 0], ["small", "medium"]),
        ([128**2, 128**2 + 1], ["medium"]),
        ([None, 256**2], ["medium", "large"]),
        ([None, None], ["small"]),
    ],
)
def test_a_true_size_is_the_mean_of_the_stated_areas_and_both_ends_count(areas, subsets, scored):
    result = scored([Annotation(1, FIRST, areas=areas)], [Guess(0.9, FIRST)])
    found = {subset: result[subset]["AP"] for subset in ("small", "medium", "large")}
    has(found, {subset: 1 if subset in subsets else None for subset in found})


def test_a_false_prediction_costs_only_in_the_sizes_of_its_masks_that_are_not_empty(score, truth, pred):
    masks = np.zeros((4, 2, 130, 140), bool)
    masks[0, :, 0, -1] = masks[1, :, 1, -1] = masks[2, :, 2, -1] = masks[3, 0, :128, :128] = True
    annotations = [Annotation(n + 1, masks[n], areas=[area] * 2) for n, area in enumerate([10, 30_000, 100_000])]
    case = Case(annotations, [Guess(n / 4, one) for n, one in enumerate(masks)])
    results = case.results_json()
    results[3]["segmentations"][1] = datasets.rle(masks[3, 1])
    results[3]["areas"] = [100_000, 100_000]
    datasets.write(truth / "valid.json", case.truth_json())
    datasets.write(pred / "results.json", results)
    result = score("ytvis")
    assert [result[subset]["AP"] for subset in ("small", "medium", "large")] == pytest.approx([0.5, 0.5, 1])


def test_each_group_keeps_its_hundred_most_confident_predictions(scored):
    annotations = [Annotation(1, FIRST), Annotation(2, FIRST, category=2)]
    guesses = [Guess(0.1, FIRST), Guess(0.1, FIRST, category=2)]
    guesses += [Guess(0.5, ELSEWHERE)] * 99 + [Guess(0.5, ELSEWHERE, category=2)] * 100
    result = scored(annotations, guesses, categories={1: "cat", 2: "dog"})
    has(result["category/cat"], {"AP": 0.01, "AR10": 0, "AR100": 1})
    has(result["category/dog"], {"AP": 0, "AR100": 0})
    assert result.column("IoU") == {"bear/1": 1, "bear/2": 0}


def test_a_track_whose_id_is_zero_is_used_up_but_never_hit(scored):
    result = scored([Annotation(0, FIRST), Annotation(1, SECOND)], [Guess(0.9, FIRST), Guess(0.8, SECOND)])
    has(result["all"], {"AP": 51 / 2 / 101, "AR100": 0.5})
    assert result.column("recall") == {"bear/0": 1, "bear/1": 1}
    assert re.search(r"\bid\b.*\b0\b", result.warnings)


def test_a_recall_of_seven_in_ten_misses_level_seventy(scored):
    annotations = [Annotation(n + 1, bar(10 * n, 10 * n + 5)) for n in range(10)]
    result = scored(annotations, [Guess(0.5, one.masks) for one in annotations[:7]])
    has(result["all"], {"AP": 70 / 101, "AR1": 0.1, "AR10": 0.7})


def test_a_video_without_predictions_is_ordinary(scored):
    annotations = [Annotation(1, FIRST), Annotation(2, FIRST, video=2)]
    result = scored(annotations, [Guess(0.9, FIRST)], {1: "bear", 2: "kite"})
    has(result["all"], {"AP": 51 / 101, "AR100": 0.5})
    has(result.tracks["kite/2"], {"IoU": 0, "recall": 0})
    assert not result.run.coverage["model"]["partial"]


def test_false_predictions_cost_in_a_video_without_tracks_but_not_in_a_category_without(scored):
    guesses = [Guess(0.9, FIRST, video=2), Guess(0.8, FIRST), Guess(1, FIRST, category=5)]
    result = scored([Annotation(1, FIRST)], guesses, {1: "bear", 2: "kite"}, {1: "cat", 5: "dog"})
    has(result["all"], {"AP": 0.5, "AR1": 1})
    assert result["category/dog"] == dict.fromkeys(ytvis.SCORES)


def test_a_prediction_in_an_unlisted_category_is_left_out_with_a_warning(scored):
    result = scored([Annotation(1, FIRST)], [Guess(0.9, ELSEWHERE, category=77), Guess(0.8, bar(0, 19))])
    has(result["all"], {"AP": 1})
    assert "77" in result.warnings


def test_other_spellings_of_the_same_masks_and_other_keys_change_nothing(score, truth, pred):
    case = ytvis.draw()
    index, results = case.truth_json(as_list=False), case.results_json(as_list=True)
    empty = datasets.rle(np.zeros_like(case.annotations[0].masks[0]))
    for entry in [*index["annotations"], *results]:
        entry.update(segmentations=[one or empty for one in entry["segmentations"]], ignore=1)
    datasets.write(truth / "valid.json", index)
    datasets.write(pred / "results.json", results)
    assert_scores(score("ytvis").scores, ytvis.scores(case))


def test_both_files_may_be_named_themselves_or_by_what_holds_them(score, truth, pred, tmp_path):
    cases.build("ytvis", truth, pred)
    expected = score("ytvis", truth / "valid.json", pred / "results.json").scores
    assert score("ytvis", *(datasets.zipped(side, f"{side}.zip") for side in (truth, pred))).scores == expected
    datasets.write(tmp_path / "2021/train/instances.json", (truth / "valid.json").read_bytes())
    assert score("ytvis", tmp_path / "2021", split="train").scores == expected


def test_a_subset_of_videos_is_ranked_afresh(score, truth, pred, tmp_path):
    case = ytvis.draw(["bear", "kite", "pigs"])
    case.write(truth, pred)
    alone = score("ytvis", videos=datasets.write(tmp_path / "videos.txt", "bear\npigs\n"))
    tagged = score("ytvis", subsets=datasets.write(tmp_path / "tags.csv", "video,subset\nbear,mine\npigs,mine\n"))
    case.videos = {number: name for number, name in case.videos.items() if name != "kite"}
    assert_scores(alone.scores, ytvis.scores(case))
    has(tagged["mine"], alone["all"])
    assert tagged["mine"] != tagged["all"]


@pytest.fixture
def contents():
    case = Case([Annotation(31, FIRST), Annotation(47, SECOND)], [Guess(0.9, FIRST), Guess(0.8, SECOND)])
    return case.truth_json(), case.results_json()


def turned(entry):
    entry["segmentations"][1] = datasets.rle(SECOND[1].T)


@pytest.mark.parametrize(
    ("edit", "saying"),
    [
        pytest.param(lambda results: results[1].update(video_id=4242), ["4242"], id="unlisted video"),
        pytest.param(list.clear, [], id="no prediction"),
        pytest.param(lambda results: results[1]["segmentations"].pop(), [], id="too few masks"),
        pytest.param(lambda results: results[1]["segmentations"].append(None), [], id="too many masks"),
        pytest.param(lambda results: turned(results[1]), ["100"], id="another size"),
        pytest.param(lambda results: results[1]["segmentations"][1].update(counts=[3, 4]), [], id="short runs"),
        pytest.param(lambda results: results[1].update(score=math.nan), [], id="score NaN"),
        pytest.param(lambda results: results[1].update(score="high"), ["score"], id="score as text"),
        pytest.param(lambda results: results[1].pop("score"), ["score"], id="no score"),
    ],
)
def test_bad_predictions_are_refused(edit, saying, contents, refused, truth, pred):
    index, results = contents
    edit(results)
    datasets.write(truth / "valid.json", index)
    datasets.write(pred / "results.json", results)
    refused("ytvis", saying=["results.json", *saying])


@pytest.mark.parametrize(
    ("edit", "saying"),
    [
        pytest.param(lambda index: index["annotations"][0].update(id=47), "47", id="repeated id"),
        pytest.param(lambda index: index.pop("annotations"), "annotations", id="no annotations"),
        pytest.param(lambda index: index.update(annotations=None), "annotations", id="null annotations"),
        pytest.param(lambda index: index["annotations"][1]["segmentations"].pop(), "47", id="too few masks"),
        pytest.param(lambda index: index["annotations"][1]["segmentations"].append(None), "47", id="too many masks"),
        pytest.param(lambda index: turned(index["annotations"][1]), "47", id="another size"),
        pytest.param(
            lambda index: index["annotations"][1].update(segmentations=[[[0, 0, 9, 0, 9, 2]], None]), "47", id="polygon"
        ),
    ],
)
def test_bad_truth_is_refused(edit, saying, contents, refused, truth, pred):
    index, results = contents
    edit(index)
    datasets.write(truth / "valid.json", index)
    datasets.write(pred / "results.json", results)
    message = refused("ytvis", saying=["valid.json"])
    assert saying in message.replace(str(truth), "")


def test_the_evaluator_does_not_take_this_benchmark():
    with pytest.raises(InputError, match="ytvis"):
        Evaluator("ytvis")


def test_the_truth_is_refused_as_a_prediction(refused, truth, pred):
    cases.build("ytvis", truth, pred)
    refused("ytvis", truth / "valid.json", truth / "valid.json", saying=["valid.json", "list"])


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        ({"iscrowd": "0"}, "`iscrowd` cannot be '0'"),
        ({"areas": []}, "`areas` has 0 entries for 2 frames"),
        ({"areas": [40] * 3}, "`areas` has 3 entries for 2 frames"),
    ],
)
def test_a_mistyped_field_of_an_annotation_is_refused(change, saying, contents, refused, truth, pred):
    index, results = contents
    index["annotations"][1].update(change)
    datasets.write(truth / "valid.json", index)
    datasets.write(pred / "results.json", results)
    refused("ytvis", saying=["valid.json, annotation 47", saying])


def test_a_subset_of_the_users_never_passes_for_a_built_in_one(score, refused, truth, pred, tmp_path):
    """The stray prediction is in another video, so it costs nothing there."""
    guesses = [Guess(0.9, FIRST, video=2), Guess(0.8, FIRST)]
    Case([Annotation(1, FIRST)], guesses, {1: "bear", 2: "kite"}).write(truth, pred)
    result = score("ytvis", subsets=datasets.write(tmp_path / "tags.csv", "video,subset\nbear,small/x\n"))
    assert (result["small"]["AP"], result["small/x"]["AP"]) == (0.5, 1)
    tags = datasets.write(tmp_path / "tags.csv", "video,subset\nbear,category/x\n")
    refused("ytvis", subsets=tags, saying=["tags.csv", "category/x is taken"])


def test_what_a_killed_conversion_left_is_removed(score, truth, pred, tmp_path):
    cases.build("ytvis", truth, pred)
    score("ytvis", out=tmp_path / "run")
    left = next(tmp_path.glob("run/work/**/*.pack")).with_name(".0123456789abcdef.tmp")
    left.touch()
    score("ytvis", out=tmp_path / "run", subsets=datasets.write(tmp_path / "tags.csv", "video,subset\nbear,mine\n"))
    assert not left.exists()
