"""ReasonSeg, on a case that can be checked by hand."""

import json

import numpy as np
import pytest
from PIL import Image
from support import cases, datasets, reasonseg
from support.reasonseg import box
from support.scoring import has

from ray_eval import Evaluator
from ray_eval.report.frames import drawing
from ray_eval.report.page import write_report

SIZE = 10, 20


def columns(start, stop):
    return np.broadcast_to((start <= np.arange(SIZE[1])) & (np.arange(SIZE[1]) < stop), SIZE)


def band(label, start, stop):
    return box(label, start, 0, stop - 1, 9)


# Each image's shapes, its target and void, its prediction, and its subset. All names have the same number.
IMAGES = {
    "1_o": ([band("Target", 0, 10), band("IGNORE_it", 8, 12), band("flag", 0, 20)], (0, 8), (8, 12), (4, 14), "short"),
    "01_o": ([band("chair", 4, 6), band("ignore", 0, 10)], (4, 6), (0, 10), (0, 10), "long"),
    "001_o": ([band("ignore", 0, 5), band("target", 0, 5)], (0, 0), (0, 5), (0, 5), "long"),
}
BY_HAND = {
    "all": {"mean_IoU": 2.4 / 3, "cum_IoU": (40 + 20) / (100 + 20), "count": 3},
    "short": {"mean_IoU": 0.4, "cum_IoU": 0.4, "count": 1},
    "long": {"mean_IoU": 1, "cum_IoU": 1, "count": 2},
}


@pytest.fixture
def folder(truth, pred):
    for name, (shapes, _, _, guess, subset) in IMAGES.items():
        reasonseg.write_image(truth, name, SIZE, shapes, subset == "long")
        datasets.write(pred / f"{name}.png", columns(*guess))
    return truth / "val"


def test_a_case_by_hand(folder, score):
    result = score("reasonseg")
    assert result.column("IoU") == {"1_o/0": 0.4, "01_o/0": 1, "001_o/0": 1}
    assert result.column("text")["1_o/0"] == "what is in 1_o?"
    for subset, expected in BY_HAND.items():
        has(result[subset], expected)
    assert not result.warnings
    assert score("reasonseg", folder).scores == result.scores


def test_an_evaluator_takes_the_void_beside_the_truth():
    evaluator = Evaluator("reasonseg")
    for name, (_, target, void, guess, subset) in IMAGES.items():
        labels = np.where(columns(*target), 1, np.where(columns(*void), 255, 0))
        evaluator.add(name, labels, columns(*guess), subsets=subset, other_masks={"void": labels == 255})
    for subset, expected in BY_HAND.items():
        has(evaluator.scores()[subset], expected)


def test_a_random_case_follows_the_formulas(score, truth, pred):
    tracks = cases.build("reasonseg", truth, pred)
    expected = {name: (g & p).sum() / (g | p).sum() for name, (g, p) in tracks.items()}
    assert score("reasonseg").column("IoU") == expected


@pytest.mark.parametrize("orientation", [3, 4, 5, 8])
def test_the_size_is_the_jpegs_as_it_is_turned(orientation, folder, score):
    datasets.write(folder / "1_o.jpg", reasonseg.jpeg(SIZE[::-1] if orientation >= 5 else SIZE, orientation))
    has(score("reasonseg")["all"], BY_HAND["all"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_the_text_in_each_encoding(encoding, folder, score):
    entry = json.loads((folder / "1_o.json").read_text()) | {"text": ["the café\u2019s door"]}
    datasets.write(folder / "1_o.json", json.dumps(entry, ensure_ascii=False).encode(encoding))
    assert score("reasonseg").column("text")["1_o/0"] == "the café\u2019s door"


@pytest.mark.parametrize(
    ("name", "content", "saying"),
    [
        ("1_o.jpg", None, ["lacks", "1_o.jpg"]),
        ("1_o.json", None, ["lacks", "1_o.json"]),
        ("1_o.jpg", reasonseg.jpeg(SIZE)[:40], ["1_o.jpg", "cut short"]),
        ("1_o.jpg", reasonseg.jpeg((1, 16_385)), ["1_o.jpg", "limit of 16384"]),
        ("1_o.json", b'{"shapes": [', ["1_o.json is not valid JSON"]),
        ("1_o.json", {"shapes": [], "text": []}, ["1_o.json", "`is_sentence` is missing"]),
        ("1_o.json", {"shapes": [{"label": "a", "points": [1, 2]}]}, ["1_o.json, shape 1", "not [x, y]"]),
        ("1_o.json", {"shapes": [band("a", 0, 1e12)]}, ["1_o.json, shape 1", "not a number from"]),
    ],
    ids=range(8),
)
def test_a_broken_truth_is_refused(name, content, saying, folder, refused):
    (folder / name).unlink()
    if content:
        datasets.write(folder / name, content)
    refused("reasonseg", saying=saying)


def test_names_pair_whole(folder, refused, pred):
    (pred / "01_o.png").rename(pred / "0001_o.png")
    refused("reasonseg", saying=["missing predicted frames", "01_o.png"])


def test_the_report_draws_on_the_photo_as_it_is_turned(folder, score, monkeypatch):
    """The stored photo is white at the top. A quarter turn clockwise puts that on the right."""
    photo, exif, backdrops = np.zeros(SIZE[::-1], np.uint8), Image.Exif(), []
    photo[:10], exif[0x0112], backdrop = 255, 6, drawing._backdrop
    Image.fromarray(photo).save(folder / "1_o.jpg", exif=exif)
    monkeypatch.setattr(drawing, "_backdrop", lambda *given: backdrops.append(backdrop(*given)))
    write_report([score("reasonseg").run])
    [grey] = (one for one in map(np.asarray, backdrops) if np.ptp(one))  # the other images' photos are blank
    assert grey[:, :100].max() < 30 and grey[:, -100:].min() > 220
