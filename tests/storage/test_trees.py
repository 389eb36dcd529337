"""Every kind of source, in every place, gives the same answers."""

import io
import pickle
import random
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.storage import join

ODD = "vidéo +%41#[1]=&"
_random = random.Random(0)
FILES = {f"wrap/a/{i:05}.png": _random.randbytes(_random.randrange(3000)) for i in _random.sample(range(6), 6)}
FILES |= {f"wrap/{ODD}/deep/{ODD}.png": b"odd" * 99, "wrap/a/empty": b"", "list.txt": b"a\n"}
LITTER = dict.fromkeys(["__MACOSX/wrap/._a", "wrap/a/.DS_Store", "wrap/a/Thumbs.db", "wrap/.git/x"], b"litter")


@pytest.fixture(params=["loose", "zip", "tar", "tar.gz", "converted"])
def tree(request, place):
    kind, everything, packed = request.param, FILES | LITTER, io.BytesIO()
    uri, work = join(place, f"dump.{kind}"), join(place, "work")
    if kind == "converted":
        return storage.convert(uri, 1, work, everything.items)
    if kind == "loose":
        for path, content in everything.items():
            storage.write(join(uri, path), content)
        return storage.open_tree(uri, work)
    if kind == "zip":
        with zipfile.ZipFile(packed, "w") as archive:
            for i, (path, content) in enumerate(everything.items()):
                archive.writestr(path, content, zipfile.ZIP_DEFLATED if i % 2 else zipfile.ZIP_STORED)
    else:
        with tarfile.open(fileobj=packed, mode="w:" + kind[4:]) as archive:
            for path, content in everything.items():
                member = tarfile.TarInfo("./" + path)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    storage.write(uri, packed.getvalue())
    return storage.open_tree(uri, work)


def contents(tree, folder=""):
    listing = tree.list(folder)
    assert listing.files.names == sorted(listing.files.names)
    [fetched] = storage.fetch([pickle.loads(pickle.dumps(listing.files))])
    assert listing.files.sizes.tolist() == [len(content) for content in fetched]
    assert all(type(content) is bytes for content in fetched)
    found = {join(folder, name): content for name, content in zip(listing.files.names, fetched, strict=True)}
    for name in listing.folders:
        found |= contents(tree, join(folder, name))
    return found


def test_a_tree_holds_its_files_and_no_litter(tree):
    tree = pickle.loads(pickle.dumps(tree))
    assert contents(tree) == FILES
    assert tree.names_many(["", "wrap", "absent"]) == [(["wrap"], ["list.txt"]), (["a", ODD], []), ([], [])]
    assert tree.list_many(["absent", "list.txt", "wra"]) == [None] * 3
    assert (tree.read("list.txt"), tree.stat("list.txt").size) == (b"a\n", 2)
    assert tree.stat("wrap") is tree.stat("wrap/a/0.png") is None
    with pytest.raises(InputError, match="wrap/absent does not exist"):
        tree.read("wrap/absent")

    part = pickle.loads(pickle.dumps(tree.subtree("wrap").only([ODD, "absent"]))).loaded([ODD, "absent"])
    assert part.uri == tree.uri + "/wrap"
    assert contents(part, ODD) == {f"{ODD}/deep/{ODD}.png": b"odd" * 99}
    assert part.list("absent") is part.list(f"{ODD}/absent") is None
    assert part.stat(f"{ODD}/deep/{ODD}.png") == tree.stat(f"wrap/{ODD}/deep/{ODD}.png")

    files = tree.list("wrap/a").files
    assert tree.loaded([""]).list("wrap/a").files.fingerprint() == files.fingerprint()
    assert files.take([3, 1]).where(1) == tree.where("wrap/a/00001.png") == f"{tree.uri}/wrap/a/00001.png"
    groups = [files.take([5, 0, 5]), files.take([]), files.take(slice(1, 4)), files.take([-1])]
    expected = [[FILES[f"wrap/a/{name}"] for name in group.names] for group in groups]
    assert [len(group) for group in expected] == [3, 0, 3, 1]
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(lambda _: list(storage.fetch(groups)), range(2))) == [expected] * 2


def test_a_slice_of_an_archive_is_small_and_does_not_guess_about_the_rest(work):
    tree = storage.convert("big.json", 1, work, lambda: ((f"v{i % 500}/{i}", b"x") for i in range(20_000)))
    part = tree.only(["v7"])
    assert part.list("v7").files.names == sorted(str(i) for i in range(7, 20_000, 500))
    assert len(pickle.dumps(part)) < len(pickle.dumps(tree)) / 200
    with pytest.raises(LookupError):
        part.list("v8")


def test_links_on_disk_are_followed_and_dangling_ones_fail_aloud(tmp_path, work):
    storage.write(f"{tmp_path}/elsewhere/0.png", b"0")
    (tmp_path / "dump").mkdir()
    (tmp_path / "dump/video").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/1.png").symlink_to("0.png")
    (tmp_path / "elsewhere/2.png").symlink_to("gone.png")
    tree = storage.open_tree(f"{tmp_path}/dump", work)
    assert tree.names_many([""]) == [(["video"], [])]
    [[plain, linked, dangling]] = storage.fetch([tree.list("video").files])
    assert plain == linked == b"0"
    assert "video/2.png does not exist" in str(dangling)


def test_what_is_no_tree_is_refused(place, work):
    storage.write(join(place, "notes.txt"), b"some notes")
    storage.write(join(place, "empty.zip"), b"")
    for name, cause in (
        ("absent", "does not exist"),
        ("notes.txt", "is not a folder, a zip"),
        ("empty.zip", "is an empty"),
    ):
        with pytest.raises(InputError, match=f"{name} {cause}"):
            storage.open_tree(join(place, name), work)


def test_files_that_changed_or_vanished_spare_the_others(place, work):
    for name in "abc":
        storage.write(join(place, name), b"old")
    files = storage.open_tree(place, work).list("").files
    storage.write(join(place, "a"), b"newer")
    storage.remove([join(place, "b")])
    [[changed, vanished, kept]] = storage.fetch([files])
    assert f"{place}/a changed" in str(changed)
    assert f"{place}/b does not exist" in str(vanished)
    assert kept == b"old"
    assert storage.open_tree(place, work).list("").files.take([0]).fingerprint() != files.take([0]).fingerprint()


def test_a_working_copy_is_reused_until_superseded_or_damaged(place):
    calls = []

    def convert(stamp):
        return storage.convert("/data/results.json", stamp, place, lambda: calls.append(stamp) or [("v/0", b"runs")])

    convert(1)
    assert convert(1).read("v/0") == b"runs"
    files = convert(2).list("v").files
    assert calls == [1, 2]
    [name] = storage.walk(place)
    intact = storage.read(join(place, name))

    storage.write(join(place, name), intact.replace(b"runs", b"ruin"))
    [[error]] = storage.fetch([files])
    assert "/data/results.json/v/0 is damaged" in str(error)
    assert convert(2).read("v/0") == b"runs"
    for damaged in intact[:-1], intact[:5], intact[:-20] + b"x" + intact[-19:]:
        storage.write(join(place, name), damaged)
        assert convert(2).read("v/0") == b"runs"
    assert calls == [1, 2, 2, 2, 2, 2]


def test_a_failed_conversion_leaves_nothing(work):
    def entries():
        yield "a", b"1"
        raise InputError("bad entry")

    with pytest.raises(InputError, match="bad entry"):
        storage.convert("results.json", 1, work, entries)
    assert storage.walk(work) == {}
