"""Single frames, read again and drawn."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import cases, datasets, lab

import ray_eval
from ray_eval.report.frames import drawing
from ray_eval.report.frames.captions import scores_in_words
from ray_eval.report.frames.masks import MasksChanged
from ray_eval.report.frames.reader import FrameReaders


@pytest.fixture
def readers():
    with FrameReaders() as readers:
        yield readers


def scene_of(reader, model, video, frame, track=None):
    return reader.scene(reader.track(model, video, track), frame)


def test_a_scene_has_the_scored_pixels_and_scores(readers, sweep):
    scene = scene_of(readers.of(sweep), "thin", "v3", "2")
    assert (scene.frame, scene.truth.sum(), scene.pred.sum()) == ("00002", 400, 320)
    assert scene.pred[10:30, 10:26].all()
    assert scores_in_words(scene.track, scene.position).startswith("J 80.0 · F ")
    assert (scene.cause, scene_of(readers.of(sweep), "stays", "v0", "3").cause) == ("too_little", "ghost")


def test_a_track_that_the_first_format_cut_between_shards_is_whole(readers):
    run = ray_eval.load(Path(__file__).parents[1] / "released/format-1/davis17")
    rows = [
        row for row in run.frames.to_pylist() if (row["model"], row["video"], row["track"]) == ("first", "bear", "2")
    ]
    track = readers.of(run).track("first", "bear", "2")
    assert list(zip(track.frames, track.columns["J"], strict=True)) == [(row["frame"], row["J"]) for row in rows]


@pytest.mark.parametrize("side", ["pred", "truth"])
def test_a_changed_mask_is_refused_though_its_areas_are_the_same(readers, tmp_path, side):
    masks = {"truth": np.zeros((4, 40, 64), np.uint8), "pred": np.zeros((4, 40, 64), np.uint8)}
    masks["truth"][:, 5:15, 5:15] = masks["pred"][:, 25:35, 40:50] = 1
    for name, own in masks.items():
        datasets.dump(tmp_path / name, {"v": own})
    run = ray_eval.score("vos", tmp_path / "truth", {"m": tmp_path / "pred"}, out=tmp_path / "run", engine="local")
    file = tmp_path / side / "v/00001.png"
    scored = file.read_bytes()
    datasets.write(file, np.roll(masks[side][1], 1, 1))
    reader = readers.of(run)
    with pytest.raises(MasksChanged, match=f"mask in {tmp_path / side} has changed"):
        scene_of(reader, "m", "v", "1")
    assert scene_of(reader, "m", "v", "2").pred.sum() == 100
    if side == "pred":
        file.unlink()
        with pytest.raises(MasksChanged, match="is gone"):
            scene_of(reader, "m", "v", "1")
        file.write_bytes(scored)
        assert scene_of(reader, "m", "v", "1").pred.sum() == 100


def test_frames_that_were_missing_are_shown_without_a_prediction(readers, own_bench, tmp_path):
    root = own_bench.root
    shutil.rmtree(root / "thin/v2")
    (root / "thin/v1/00002.png").unlink()
    reader = readers.of(own_bench.score(tmp_path / "run", ["thin"], missing="zero"))
    shutil.copy(root / "exact/v1/00002.png", root / "thin/v1")
    for video in ("v2", "v1"):
        scene = scene_of(reader, "thin", video, "2")
        assert (scene.truth.sum(), scene.pred.sum()) == (400, 0)
        assert scores_in_words(scene.track, scene.position) == "J 0.0 · F 0.0 · no file"


def test_converted_predictions_are_read_video_after_video(readers, tmp_path):
    videos = {name: cases.wandering(np.random.default_rng(at), 4, 1) for at, name in enumerate(cases.NAMES)}
    datasets.dump(tmp_path / "truth", videos)
    (tmp_path / "pred").mkdir()
    for name, ids in videos.items():
        np.save(tmp_path / f"pred/{name}.npy", ids)
    run = ray_eval.score("vos", tmp_path / "truth", {"m": tmp_path / "pred"}, out=tmp_path / "run", engine="local")
    for name in [*videos, *videos]:
        assert np.array_equal(scene_of(readers.of(run), "m", name, "1").pred, videos[name][1])


def test_a_rival_that_stopped_early_answers_with_its_last_round(readers, tmp_path):
    tracks = cases.build("davis17-interactive", tmp_path / "truth", tmp_path / "long")
    shutil.copytree(tmp_path / "long", tmp_path / "short", ignore=shutil.ignore_patterns("round_2", "timings.csv"))
    dumps = {name: tmp_path / name for name in ("long", "short")}
    run = ray_eval.score("davis17-interactive", tmp_path / "truth", dumps, out=tmp_path / "run", engine="local")
    reader = readers.of(run)
    track = reader.track("long", "bear", "start_2/3")
    rival = reader.counterpart(track, "short")
    assert (track.name, rival.name) == ("start_2/round_2/3", "start_2/round_1/3")
    assert np.array_equal(reader.scene(rival, "1").pred, tracks[f"bear/{rival.name}"][1][1])


def test_a_plugins_frames_need_none_of_its_code(readers, tmp_path):
    truth, pred = tmp_path / "truth", tmp_path / "pred"
    lab.write(truth, pred)
    ray_eval.score(lab.EXAMPLE / "lab_tools.py", truth, {"m": pred}, out=tmp_path / "run", engine="local")
    scene = scene_of(readers.of(ray_eval.load(tmp_path / "run")), "m", "liver", "0", "1")
    assert np.array_equal(scene.truth, lab.TRUTH[0] == 1) and np.array_equal(scene.pred, lab.PRED[0] == 1)


def test_single_pixels_far_apart_stay_in_a_thumbnail(readers, sweep):
    truth, pred = np.zeros((2, 1080, 1920), bool)
    truth[100, 100] = pred[1000, 1801] = True
    scene = replace(scene_of(readers.of(sweep), "thin", "v3", "2"), truth=truth, pred=pred)
    pixels = np.asarray(drawing.draw(scene, 240, drawing.window_around(scene)))
    for (y, x), name in (((12, 12), "too little"), ((125, 225), "too much")):
        around = pixels[y - 9 : y + 10, x - 9 : x + 10]
        assert tuple(pixels[y, x]) == drawing.COLOURS[name]
        assert min((around == colour).all(2).sum() for colour in (drawing.RING, drawing.COLOURS[name])) > 30
    assert (pixels[30:110] == drawing.BACKGROUND).all()


def test_a_line_of_one_pixel_stays_in_a_thumbnail(readers, sweep):
    truth, pred = np.zeros((2, 1080, 1920), bool)
    truth[:, 801] = True
    scene = replace(scene_of(readers.of(sweep), "thin", "v3", "2"), truth=truth, pred=pred)
    assert (np.asarray(drawing.draw(scene, 240))[:, 100] == drawing.COLOURS["too little"]).all()
