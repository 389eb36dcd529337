"""Results that are probably mistakes are scored as they are, with a warning."""

import numpy as np
import pytest
from PIL import Image
from support import cases, datasets
from support.scoring import strips

MASKS = strips(*["1...2."] * 4)


def redraw(folder, change):
    for path in folder.rglob("*.png"):
        datasets.write(path, change(np.array(Image.open(path))))


def test_the_same_files_on_both_sides(score, truth):
    datasets.davis17(truth, {"bear": MASKS})
    result = score("davis17", truth, truth)
    assert result["all"]["J&F"] == 1 and "the same files" in result.warnings


@pytest.mark.parametrize("benchmark", cases.WITH_PNG_PREDICTIONS)
def test_every_prediction_is_empty(benchmark, score, truth, pred):
    cases.build(benchmark, truth, pred, ["bear"])
    redraw(pred, np.zeros_like)
    assert "every predicted mask is empty" in score(benchmark).warnings


def test_masks_kept_in_the_alpha_channel_are_pointed_out(score, truth, pred):
    datasets.davis16(truth, {"bear": MASKS})
    datasets.dump(pred, {"bear": MASKS.clip(0, 1)[..., None] * [0, 0, 0, 255]})
    result = score("davis16")
    assert result["all"]["J"] == 0 and "alpha channel" in result.warnings


@pytest.mark.parametrize("benchmark", ["davis16", "ref-davis17-expressions", "ref-ytvos", "ref-avs", "phrasecut"])
def test_inverted_masks(benchmark, score, truth, pred):
    cases.build(benchmark, truth, pred, ["bear"])
    redraw(pred, lambda mask: mask == 0)
    assert "look inverted" in score(benchmark).warnings


@pytest.mark.parametrize("benchmark", ["davis17", "mosev2", "vos"])
def test_permuted_ids(benchmark, score, truth, pred):
    datasets.dump(truth, {"bear": MASKS})
    datasets.dump(pred, {"bear": strips(*["2...1."] * 4)})
    result = score(benchmark)
    assert result["all"]["mean_IoU"] == 0
    assert "permuted" in result.warnings and "unsupervised" in result.warnings


@pytest.mark.parametrize("frame", ["1.....", "111122", ".1.2.."])
def test_a_poor_model_gets_no_warning(frame, score, truth, pred):
    datasets.davis17(truth, {"bear": MASKS})
    datasets.dump(pred, {"bear": strips(*[frame] * 4)})
    assert not score("davis17").warnings


def test_a_resumed_run_warns_again(score, truth, pred, tmp_path):
    datasets.davis17(truth, {"bear": MASKS})
    datasets.dump(pred, {"bear": strips(*["2...1."] * 4)})
    first, second = (score("davis17", out=tmp_path / "out").warnings for _ in range(2))
    assert "permuted" in first and second == first


@pytest.mark.parametrize("benchmark", ["vos", "mosev2"])
def test_a_folder_of_no_object_is_pointed_out(benchmark, score, truth, pred):
    masks = strips("1.", "1.", "1.")
    datasets.dump(truth, {"bear": masks})
    datasets.dump(pred, {"bear/001": masks, "bear/005": 1 - masks})
    result = score(benchmark)
    assert result.column("J") == {"bear/1": 1} and "bear/005: id 5" in result.warnings


def test_subsets_that_differ_only_in_letter_case(score, truth, tmp_path):
    datasets.dump(truth, {"bear": strips("1.", "1.", "1."), "cat": strips("1.", "1.", "1.")})
    subsets = datasets.write(tmp_path / "tags.csv", "video,subset\nbear,Small\ncat,small\ncat,fast\ncat,ALL\n")
    scored = score("vos", truth, truth, subsets=subsets)
    assert {"Small", "small"} <= scored.scores.keys()
    assert "Small, small differ only in letter case" in scored.warnings and "ALL, all differ" in scored.warnings
    assert "fast" not in scored.warnings
