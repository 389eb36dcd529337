import gzip
import io
import tarfile
import zipfile

import pytest

from ray_eval import storage
from ray_eval.errors import InputError


@pytest.mark.parametrize(
    ("name", "saying"),
    [
        ("train.tar.gz.aa", "cat train.tar.gz.?? > train.tar.gz"),
        ("a b.zip.001", "cat 'a b.zip.'??? > 'a b.zip'"),
        ("train.tar.partab", "cat train.tar.part?? > train.tar"),
        ("train.tar.gz.part-03", "cat train.tar.gz.part-?? > train.tar.gz"),
        ("train.partaa", "cat train.part?? > train"),
        ("train.z01", "zip -s 0 train.zip --out train-whole.zip"),
        ("train.part03.rar", "unrar x train.part01.rar"),
        ("train.7z", "7z x train.7z"),
        ("train.RAR", "unrar x train.RAR"),
        ("train.tar.zst", "tar --zstd -xf train.tar.zst"),
        ("results.json.gz", "gunzip results.json.gz"),
        ("masks.pth", "never loaded"),
        ("train.tar.gz", "still packed"),
        ("train.tar.xz", "still packed"),
    ],
)
def test_a_name_says_what_to_do(name, saying):
    sentences = storage.unread_form(f"data/{name}")
    assert sentences.startswith(f"data/{name} is ") and saying in sentences


@pytest.mark.parametrize("name", ["00001.png", "meta.json", "refs(unc).p", "train.zip.md5", "a.tar.gz.bak", "run.sh"])
def test_other_names_say_nothing(name):
    assert storage.unread_form(name) is None


def refusal(path):
    with pytest.raises(InputError) as refused:
        storage.open_tree(str(path), str(path.parent / "work"))
    return str(refused.value)


def test_a_part_is_not_called_damaged_and_a_whole_opens_under_any_name(tmp_path):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("0.png"))
    whole = gzip.compress(packed.getvalue())
    for name, content in {"a.tgz.aa": whole[:40], "a.tgz.ab": whole[40:], "lone.tgz.aa": whole[:40]}.items():
        (tmp_path / name).write_bytes(content)
    for name in "a.tgz.aa", "a.tgz.ab", "lone.tgz.aa":
        assert "one part of a split archive" in refusal(tmp_path / name)
    (tmp_path / "whole.tgz.aa").write_bytes(whole)
    assert storage.open_tree(f"{tmp_path}/whole.tgz.aa", f"{tmp_path}/work").list("").files.names == ["0.png"]


def test_a_checkpoint_is_not_taken_for_the_zip_that_it_is(tmp_path):
    with zipfile.ZipFile(tmp_path / "masks.pth", "w") as archive:
        archive.writestr("masks/data.pkl", b"")
    assert "is a pickle or a checkpoint" in refusal(tmp_path / "masks.pth")
