"""Folders and archives that would take without end to search or to copy, under a cap on memory and CPU time."""

import gzip
import tarfile
import zipfile

import pytest
from support import datasets
from support.caps import linux
from support.scoring import strips

pytestmark = linux
MASKS = strips("1.", "1.", "1.")
HALF = strips("11", "11", "11")


def tarred(folder):
    with tarfile.open(f"{folder}.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(folder, "wrapper")
    return f"{folder}.tar.gz"


def with_zeros(path, header, megabytes, rest=b""):
    """A tar.gz that starts with the header and that many zeros."""
    path.write_bytes(gzip.compress(header) + gzip.compress(bytes(1 << 20)) * megabytes + rest)
    return path


@pytest.mark.parametrize("pack", [str, tarred])
def test_folders_linked_in_a_loop_score_as_clean_ones(capped, truth, pred, pack):
    datasets.dump(truth, {"bear": MASKS})
    datasets.dump(pred / "masks", {"bear": HALF})
    for name in "ab":
        (pred / name).mkdir()
    for folder in truth, truth / "bear", pred, pred / "masks", pred / "masks/bear":
        for name, target in {"latest": ".", "best": ".", "up": ".."}.items():
            (folder / name).symlink_to(target)
    for name, target in {"a/x": "../b", "a/y": "../b", "b/x": "../a", "b/y": "../a"}.items():
        (pred / name).symlink_to(target)
    status, scores = capped("vos", pack(pred))
    assert (status, scores["J"]) == (0, 0.5)


def test_a_link_beside_its_target_is_a_second_dump(refused, truth, pred):
    datasets.dump(truth, {"bear": MASKS})
    datasets.dump(pred / "epoch_9", {"bear": MASKS})
    (pred / "latest").symlink_to("epoch_9")
    refused("vos", saying=["both", "epoch_9", "latest"])


def test_a_tar_header_of_3_gb_is_refused(capped, truth, tmp_path):
    datasets.dump(truth, {"bear": MASKS})
    header = tarfile.TarInfo("header")
    header.type, header.size = tarfile.XHDTYPE, 3 << 30
    status, message = capped("vos", with_zeros(tmp_path / "pred.tar.gz", header.tobuf(), 3 << 10))
    assert status == 2 and "pred.tar.gz" in message and "a header claims more than" in message


def test_a_checkpoint_and_a_link_to_outside_cost_a_tar_nothing(capped, truth, pred, tmp_path):
    datasets.dump(truth, {"bear": MASKS})
    (datasets.dump(pred, {"bear": HALF}) / "data").symlink_to("/datasets/DAVIS")
    header = tarfile.TarInfo("model.pth")
    header.size = 300 << 20
    with open(tarred(pred), "rb") as masks:
        status, scores = capped("vos", with_zeros(tmp_path / "all.tar.gz", header.tobuf(), 300, masks.read()))
    assert (status, scores["J"]) == (0, 0.5)
    assert sum(path.stat().st_size for path in (tmp_path / "out/work").rglob("*")) < 1 << 20


@pytest.mark.parametrize("link", ["bear/00001.png", "cat"])
def test_a_needed_link_out_of_a_tar_is_not_merely_missing(refused, truth, pred, link):
    datasets.dump(truth, {"bear": MASKS, "cat": MASKS})
    datasets.dump(pred, {"bear": MASKS})
    (pred / link).unlink(missing_ok=True)
    (pred / link).symlink_to(truth / link)
    refused("vos", truth, tarred(pred), missing="zero", saying=[f"{link} is a link to", "--dereference"])


@pytest.mark.parametrize("pack", [str, tarred])
def test_a_true_video_that_is_a_dead_link_is_not_left_out(refused, score, truth, pred, pack, tmp_path):
    datasets.dump(pred, {"bear": MASKS, "cat": MASKS})
    (datasets.dump(truth, {"bear": MASKS}) / "cat").symlink_to("/unmounted/cat")
    refused("vos", pack(truth), saying=["cat is a link to /unmounted/cat"])
    assert list(score("vos", pack(truth), videos=datasets.write(tmp_path / "videos.txt", "bear")).tracks) == ["bear/1"]


@pytest.mark.parametrize("missing", ["error", "empty"])
def test_a_predicted_video_that_is_a_dead_link_is_not_merely_missing(refused, truth, pred, missing):
    datasets.referring(truth, {"bear": MASKS, "cat": MASKS}, {"bear": {"0": [1]}, "cat": {"0": [1]}})
    (datasets.dump(pred, {"bear/0": MASKS}) / "cat").symlink_to("/unmounted/cat")
    refused("ref-ytvos", missing=missing, saying=["pred/cat is a link to /unmounted/cat", "Mend the link"])


@pytest.mark.parametrize("name", ["pred.zip", "pred.tar", "results.json"])
def test_a_path_30000_folders_deep_is_refused(capped, truth, tmp_path, name):
    datasets.referring(truth, {"bear": MASKS}, {"bear": {"0": [1]}})
    deep, pred = "a/" * 30_000 + "a", tmp_path / name
    if name == "pred.zip":
        with zipfile.ZipFile(pred, "w") as archive:
            archive.writestr(deep, b"")
    elif name == "pred.tar":
        with tarfile.open(pred, "w") as archive:
            archive.addfile(tarfile.TarInfo(deep))
    else:
        datasets.write(pred, {deep: {"0": {"frames": ["0"], "prediction_masks": [None]}}})
    status, message = capped("ref-ytvos", pred)
    assert status == 2 and f"{name}: the path a/a/" in message and "limits are 256" in message
