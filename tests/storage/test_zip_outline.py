"""A large zip is opened as an outline, and must show what `zipfile` shows."""

import random
import zipfile
from collections import defaultdict

import pytest

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.storage.archives import zip_directory, zip_outline

STEPS = ["a", "b", "ab", "é", "1234567", "12345678", "123456789", "a-rather-long-name-0", "a-rather-long-name-1"]


@pytest.fixture(autouse=True)
def every_zip_is_large(monkeypatch):
    monkeypatch.setattr(zip_directory, "_LARGEST_READ_WHOLE", 0)
    monkeypatch.setattr(zip_directory, "_CHUNK", 700)


def write_zip(path, names, comment=b""):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            member = zipfile.ZipInfo(name)
            member.comment = comment
            archive.writestr(member, name.encode())
    return str(path)


def is_outline(tree):
    return any(folder.unread for folder in tree.index.values())


def contents(tree, folder):
    files = tree.list(folder).files
    return dict(zip(files.names, next(storage.fetch([files])), strict=True))


@pytest.mark.parametrize("seed", range(20))
def test_every_folder_has_its_own_files(tmp_path, work, seed):
    rng, names, expected = random.Random(seed), [], defaultdict(dict)
    for _ in range(30):
        steps, slash = rng.choices(STEPS, k=rng.randrange(4)), rng.choice("//\\")
        for _ in range(rng.randint(1, 5)):
            file = f"{len(names)}{'x' * rng.randrange(9)}.png"
            names.append(slash.join([*steps, file]))
            expected["/".join(steps)][file] = names[-1].encode()
    tree = storage.open_tree(write_zip(tmp_path / "a.zip", names, b"a/PK\1\2" * (seed % 2)), work)
    assert is_outline(tree)
    for folder, files in expected.items():
        cut = tree.only([folder]).loaded([folder])
        assert not is_outline(cut)
        assert contents(tree, folder) == contents(cut, folder) == files
    assert tree.read(names[0].replace("\\", "/")) == names[0].encode()


def test_a_shuffled_directory_is_parsed_whole(tmp_path, work, monkeypatch):
    monkeypatch.setattr(zip_outline, "_SPARE_STRETCHES", 0)
    names = [f"{'ab'[n % 2]}/{n}" for n in range(40)]
    tree = storage.open_tree(write_zip(tmp_path / "a.zip", names), work)
    assert not is_outline(tree)
    assert sorted(contents(tree, "b").values()) == sorted(name.encode() for name in names if name[0] == "b")


def test_a_zip_that_changes_after_its_outline_was_made_is_refused(tmp_path, work):
    tree = storage.open_tree(write_zip(tmp_path / "a.zip", ["v/0", "v/1"]), work)
    write_zip(tmp_path / "a.zip", ["v/1", "v/2", "v/3"])
    with pytest.raises(InputError, match="changed while"):
        tree.list("v")


def test_a_damaged_entry_is_never_passed_over(tmp_path, work):
    path = tmp_path / "a.zip"
    write_zip(path, [f"v/{n}" for n in range(30)])
    before, _, after = path.read_bytes().rpartition(b"PK\1\2")
    path.write_bytes(before + b"PK\0\0" + after)
    with pytest.raises(InputError, match="damaged"):
        storage.open_tree(str(path), work)
