"""Names on disk that are not UTF-8."""

import os
import sys

import pytest
from support import datasets
from support.scoring import strips

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, file names are always UTF-8")
LATIN = os.fsdecode(b"caf\xe9")
MASKS = strips("1.", "1.", "1.")


def test_they_may_lie_above_the_inputs_and_beside_the_masks(score, tmp_path):
    truth = datasets.dump(tmp_path / LATIN / "truth", {"bear": MASKS})
    pred = datasets.dump(tmp_path / LATIN / "pred", {"bear": strips("11", "11", "11"), LATIN: MASKS})
    datasets.write(pred / f"bear/{LATIN}.txt", "")
    assert score("vos", truth, pred, out=tmp_path / LATIN / "out")["all"]["J"] == 0.5


@pytest.mark.parametrize(("video", "frame"), [(LATIN, "{}.png"), ("bear", LATIN + "{}.png")], ids=["video", "frame"])
def test_they_cannot_name_what_is_scored(refused, truth, video, frame):
    datasets.dump(truth, {video: MASKS}, frame)
    refused("vos", truth, truth, saying=["not UTF-8", "caf\\udce9", "Rename"])


def test_they_cannot_be_keys_in_a_bucket(refused, truth):
    refused("vos", truth, f"s3://bucket/{LATIN}", saying=["s3:// address is not UTF-8"])
