"""`ray-eval show`."""

import shutil
import sys

import numpy as np
import pytest
from PIL import Image
from support import cases

import ray_eval
from ray_eval.errors import InputError
from ray_eval.report.frames import lettering
from ray_eval.report.frames.drawing import COLOURS


def areas(pixels, tolerance=0):
    """Of each colour, above the legend."""
    pixels = np.asarray(pixels, int)[:-32]
    return {name: (np.abs(pixels - colour) <= tolerance).all(2).sum() for name, colour in COLOURS.items()}


def test_a_frame_beside_a_rivals_needs_no_opencv(cli, sweep, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    choices = "show", sweep.uri, "--model", "thin", "--video", "v3"
    assert "frame 00002 (J 80.0" in cli(*choices, "--frame", 2, "--against", "strays", "--out", tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as sheet:
        left, right = np.split(np.asarray(sheet), 2, 1)
        assert [line[:14] for line in sheet.text["Description"].splitlines()] == ["thin: J 80.0 ·", "strays: J 83.3"]
    assert areas(left) == {"overlap": 32_000, "too little": 8_000, "too much": 0}
    assert areas(right) == {"overlap": 40_000, "too little": 0, "too much": 8_000}
    with pytest.raises(InputError, match=r"ray-eval\[video\]"):
        cli(*choices, "--out", tmp_path / "a.mp4")


def test_the_worst_frame_is_the_default(cli, sweep, tmp_path):
    said = cli("show", sweep.uri, "--model", "stays", "--video", "v0", "--out", tmp_path / "new/a.png")
    assert "frame 00004, its worst (J 0.0 · F 0.0 · ghost)" in said


def test_a_video_has_each_frame_in_order(cli, sweep, tmp_path, capfd):
    cv2 = pytest.importorskip("cv2")
    cli("show", sweep.uri, "--model", "stays", "--video", "v0", "--against", "exact", "--out", tmp_path / "a.mp4")
    capture, is_ghost = cv2.VideoCapture(str(tmp_path / "a.mp4")), []
    while (frame := capture.read()[1]) is not None:
        is_ghost.append(areas(frame[..., ::-1], tolerance=25)["too much"] > 30_000)
    assert is_ghost == [False, False, True, True, False, False]
    assert capfd.readouterr().err == ""


def test_the_expression_is_drawn_and_tells_tracks_apart(cli, tmp_path):
    cases.build("revos", tmp_path / "truth", tmp_path / "pred")
    run = ray_eval.score("revos", tmp_path / "truth", {"m": tmp_path / "pred"}, out=tmp_path / "run", engine="local")
    row = run.tracks.to_pylist()[0]
    choices = "show", run.uri, "--model", "m", "--video", row["video"], "--out", tmp_path / "a.png"
    with pytest.raises(InputError, match="--track is needed") as refusal:
        cli(*choices)
    assert f"  {row['track']}  {row['text']}" in str(refusal.value)
    cli(*choices, "--track", row["track"])
    with Image.open(tmp_path / "a.png") as sheet:
        assert row["text"] and sheet.text["Description"].startswith(row["text"])
        assert (np.asarray(sheet)[36:60] == 255).all(2).any()


@pytest.mark.parametrize(
    ("changed", "saying"),
    [
        ({"model": "thinn"}, "Did you mean thin"),
        ({"model": "absent"}, "absent failed"),
        ({"against": "nobody"}, "no model 'nobody'.*exact, thin"),
        ({"video": "v9"}, "no scored video 'v9'.*v0, v1"),
        ({"track": "10"}, "no track '10'. Choose from:\n  1"),
        ({"frame": "0"}, "from 00001 to 00006"),
        ({"out": "a.gif"}, "Give a .png file"),
        ({"out": "a.mp4", "frame": "1"}, "Drop --frame"),
    ],
)
def test_refusals(cli, sweep, tmp_path, monkeypatch, changed, saying):
    monkeypatch.chdir(tmp_path)
    choices = {"model": "thin", "video": "v1", "out": "a.png"} | changed
    with pytest.raises(InputError, match=saying):
        cli("show", sweep.uri, *(f"--{name}={value}" for name, value in choices.items()))
    assert not any(tmp_path.iterdir())


def test_one_changed_frame_means_no_video(cli, own_bench, tmp_path):
    pytest.importorskip("cv2")
    run = own_bench.score(tmp_path / "run", ["thin"])
    shutil.copy(own_bench.root / "exact/v1/00005.png", own_bench.root / "thin/v1")
    with pytest.raises(InputError, match=r"frame 00005 of v1/1 .* has changed"):
        cli("show", run.uri, "--model", "thin", "--video", "v1", "--out", tmp_path / "a.mp4")
    assert not (tmp_path / "a.mp4").exists()


def test_letters_without_a_font_are_spelt_out(monkeypatch, caplog):
    monkeypatch.setattr(lettering, "_font_files", lambda letters: [])
    assert lettering.lettering("the 貓\x1b\non the left", 19, 900).lines == ["the \\u8c93\\x1b on the left"]
    assert "no font was found for 貓" in caplog.text


def test_long_text_fits_and_keeps_its_end():
    lines, font = lettering.lettering("a very long name " * 40 + "lr1e-4", 20, 400, 2)
    assert len(lines) == 2 and lines[1].endswith("lr1e-4") and max(map(font.getlength, lines)) <= 400
