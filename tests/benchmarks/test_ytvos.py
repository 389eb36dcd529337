"""YouTube-VOS, semi-supervised."""

import numpy as np
import pytest
from support import cases, datasets, oracle, ytvos
from support.scoring import has, strips
from support.ytvos import SEEN, UNSEEN

IDS = strips(*["1.2."] * 4)
BOTH = {1: (SEEN, range(4)), 2: (UNSEEN, range(4))}


def rows_of(tracks):
    return {name: ytvos.track_scores(*masks) for name, masks in tracks.items()}


def test_all_is_the_mean_of_the_seen_and_the_unseen(score, truth, pred):
    objects = {1: ("person", range(3)), 2: ("zebra", range(3)), 3: ("kangaroo", range(3))}
    ytvos.write_truth(truth, {"bear": strips(*[".1.2.33."] * 3)}, {"bear": objects})
    datasets.dump(pred, {"bear": strips(".1.2.33.", ".1.2.3..", ".1...3..")})
    result = score("ytvos")
    assert result.column("J") == result.column("F") == {"bear/1": 1, "bear/2": 0.5, "bear/3": 0.5}
    assert list(result.scores) == ["all", "seen", "unseen"]
    for subset, value in {"seen": 0.75, "unseen": 0.5, "all": 0.625}.items():
        has(result[subset], dict.fromkeys(["J&F", "J", "F"], value))


@pytest.mark.parametrize("seed", range(2))
def test_scores_follow_the_formulas(seed, score, truth, pred):
    rows = rows_of(cases.build("ytvos", truth, pred, seed=seed))
    result = score("ytvos")
    assert result.tracks.keys() == rows.keys()
    for name, row in rows.items():
        has(result.tracks[name], row)
    for subset, expected in ytvos.scores(rows).items():
        has(result[subset], expected)
    assert not result.warnings


def test_each_object_is_scored_on_its_own_frames_from_the_second_to_the_last(score, truth, pred):
    objects = {1: (SEEN, [0, 1, 4]), 2: (UNSEEN, [2, 3, 5])}
    ytvos.write_truth(truth, {"bear": strips(*["11.22"] * 6)}, {"bear": objects})
    datasets.dump(pred, {"bear": strips(".....", "11...", "..1..", "...22", "1.2..", "...2.")})
    result = score("ytvos")
    assert result.column("J") == {"bear/1": 0.75, "bear/2": 0.75}
    scored = {(row["track"], int(row["frame"])) for row in result.run.frames.to_pylist()}
    assert scored == {("1", 1), ("1", 4), ("2", 3), ("2", 5)}


def test_the_prompt_frame_needs_no_prediction_and_the_last_one_does(score, refused, truth, pred):
    ytvos.write_truth(truth, {"bear": IDS}, {"bear": BOTH})
    datasets.dump(pred, {"bear": [None, *IDS[1:]]})
    has(score("ytvos")["all"], {"J&F": 1})
    (pred / "bear/00003.png").unlink()
    refused("ytvos", saying=["bear/00003.png", "--missing"])


def test_predicted_frames_in_between_are_ignored_in_a_servers_archive(score, truth, pred, tmp_path):
    annotated = [IDS[0] if frame % 5 == 0 else None for frame in range(11)]
    ytvos.write_truth(truth, {"bear": annotated}, {"bear": {1: (SEEN, [0, 5, 10]), 2: (UNSEEN, [0, 5, 10])}})
    datasets.dump(pred, {"bear": strips(*["2.1."] * 5, "1.2.", *["2.1."] * 4, "1...")})
    archive = datasets.zipped(pred, tmp_path / "submission.zip", "Annotations/")
    assert score("ytvos", pred=archive).column("J&F") == {"bear/1": 1, "bear/2": 0.5}


def test_unlisted_ids_and_255_are_background_on_both_sides(score, truth, pred):
    ytvos.write_truth(truth, {"bear": strips(*["1v33224."] * 2)}, {"bear": {1: (SEEN, [0, 1]), 4: (UNSEEN, [0, 1])}})
    datasets.dump(pred, {"bear": strips(*["1144v94v"] * 2)})
    assert score("ytvos").column("J") == pytest.approx({"bear/1": 1 / 2, "bear/4": 1 / 3})


def test_boundaries_are_matched_within_six_pixels_at_360p(score, truth, pred):
    """At 720p the tolerance is 12, so an edge 13 pixels off would miss. Halving takes it to 6."""
    ids = np.zeros((3, 2, 720, 1280), np.uint8)
    for video, edge in zip(ids, (600, 613, 614), strict=True):
        video[:, :, :edge] = 1
    ytvos.write_truth(truth, {"near": ids[0], "far": ids[0]}, {name: {1: (SEEN, [0, 1])} for name in ("near", "far")})
    datasets.dump(pred, {"near": ids[1], "far": ids[2]})
    result = score("ytvos")
    assert result.column("F") == {"near/1": 1, "far/1": 0}
    assert result.column("J") == pytest.approx({"near/1": 600 / 613, "far/1": 600 / 614})


def test_only_f_is_taken_at_360p_whatever_the_size_of_the_frames(score, truth, pred):
    shapes = {"larger": (480, 854), "smaller": (90, 161), "upright": (650, 400), "same": (360, 500)}
    shapes |= {"grown-to-359": (175, 240), "shrunk-to-359": (700, 571)}
    assert [min(ytvos.at_360p(np.zeros(shape)).shape) for shape in shapes.values()] == [360] * 4 + [359] * 2
    rng, sides = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        sides[name] = rng.random((2, *shape)) < 0.002  # specks, of which resizing loses some and doubles others
        sides[name][0, 20:60, 30:80] = sides[name][1, 23:70, 31:90] = True
    videos, guesses = ({name: [masks[at].astype(np.uint8)] * 2 for name, masks in sides.items()} for at in (0, 1))
    ytvos.write_truth(truth, videos, {name: {1: (SEEN, [0, 1])} for name in shapes})
    datasets.dump(pred, guesses)
    tracks = score("ytvos").tracks
    for name, (g, p) in sides.items():
        expected = {"J": oracle.region_j(g, p), "F": oracle.boundary_f(ytvos.at_360p(g), ytvos.at_360p(p))}
        has(tracks[f"{name}/1"], expected)


def test_the_category_of_each_object_decides_its_subset(score, truth, pred):
    seen, unseen = ["airplane", "earless_seal", "tennis_racket", "zebra"], ["others", "seal", "mirror"]
    ids = strips(*["1234567."] * 2)
    ytvos.write_truth(truth, {"bear": ids}, {"bear": {n: (name, [0, 1]) for n, name in enumerate(seen + unseen, 1)}})
    datasets.dump(pred, {"bear": ids * (ids <= len(seen))})
    result = score("ytvos")
    assert (result["seen"]["J"], result["unseen"]["J"]) == (1, 0)


@pytest.mark.parametrize(("category", "full", "empty"), [(SEEN, "seen", "unseen"), (UNSEEN, "unseen", "seen")])
def test_all_is_null_when_one_half_has_no_track(category, full, empty, score, truth, pred):
    ytvos.write_truth(truth, {"bear": IDS}, {"bear": dict.fromkeys([1, 2], (category, range(4)))})
    datasets.dump(pred, {"bear": IDS % 2})
    result = score("ytvos")
    has(result[full], {"J&F": 0.5})
    assert set(result[empty].values()) == set(result["all"].values()) == {None}


def test_an_object_with_only_its_prompt_is_left_out_with_a_warning(score, truth, pred):
    ids = strips("1.2.", "1.2.", "1.2.", "1.27")
    ytvos.write_truth(truth, {"bear": ids}, {"bear": BOTH | {7: (SEEN, [3])}})
    datasets.dump(pred, {"bear": ids % 2})
    result = score("ytvos")
    assert list(result.tracks) == ["bear/1", "bear/2"]
    assert "bear" in result.warnings and "7" in result.warnings


def test_a_download_with_first_masks_only_points_to_the_server(refused, truth, pred):
    late = {1: (SEEN, range(4)), 2: (UNSEEN, [2, 3])}
    ytvos.write_truth(truth, {"bear": IDS[:1], "kite": [IDS[0] % 2, None, IDS[2]]}, {"bear": BOTH, "kite": late})
    datasets.dump(pred, {"bear": IDS, "kite": IDS})
    refused("ytvos", saying=["server"])


def test_a_listed_frame_without_a_true_mask_is_refused(refused, truth, pred):
    ytvos.write_truth(truth, {"bear": [*IDS[:2], None, IDS[3]]}, {"bear": BOTH})
    datasets.dump(pred, {"bear": IDS})
    refused("ytvos", saying=["bear/00002"])


@pytest.mark.parametrize("key", ["category", "frames"])
def test_an_object_without_its_category_or_frames_is_refused(key, refused, truth, pred):
    ytvos.write_truth(truth, {"bear": IDS}, {"bear": BOTH})
    datasets.dump(pred, {"bear": IDS})
    entry = {"category": SEEN, "frames": datasets.frame_names(4)}
    del entry[key]
    datasets.write(truth / "valid/meta.json", {"videos": {"bear": {"objects": {"1": entry}}}})
    refused("ytvos", saying=["meta.json", "bear", key])


def test_a_folder_per_object_needs_only_that_objects_frames(score, truth, pred, tmp_path):
    cases.build("ytvos", truth, pred)
    _, objects, guesses = ytvos.draw()
    folders = {
        f"{name}/{label:03}": [ids == label if frame in frames else None for frame, ids in enumerate(guesses[name])]
        for name, own in objects.items()
        for label, (_, frames) in own.items()
    }
    assert score("ytvos", pred=datasets.dump(tmp_path / "folders", folders)).scores == score("ytvos").scores


def test_a_missing_frame_costs_only_the_objects_that_are_scored_on_it(score, truth, pred):
    objects = {1: (SEEN, range(4)), 2: (UNSEEN, [0, 1, 3]), 3: (UNSEEN, [2, 3])}
    ids = strips("1.2.3", "1.2.3", "..2.3", "1.2.3")
    ytvos.write_truth(truth, {"bear": ids}, {"bear": objects})
    datasets.dump(pred, {"bear": [*ids[:2], None, ids[3]]})
    result = score("ytvos", missing="zero")
    assert result.column("J") == result.column("F") == pytest.approx({"bear/1": 2 / 3, "bear/2": 1, "bear/3": 1})
    has(result["all"], {"J&F": 5 / 6})


def test_skipping_leaves_out_the_whole_video_that_lacks_a_frame(score, truth, pred):
    ytvos.write_truth(truth, {"bear": IDS, "kite": IDS}, {"bear": BOTH, "kite": BOTH | {2: (UNSEEN, [0, 1])}})
    datasets.dump(pred, {"bear": IDS % 2, "kite": IDS[:3]})
    result = score("ytvos", missing="skip")
    assert result.column("J") == {"bear/1": 1, "bear/2": 0}
    has(result["all"], {"J&F": 0.5})
    assert result.run.coverage["model"]["partial"]


def test_a_users_subset_is_a_plain_mean_over_its_tracks(score, truth, pred, tmp_path):
    tracks = cases.build("ytvos", truth, pred)
    result = score("ytvos", subsets=datasets.write(tmp_path / "tags.csv", "video,track,subset\nbear,,mine\nkite,1,one"))
    has(result["mine"], oracle.means(row for name, row in rows_of(tracks).items() if "bear" in name))
    has(result["one"], ytvos.track_scores(*tracks["kite/1"]))


def test_a_video_without_objects_is_left_out_with_a_warning(score, truth, pred):
    ytvos.write_truth(truth, {"bear": IDS, "kite": IDS}, {"bear": BOTH, "kite": {}})
    datasets.dump(pred, {"bear": IDS})
    result = score("ytvos")
    assert list(result.tracks) == ["bear/1", "bear/2"]
    assert "videos left out" in result.warnings and "kite" in result.warnings
