"""Hostile and outsized input, each in a process that is ended if it passes a cap on memory or CPU time."""

import pickle
import tarfile
import zipfile
import zlib

import numpy as np
import pytest
from support import cases, datasets
from support import png_writer as png
from support.caps import linux
from support.scoring import strips

from ray_eval import storage
from ray_eval.benchmarks.vos.benchmark import VOS
from ray_eval.benchmarks.vos.truth import AnyVideo
from ray_eval.stages.measure.batches import _find_objects

MASKS = strips("1.", "1.", "1.")


def zeros(header, megabytes):
    """A PNG whose pixels unpack to that many zeros, whatever its header says."""
    packer = zlib.compressobj(1)
    first = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    later = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    checksum = ((megabytes << 20) % 65521 << 16 | 1).to_bytes(4, "big")
    return png.assemble([header, (b"IDAT", first + later * (megabytes - 1) + b"\3\0" + checksum), (b"IEND", b"")])


@linux
def test_bombs_are_refused_unopened(capped, truth, pred, tmp_path):
    datasets.davis17(truth, {"bear": np.concatenate([MASKS] * 2)})
    bombs = [
        zeros(png.header(4, 10), 500),
        zeros(png.header(16_385, 16_385), 257),
        zeros(png.header(16_384, 16_383, png.RGBA), 1024),
    ]
    archive = datasets.zipped(datasets.dump(pred, {"bear": [None, *bombs]}), tmp_path / "pred.zip")
    with (
        zipfile.ZipFile(archive, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as file,
        file.open("bear/00004.png", "w") as member,
    ):
        member.writelines([datasets.png(MASKS[0]), *[bytes(1 << 20)] * 300])
    status, message = capped("davis17", archive)
    assert status == 2
    causes = ["00001.png: it holds more data", "16385 x 16385", "16383 x 16384, but the truth is 10 x 4", "far more"]
    assert [cause for cause in causes if cause not in message] == [], message


@linux
def test_rle_of_an_enormous_size_is_refused(capped, truth, pred):
    datasets.referring(truth, {"bear": MASKS}, {"bear": {"0": [1]}})
    masks = [{"size": [side, side], "counts": [0, side * side]} for side in (16_384, 16_385, 10**9)]
    entry = {"frames": datasets.frame_names(3), "prediction_masks": masks}
    status, message = capped("ref-ytvos", datasets.write(pred / "results.json", {"bear": {"0": entry}}))
    assert status == 2 and "16384 x 16384, but" in message and "16385 x 16385 pixels, above the limit" in message


@linux
def test_memory_follows_neither_the_highest_id_nor_the_length(capped, truth, pred):
    ids = np.zeros((1000, 1000), np.uint16)
    ids[:500, :500], ids[600:, 600:] = 1, 65_535
    datasets.dump(truth, {"bear": [datasets.png(ids)] * 600})  # 1.2 GB as arrays
    datasets.dump(pred, {"bear": [datasets.png(np.where(ids > 1, ids, 0))] * 600})
    status, scores = capped("vos")
    assert (status, scores["J"]) == (0, 0.5)


def test_truth_that_is_kept_for_the_second_pass_holds_no_lent_buffer(truth, tmp_path):
    """Each is far larger than its runs, and a long video would hold hundreds."""
    datasets.dump(truth, {"zebra": [np.tile([0, 1], (100, 50))] * 3})
    [clip] = AnyVideo("zebra").clips(storage.open_tree(str(truth), str(tmp_path / "work")))
    _, kept = _find_objects(clip, clip.sources, VOS.measure)
    assert kept[0].runs.flags.owndata


@linux
def test_polygons_on_the_largest_image(capped, truth, pred):
    """The polygon's box is above the size at which Pillow suspects a decompression bomb."""
    side = 16_384
    datasets.phrasecut(truth, [datasets.phrase("1__a", [(0, 0, side - 1, side * 3 // 4 - 1)])], (side, side))
    rows = zlib.compress((b"\0" + b"\xff" * (side // 8)) * side, 1)
    datasets.write(pred / "1__a.png", png.assemble([png.header(side, side, depth=1), (b"IDAT", rows), (b"IEND", b"")]))
    status, scores = capped("phrasecut", megabytes=1200)
    assert (status, scores["mean_IoU"]) == (0, 0.75)


def test_the_longest_side_is_read_and_one_more_is_not(score, refused, truth, pred):
    datasets.dump(truth, {"line": np.ones((3, 1, 16_384), int)})
    assert score("vos", truth, truth)["all"]["J"] == 1
    datasets.dump(truth, {"line": np.ones((3, 1, 16_385), int)})
    refused("vos", truth, truth, saying=["line/00000.png", "16385 x 1", "16384"])
    datasets.phrasecut(pred, [datasets.phrase("1__a", [])], (16_385, 1))
    refused("phrasecut", pred, saying=["image 1", "1 x 16385", "16384"])


def test_a_high_id_does_not_make_thousands_of_objects(refused, truth, pred):
    datasets.davis17(truth, {"bear": MASKS * 65_535})
    datasets.dump(pred, {"bear": MASKS})
    refused("davis17", saying=["bear/00000.png", "id 65535", "vos"])


def test_deeply_nested_predictions_and_attributes_are_refused(refused, truth, pred, tmp_path):
    cases.build("ref-ytvos", truth, pred)
    deep = datasets.write(tmp_path / "results.json", '{"bear": {"0": ' + "[" * 1_000_000)
    refused("ref-ytvos", truth, deep, saying=["results.json", "nested too deeply"])
    deep = datasets.write(tmp_path / "tags.yaml", "sequences: " + "[" * 600)
    refused("ref-ytvos", subsets=deep, saying=["tags.yaml", "nested too deeply"])


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_no_member_is_written_under_its_own_name(kind, score, truth, tmp_path):
    datasets.dump(truth, {"bear": MASKS})
    archive = tmp_path / f"pred.{kind}"
    names = {f"bear/0000{t}.png" for t in range(3)} | {"../../escaped.png", f"{tmp_path}/escaped.png"}
    with zipfile.ZipFile(archive, "w") if kind == "zip" else tarfile.open(archive, "w:gz") as file:
        for name in sorted(names):
            (file.write if kind == "zip" else file.add)(truth / "bear/00000.png", name)
    assert score("vos", truth, archive, out=tmp_path / "a/b/out")["all"]["J"] == 1
    assert {path.parent for path in tmp_path.rglob("*.png")} == {truth / "bear"}


def test_a_pickle_is_never_loaded(refused, truth, pred, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    cases.build("mevis", truth, pred)
    refused("mevis", truth, datasets.write(tmp_path / "results.pkl", pickle.dumps(Trap())), saying=["results.pkl"])
    datasets.write(truth / "valid_u/mask_dict.json", pickle.dumps(Trap()))
    refused("mevis", saying=["mask_dict.json", "not valid JSON"])
    assert not (tmp_path / "sprung").exists()
