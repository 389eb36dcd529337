"""What report.html holds, read without a browser."""

import base64
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.pages import packed, unpacked

from ray_eval.errors import InputError
from ray_eval.report import page
from ray_eval.report.comparison.sources import of_run
from ray_eval.report.frames.drawing import COLOURS
from ray_eval.report.page import page_data
from ray_eval.report.page.packing import numbers
from ray_eval.report.page.steps import series_of
from ray_eval.report.score_table import percent


def pictures(run):
    """By model, those of the first board."""
    uri = page.write_report([run])
    names = [model["name"] for model in unpacked(uri)["boards"][0]["models"]]
    return dict(zip(names, unpacked(uri, "picture-data")[0], strict=True))


def places(some):
    return [(*one["key"], one["frame"]) for one in some]


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(picture["image"].partition(",")[2]))).convert("RGB"))


def test_where_it_is_written(cli, sweep, tmp_path):
    assert page.write_page([of_run(sweep)]) == f"{sweep.uri}/report.html"
    for out, file in (("a.html", "a.html"), ("folder", "folder/report.html")):
        cli("report", sweep.uri, "--out", tmp_path / out)
        assert (tmp_path / file).read_bytes() == Path(sweep.uri, "report.html").read_bytes()
    with pytest.raises(InputError, match="must not replace"):
        cli("report", sweep.uri, "--out", f"{sweep.uri}/scores.json")


def test_a_picture_shows_the_counted_pixels(sweep):
    found = pictures(sweep)
    assert (found["stays"][0]["key"], found["stays"][0]["caption"]) == (["v0", "1"], "J 0.0 · F 0.0 · ghost")
    areas = {name: (pixels(found["thin"][0]) == colour).all(2).sum() for name, colour in COLOURS.items()}
    assert (found["thin"][0]["key"], areas["too much"]) == (["v7", "1"], 0)
    assert areas["too little"] / areas["overlap"] == pytest.approx(8 / 12, rel=0.03)


def test_the_file_fills_its_room_with_the_worst_frames_first(sweep, monkeypatch):
    whole = pictures(sweep)
    assert all(("v0", "1", "00004") in places(some) and len(some) == 9 for some in whole.values())  # for any rival
    file = Path(sweep.uri, "report.html")
    without = file.stat().st_size - len(packed(file, "picture-data"))
    monkeypatch.setattr(page, "PAGE_BYTES", without + len(json.dumps(whole)) // 2)
    cut = pictures(sweep)
    assert file.stat().st_size <= page.PAGE_BYTES
    assert all(0 < len(cut[name]) < 9 and places(cut[name]) == places(whole[name])[: len(cut[name])] for name in cut)


def test_every_benchmark_gets_its_pictures(any_benchmark, caplog):
    uri = page.write_page([of_run(any_benchmark)], effort=page.Effort(pictures=16, work=0))
    assert all(some for board in unpacked(uri, "picture-data") for some in board)
    assert "left out" not in caplog.text


def test_pictures_lie_over_the_videos_frames(own_bench, tmp_path):
    for frame in (own_bench.root / "truth/Annotations/v7").iterdir():
        (folder := own_bench.root / "truth/JPEGImages/v7").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (64, 40), "white").save(folder / f"{frame.stem}.jpg")
    over_a_frame, without, *_ = pictures(own_bench.score(tmp_path / "run", ["thin"]))["thin"]
    assert pixels(over_a_frame)[0, 0].min() > 180 > 60 > pixels(without)[0, 0].max()


def test_masks_that_moved_or_changed_get_no_pictures(own_bench, tmp_path, caplog):
    root, run = own_bench.root, own_bench.score(tmp_path / "run", ["thin", "stays", "strays"])
    shutil.rmtree(root / "stays")
    shutil.copytree(root / "exact/v7", root / "thin/v7", dirs_exist_ok=True)
    assert {name: len(some) for name, some in pictures(run).items()} == {"thin": 8, "stays": 0, "strays": 9}
    assert "left out: 10 pictures" in caplog.text
    shutil.rmtree(root / "truth")
    assert not any(pictures(run).values())


def test_detail_gives_way_to_the_size_limit(sweep, tmp_path, monkeypatch, caplog):
    whole = page.write_report([sweep], str(tmp_path / "whole.html"))
    monkeypatch.setattr(page_data, "DATA_BYTES", len(packed(whole)) - 100)
    [board] = unpacked(page.write_report([sweep], str(tmp_path / "fewer.html")))["boards"]
    assert (len(board["tracks"]), bool(board["subsets"][1]["studies"]), caplog.text) == (8, True, "")
    bare = page.write_page([of_run(sweep)], str(tmp_path / "bare.html"), effort=page.Effort(pictures=0, work=0))
    monkeypatch.setattr(page_data, "DATA_BYTES", len(packed(bare)) - 100)
    [board] = unpacked(cut := page.write_report([sweep], str(tmp_path / "cut.html")))["boards"]
    assert len(packed(cut)) <= page_data.DATA_BYTES
    assert (board["tracks"][0], board["allTracks"]) == (["v5", "1"], 8)
    assert "hardest videos only" in caplog.text


def test_a_large_reports_fractions_round_as_the_exact_ones_do():
    exact = np.random.default_rng(0).random(1000)
    kept = np.frombuffer(base64.b64decode(numbers(exact, "u2").removeprefix("u2:")), "<u2") / 10_000
    assert [*map(percent, kept)] == [*map(percent, exact)]
    assert kept == pytest.approx(exact, abs=1e-4)


@pytest.mark.parametrize(
    ("names", "series"),
    [
        (["a_step_500", "a_step_2k", "b_step_1"], {"a_step_*": {"a_step_500": 500, "a_step_2k": 2000}}),
        (["epoch=3-ema", "epoch=12-ema"], {"epoch=*-ema": {"epoch=3-ema": 3, "epoch=12-ema": 12}}),
        (["10", "20"], {"*": {"10": 10, "20": 20}}),
        (["net-0100", "net-5000"], {"net-*": {"net-0100": 100, "net-5000": 5000}}),
        (["sam2", "sam3", "resnet_50", "resnet_101", "vit_16", "vit_32"], {}),
    ],
)
def test_steps_in_names(names, series):
    assert series_of(names) == series
