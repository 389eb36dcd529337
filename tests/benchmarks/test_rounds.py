"""The interactive benchmarks. Each video has one object, so a sample has 240 seconds."""

import shutil

import pytest
from support import datasets
from support.scoring import has, strips

RIGHT, WRONG = strips("1.", "1."), strips("..", "..")


@pytest.fixture(params=["davis17-interactive", "mosev2-interactive"])
def name(request, truth, pred):
    """The bear is right from round 2, and the kite stops after a right round 1."""
    (datasets.mosev2 if "mose" in request.param else datasets.davis17)(truth, {"bear": RIGHT, "kite": RIGHT})
    datasets.dump(pred, {"round_1/bear": WRONG, "round_2/bear": RIGHT, "round_1/kite": RIGHT})
    return request.param


def timings(folder, *rows):
    datasets.write(folder / "timings.csv", "\n".join(["video,start,round,seconds", *rows]))


@pytest.mark.parametrize("more", [[], ["kite,1,2,0"], ["unscored,1,1,5"]])
def test_the_curve_joins_the_rounds(name, more, score, pred):
    timings(pred, "bear,1,1,30", "bear,1,2,160", "kite,1,1,10", *more)
    result = score(name)
    # The corners are (0, 0), (20, 0.5), (100, 1) and (240, 1).
    has(result["all"], {"AUC": (5 + 60 + 140) / 240, "J&F@60s": 0.75})
    assert [result[f"round_{k}"] for k in (1, 8)] == [{"J&F": 0.5, "seconds": 20}, {"J&F": 1, "seconds": 100}]
    assert list(result.tracks) == ["bear/start_1/round_1/1", "bear/start_1/round_2/1", "kite/start_1/round_1/1"]


@pytest.mark.parametrize(
    ("second", "expected"), [(210, {"J&F": 1, "seconds": 125}), (211, {"J&F": 0.5, "seconds": 20})]
)
def test_a_round_that_ends_too_late_is_dropped(name, second, expected, score, pred):
    timings(pred, "bear,1,1,30", f"bear,1,2,{second}", "kite,1,1,10")
    assert score(name)["round_8"] == expected


def test_without_timings_there_is_no_curve(name, score):
    has(score(name)["all"], {"AUC": None, "J&F@60s": None, "J&F": 1})


def test_timings_are_found_in_a_wrapper_and_as_a_spreadsheet_saves_them(name, score, pred, tmp_path):
    shutil.move(pred, tmp_path / "dump/run/masks")
    rows = "Times\r\nVideo;Round;Seconds\r\nbear;1,0;29,5\r\nbear;2;160\r\n;;\r\nkite;round_1;10,5\r\n"
    datasets.write(tmp_path / "dump/run/Timings.CSV", rows.encode("utf-16"))
    has(score(name, pred=tmp_path / "dump")["all"], {"J&F@60s": 0.75})


@pytest.mark.parametrize(
    ("rows", "saying"),
    [
        (["bear,1,2,1"], ["round_1/bear", "without a row in timings.csv"]),
        (["bear,1,1,1", "bear,1,2,1", "kite,1,2,1"], ["round_2/kite", "--missing"]),
        (["bear,1,1,1", "bear,1,2,1", "bear,2,1,1"], ["start_2/round_1/kite", "--missing"]),
        (["kite,1,1,1"], ["timings.csv, line 3", "already"]),
        (["bear,1,0,1"], ["timings.csv, line 3", "'0'"]),
        (["bear,1,1,-1"], ["timings.csv, line 3", "'-1'"]),
        (["bear,1,1,nan"], ["timings.csv, line 3", "'nan'"]),
        (['bear,1,1,"1,234"'], ["timings.csv, line 3", "'1,234'"]),
    ],
)
def test_bad_timings_are_refused(name, rows, saying, refused, pred):
    timings(pred, "kite,1,1,10", *rows)
    refused(name, saying=saying)


@pytest.mark.parametrize(
    ("folder", "saying"),
    [("round_0/bear", ["round_0", "from 1"]), ("start_1/round_1/bear", ["both"]), ("round_3/kite", ["round_2/kite"])],
)
def test_misnumbered_rounds_are_refused(name, folder, saying, refused, pred):
    datasets.dump(pred, {folder: RIGHT})
    refused(name, saying=saying)
