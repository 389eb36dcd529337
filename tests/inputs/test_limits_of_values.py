"""Values in JSON and YAML, and masks, that would take gigabytes to build, under a cap on memory and CPU time."""

import json
import zlib

import pytest
from support import datasets
from support import png_writer as png
from support.caps import linux, run_capped
from support.scoring import strips

pytestmark = linux
MASKS = strips("1.", "1.", "1.")
SIDE = 16_384
STRIPED_RLE = {"size": [SIDE, SIDE], "counts": [SIDE] * SIDE}


def striped_png():
    rows = zlib.compress((b"\0" + b"\x55" * (SIDE // 8)) * SIDE, 1)
    return png.assemble([png.header(SIDE, SIDE, depth=1), (b"IDAT", rows), (b"IEND", b"")])


def results_with(pred, masks):
    """`masks` is the JSON text of the one expression's masks."""
    frames = json.dumps(datasets.frame_names(3))
    return datasets.write(
        pred / "results.json", f'{{"bear": {{"0": {{"frames": {frames}, "prediction_masks": {masks}}}}}}}'
    )


@pytest.fixture
def expression(truth):
    return datasets.referring(truth, {"bear": MASKS}, {"bear": {"0": [1]}}, "anno_id")


@pytest.mark.parametrize(
    ("item", "limit"),
    [("[],", "2000000 strings, lists"), ("0.5,", "16000000 items"), (f'"{"0" * 997}",', "100000000 characters")],
    ids=["lists", "numbers", "strings"],
)
def test_a_json_value_of_120_mb_is_refused(capped, expression, pred, item, limit):
    results = results_with(pred, f"[{item * (120_000_000 // len(item))}0]")
    status, message = capped("ref-ytvos", results)
    results.unlink()
    assert status == 2 and f"results.json: the value at bear/0 holds more than {limit}" in message


def test_a_long_entry_within_the_limits_is_read(capped, expression, pred):
    masks = json.dumps([datasets.rle(mask) | {"note": '\\"]}' * 1_000_000} for mask in MASKS])
    status, scores = capped("ref-ytvos", results_with(pred, masks))
    assert (status, scores["J"]) == (0, 1)


def test_an_rle_string_of_60_million_characters_is_refused(capped, expression, pred):
    results = results_with(pred, json.dumps([{"size": [4, 10], "counts": "1" * 60_000_000}, None, None]))
    status, message = capped("ref-ytvos", results, megabytes=300)
    results.unlink()
    assert status == 2 and "`counts` is 60000000 long, above the limit" in message


@pytest.mark.parametrize("options", [(), ("--resize",)])
@pytest.mark.parametrize("form", ["png", "rle"])
def test_an_enormous_prediction_for_a_small_truth_is_refused(capped, expression, pred, form, options):
    if form == "png":
        datasets.dump(pred, {"bear/0": [MASKS[0], striped_png(), MASKS[2]]})
    else:
        results_with(pred, json.dumps([datasets.rle(MASKS[0]), STRIPED_RLE, None]))
    status, message = capped("ref-ytvos", pred, *options)
    assert status == 2 and "16384 x 16384, but the truth is 10 x 4" in message and "even for --resize" in message


@pytest.mark.parametrize("frame", [0, 1])
def test_an_enormous_png_in_a_small_truth_is_refused(capped, truth, pred, frame):
    video = strips(*["1."] * 5)
    datasets.davis17(truth, {"bear": video})
    datasets.write(truth / f"Annotations/480p/bear/0000{frame}.png", striped_png())
    status, message = capped("davis17", datasets.dump(pred, {"bear": video}))
    assert status == 2 and f"0000{frame}.png claims 16384 x 16384" in message and "are 10 x 4" in message


def test_an_enormous_rle_in_a_small_truth_is_refused(capped, expression, truth, pred):
    path = truth / "valid/mask_dict.json"
    datasets.write(path, {key: [STRIPED_RLE, *masks[1:]] for key, masks in json.loads(path.read_text()).items()})
    status, message = capped("ref-ytvos", datasets.dump(pred, {"bear/0": MASKS}))
    assert status == 2 and "mask_dict.json" in message and "claims 16384 x 16384" in message


def multiplying_aliases(levels):
    """A YAML list, in a few hundred bytes, that holds more than 9 ** levels strings."""
    later = [f"&a{level + 1} [{', '.join([f'*a{level}'] * 9)}]" for level in range(levels)]
    return f"[&a0 x, {', '.join(later)}]"


@pytest.mark.parametrize(("levels", "cause"), [(12, "aliases that multiply"), (6, "`out` cannot be")])
def test_a_job_file_with_nested_aliases_is_refused(tmp_path, levels, cause):
    job = datasets.write(tmp_path / "job.yaml", f"out: {multiplying_aliases(levels)}\nruns: []")
    status, message = run_capped(tmp_path, "run", job)
    assert status == 2 and "job.yaml" in message and cause in message


def test_subsets_with_nested_aliases_are_refused(capped, truth, tmp_path):
    subsets = datasets.write(tmp_path / "tags.yaml", f"sequences: {{deep: {multiplying_aliases(12)}}}")
    status, message = capped("vos", datasets.dump(truth, {"bear": MASKS}), "--subsets", subsets)
    assert status == 2 and "tags.yaml has aliases that multiply" in message
