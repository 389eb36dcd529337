"""Every ordinary way to save a mask scores as the clean file does, and every doubtful one is refused."""

import io
import itertools
import zlib

import numpy as np
import pytest
from PIL import Image
from support import cases, datasets, s3
from support import png_writer as png
from support.scoring import strips

BINARY = ["davis16", "ref-davis17-expressions", "ref-ytvos", "mevis", "revos", "ref-avs", "phrasecut"]
WITH_IDS = [name for name in cases.WITH_PNG_PREDICTIONS if name not in (*BINARY, "ytvos")]  # that needs its index
COLOURS = np.array([(0, 0, 0), (128, 0, 0), (0, 128, 0), (128, 128, 0), (0, 0, 128)])


def with_alpha(samples):
    return np.dstack([samples, np.arange(samples.shape[0] * samples.shape[1]).reshape(samples.shape[:2]) % 256])


ID_FORMS = [
    lambda ids: png.write_png(ids),
    lambda ids: png.write_png(ids, depth=4, interlaced=True),
    lambda ids: png.write_png(ids, depth=16, filters=png.FILTERS),
    lambda ids: png.write_png(ids, png.PALETTE, 4, before=[(b"tRNS", b"\0\0"), (b"tEXt", b"by\0hand")], split=20),
    lambda ids: png.write_png(with_alpha(ids), png.GREY_ALPHA),
    lambda ids: png.write_png(np.dstack([ids] * 3), png.RGB),
    lambda ids: png.write_png(np.dstack([ids] * 3), png.RGB, 16),
    lambda ids: png.write_png(COLOURS[ids], png.RGB, filters=png.FILTERS),
    lambda ids: png.write_png(with_alpha(COLOURS[ids]), png.RGBA, interlaced=True),
    lambda ids: png.write_png(COLOURS[ids] * 257, png.RGB, 16),
]
BINARY_FORMS = [
    *ID_FORMS,
    lambda mask: png.write_png(mask, depth=1),
    lambda mask: png.write_png(mask * 255, depth=16),
    lambda mask: png.write_png(mask * 65535, depth=16),
    lambda mask: png.write_png(mask[..., None] * [0, 0, 7], png.RGB),
    lambda mask: png.write_png(with_alpha(mask[..., None] * [255, 255, 255]), png.RGBA),
    lambda mask: png.write_png(mask * np.arange(1, mask.shape[1] + 1), png.PALETTE),
]


def save_again(folder, forms, binary=False):
    """Each file takes the next form, so that forms are mixed within a video."""
    for path, form in zip(sorted(folder.rglob("*.png")), itertools.cycle(forms)):
        values = np.array(Image.open(path), np.int64)
        datasets.write(path, form(np.minimum(values, 1) if binary else values))


def soft(mask, full_scale=255):
    """Probabilities that are above one half exactly on the mask."""
    spread = np.arange(mask.size).reshape(mask.shape) % 100
    return np.where(mask, full_scale // 2 + 1 + spread, full_scale // 2 - spread)


@pytest.mark.parametrize("benchmark", cases.WITH_PNG_PREDICTIONS)
def test_mixed_forms_of_prediction_score_as_clean_ones(benchmark, score, truth, pred):
    cases.build(benchmark, truth, pred)
    expected = score(benchmark).scores
    save_again(pred, BINARY_FORMS[::-1] if benchmark in BINARY else ID_FORMS, benchmark in BINARY)
    assert score(benchmark).scores == expected


@pytest.mark.parametrize("benchmark", ["davis16", "mosev2", "vos", "ref-ytvos", "ref-avs"])
def test_mixed_forms_of_truth_score_as_clean_ones(benchmark, score, truth, pred):
    cases.build(benchmark, truth, pred)
    expected, binary = score(benchmark).scores, benchmark in ("davis16", "ref-avs")
    save_again(truth, BINARY_FORMS[::-1] if binary else ID_FORMS, binary)
    assert score(benchmark).scores == expected


def test_forms_are_read_alike_in_archives_and_on_s3(score, truth, pred, bucket):
    cases.build("davis17", truth, pred)
    expected = score("davis17").scores
    save_again(pred, ID_FORMS)
    archive = datasets.zipped(pred, f"{pred}.zip")
    for place in (archive, s3.upload(archive, f"{bucket}/pred.zip"), s3.upload(pred, f"{bucket}/loose")):
        assert score("davis17", pred=place).scores == expected


@pytest.mark.parametrize(("level", "object_id"), [(128, 7), (64, 56), (192, 63), (127, 127), (255, 255)])
def test_equal_channels_are_palette_colours_only_at_the_palettes_levels(level, object_id, score, truth, pred):
    mask = strips("1.", "1.", "1.")
    datasets.dump(truth, {"bear": mask * object_id})
    datasets.dump(pred, {"bear": np.stack([mask * level] * 3, -1)})
    assert score("vos").column("J") == {f"bear/{object_id}": 1}


def test_void_keeps_its_meaning_in_truth_saved_as_colours(score, truth, pred):
    colours = np.zeros((256, 3), int)
    colours[[1, 255]] = (128, 0, 0), (224, 224, 192)
    datasets.davis17_unsupervised(truth, {"bear": colours[strips("1v.", "1v.")]})
    datasets.dump(pred, {"bear": strips("11.", "11.")})
    assert score("davis17-unsupervised").column("J") == {"bear/1": 1}


def spoil(folder, content):
    """Replaces a scored mask, and returns its path below the folder."""
    paths = [
        path for path in sorted(folder.rglob("*.png")) if path.stem in ("00002", "7__2") and "_n_" not in path.parts[-2]
    ]
    return datasets.write(paths[0], content).relative_to(folder).as_posix()


@pytest.mark.parametrize("benchmark", WITH_IDS)
def test_smoothed_colours_are_refused_where_ids_are_needed(benchmark, refused, truth, pred):
    cases.build(benchmark, truth, pred, ["bear"])
    colours = np.zeros((*cases.SHAPE, 3), np.uint8)
    colours[:9], colours[9] = (128, 0, 0), (77, 0, 0)
    refused(benchmark, saying=[spoil(pred, colours), "(77, 0, 0)", "no smoothing"])


@pytest.mark.parametrize("benchmark", BINARY)
def test_probabilities_need_a_threshold(benchmark, score, refused, truth, pred):
    cases.build(benchmark, truth, pred, ["bear"])
    clean = score(benchmark)
    forms = [
        lambda mask: png.write_png(soft(mask)),
        lambda mask: png.write_png(soft(mask, 65535), depth=16),
        lambda mask: png.write_png(np.dstack([soft(mask)] * 3), png.RGB),
        lambda mask: png.write_png(mask),  # 0 and 1: binary already
        lambda mask: png.write_png(mask * 3, png.PALETTE),
    ]
    save_again(pred, forms, binary=True)
    refused(benchmark, saying=[".png", "probabilities", "--threshold"])
    result = score(benchmark, threshold=0.5)
    assert result.scores == clean.scores
    assert "threshold:0.5" in result.run.signatures["model"] and "threshold" not in clean.run.signatures["model"]


@pytest.mark.parametrize(("threshold", "j"), [(0, 1 / 3), (0.199, 1 / 3), (0.2, 1 / 2), (0.4, 1), (0.9, 0)])
def test_the_object_is_strictly_above_the_threshold(threshold, j, score, truth, pred):
    datasets.davis16(truth, {"bear": strips(*["1..."] * 3)})
    datasets.dump(pred, {"bear": [png.write_png(levels * 51) for levels in strips(*["421."] * 3)]})
    assert score("davis16", threshold=threshold)["all"]["J"] == j


def test_the_threshold_applies_to_folders_per_object(score, truth, pred):
    ids = strips(*["1.2"] * 3)
    datasets.davis17(truth, {"bear": ids})
    datasets.dump(pred, {f"bear/{n:03}": [png.write_png(soft(mask)) for mask in ids == n] for n in (1, 2)})
    assert score("davis17", threshold=0.5).column("J") == {"bear/1": 1, "bear/2": 1}


@pytest.mark.parametrize("options", [{}, {"threshold": 0.5}])
@pytest.mark.parametrize("benchmark", BINARY)
def test_a_colour_map_is_refused(benchmark, options, refused, truth, pred):
    cases.build(benchmark, truth, pred, ["bear"])
    colours = np.full((*cases.SHAPE, 3), (68, 1, 84), np.uint8)
    colours[:9] = 253, 231, 36
    refused(benchmark, saying=[spoil(pred, colours), "colour map"], **options)


def one_video(benchmark, truth, pred, true_ids, predicted_ids):
    unsupervised = benchmark in ("davis17-unsupervised", "ref-davis17")
    if benchmark == "vos":
        datasets.dump(truth, {"bear": true_ids})
    elif "mose" in benchmark:
        datasets.dump(truth / "valid/Annotations", {"bear": true_ids})
    else:
        (datasets.davis17_unsupervised if unsupervised else datasets.davis17)(truth, {"bear": true_ids})
    prefixes = [f"anno_{k}/" for k in range(4)] if benchmark == "ref-davis17" else [""]
    for prefix in ["round_1/"] if "interactive" in benchmark else prefixes:
        datasets.dump(pred, {f"{prefix}bear": predicted_ids})


@pytest.mark.parametrize(("true_value", "predicted_value"), ["1v", "v1", "vv"])
@pytest.mark.parametrize("benchmark", WITH_IDS)
def test_255_and_1_are_the_same_lone_object(benchmark, true_value, predicted_value, score, truth, pred):
    one_video(benchmark, truth, pred, *(strips(*[f"{value}."] * 3) for value in (true_value, predicted_value)))
    result = score(benchmark)
    assert result["all"]["J"] == 1
    assert ("255 on one side" in result.warnings) == (true_value != predicted_value)


@pytest.mark.parametrize("benchmark", ["davis17", "mosev2"])
def test_a_true_255_is_no_object_once_the_video_has_another_id(benchmark, score, truth, pred):
    one_video(benchmark, truth, pred, strips("1v.", ".v.", "1.."), strips("...", ".1.", "..."))
    assert score(benchmark)["all"]["mean_IoU"] == 0


@pytest.mark.parametrize("benchmark", WITH_IDS)
def test_binary_masks_for_several_objects_are_refused(benchmark, refused, truth, pred):
    one_video(benchmark, truth, pred, strips(*["1.2"] * 3), strips(*["v.v"] * 3))
    refused(benchmark, saying=["bear/", "00001.png", "255", "it has 2"])


@pytest.mark.parametrize(
    ("benchmark", "value", "limit"),
    [
        *((name, 3, "highest is 2") for name in ("davis17", "davis17-interactive")),
        *((name, 21, "limit is 20") for name in ("davis17-unsupervised", "mosev2-unsupervised", "ref-davis17")),
    ],
)
def test_an_id_above_the_limit_is_refused(benchmark, value, limit, score, refused, truth, pred):
    ids = strips(*["1.2"] * 3)
    one_video(benchmark, truth, pred, ids, np.where(ids == 2, value - 1, ids))
    assert score(benchmark)["all"]["J"] == 1
    one_video(benchmark, truth, pred, ids, np.where(ids == 2, value, ids))
    refused(benchmark, saying=["00001.png", f"id {value}", limit])


@pytest.mark.parametrize("benchmark", cases.WITH_PNG_PREDICTIONS)
def test_another_size_needs_resize(benchmark, score, refused, truth, pred):
    cases.build(benchmark, truth, pred, ["bear"])
    clean = score(benchmark)
    paths = [path for path in sorted(pred.rglob("*.png")) if "_n_" not in path.parent.name]  # null rows have no size
    for path in paths[::2]:
        datasets.write(path, datasets.png(np.array(Image.open(path)).repeat(3, 0).repeat(2, 1)))
    refused(benchmark, saying=["260 x 300", "130 x 100", "--resize"])
    result = score(benchmark, resize=True)
    assert result.scores == clean.scores
    assert "resize:nearest" in result.run.signatures["model"] and "resize" not in clean.run.signatures["model"]


def test_resize_invents_no_ids_between_objects(score, truth, pred):
    ids = strips(*["13.9"] * 3)
    datasets.dump(truth, {"bear": ids})
    datasets.dump(pred, {"bear": ids[:, ::4, ::5]})
    result = score("vos", resize=True)
    assert set(result.column("J").values()) == {1} and "ignored" not in result.warnings


def jpeg():
    file = io.BytesIO()
    Image.new("L", cases.SHAPE[::-1]).save(file, "JPEG")
    return file.getvalue()


SOUND = png.write_png(np.zeros(cases.SHAPE, int))
SHORT_ROWS = png.data_chunks(zlib.compress(png.scanlines(np.zeros((99, 130), int))))
DAMAGE = {
    "cut short": SOUND[:-20],
    "is empty": b"",
    "checksum": SOUND[:45] + bytes([SOUND[45] ^ 1]) + SOUND[46:],
    "too few rows": png.assemble([png.header(*cases.SHAPE), *SHORT_ROWS, (b"IEND", b"")]),
    "JPEG": jpeg(),
    "is text": b"<html>404</html>",
}


@pytest.mark.parametrize("missing", ["error", "zero", "skip"])
@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_prediction_is_refused_and_never_counts_as_missing(cause, missing, refused, truth, pred):
    cases.build("davis17", truth, pred)
    saying = [spoil(pred, DAMAGE[cause]), cause]
    refused("davis17", saying=saying, missing=missing)
    refused("davis17", pred=datasets.zipped(pred, f"{pred}.zip"), saying=saying, missing=missing)


@pytest.mark.parametrize("benchmark", cases.WITH_PNG_PREDICTIONS)
def test_damage_on_either_side_is_refused_by_every_benchmark(benchmark, refused, truth, pred):
    cases.build(benchmark, truth, pred, ["bear"])
    refused(benchmark, saying=[str(pred), spoil(pred, DAMAGE["cut short"]), "cut short"])
    if benchmark not in ("mevis", "revos", "phrasecut"):  # their truth is JSON
        refused(benchmark, saying=[str(truth), spoil(truth, DAMAGE["JPEG"]), "JPEG"])
