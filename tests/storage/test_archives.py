import gzip
import io
import random
import struct
import tarfile
import tracemalloc
import zipfile

import pytest

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.storage import join


def zipped(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method, compresslevel=1) as archive:
        for path, content in members:
            archive.writestr(path, content)
    return packed.getvalue()


def tarred(members, links=()):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, content in members:
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        for path, kind, target in links:
            member = tarfile.TarInfo(path)
            member.type, member.linkname = kind, target
            archive.addfile(member)
    return packed.getvalue()


@pytest.fixture
def opened(tmp_path):
    numbers = iter(range(10_000))

    def open_bytes(data, name="dump.zip"):
        folder = tmp_path / str(next(numbers))
        storage.write(str(folder / name), data)
        return storage.open_tree(str(folder / name), str(folder / "work"))

    return open_bytes


def fetched(tree, folder=""):
    files = tree.list(folder).files
    return list(zip(files.names, *storage.fetch([files]), strict=True))


def png_start(width, height):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">IIBB", width, height, 8, 0)


def test_every_spelling_of_a_path_is_one_folder(opened):
    tree = opened(zipped([("./v/1", b"1"), ("v\\2", b"2"), ("/v//3", b"3"), ("../v/4", b"4"), ("hollow/", b"")]))
    assert fetched(tree, "v") == [(name, name.encode()) for name in "1234"]
    assert tree.list("").folders == ("hollow", "v")
    assert len(tree.list("hollow").files) == len(opened(zipped([])).list("").files) == 0


def test_names_without_the_utf8_flag(opened):
    data = zipped([("AA", b"utf-8"), ("B_", b"old")]).replace(b"AA", "é".encode()).replace(b"B_", "ü_".encode("cp437"))
    assert fetched(opened(data)) == [("é", b"utf-8"), ("ü_", b"old")]


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_of_members_with_one_path_the_last_counts(opened, pack):
    tree = opened(pack([("./v/0.png", b"a"), ("v/0.png", b"b"), ("v/1.png", b"1"), ("v//0.png", b"c")]))
    assert fetched(tree, "v") == [("0.png", b"c"), ("1.png", b"1")]
    assert tree.read("v/0.png") == b"c"


def test_a_converted_file_keeps_both_entries_of_one_path(work):
    tree = storage.convert("results.json", 0, work, lambda: [("v/0.rle", b"a"), ("v/0.rle", b"b")])
    assert fetched(tree, "v") == [("0.rle", b"a"), ("0.rle", b"b")]


def test_zip64_with_a_directory_of_several_chunks(opened, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 20)
    monkeypatch.setattr("ray_eval.storage.archives.zip_directory._CHUNK", 1000)
    members = [(f"{i:03}", bytes([i]) * i) for i in range(200)]
    data = zipped(members)
    assert b"PK\6\6" in data
    assert fetched(opened(data)) == members


def test_comments_leading_bytes_and_long_local_headers(opened):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        member = zipfile.ZipInfo("a")
        member.extra = struct.pack("<HH", 0xD935, 4000) + bytes(4000)
        archive.writestr(member, b"aligned")
        member.extra, archive.comment = b"", b"a comment" * 999
    assert fetched(opened(b"#!/bin/sh\n" + packed.getvalue())) == [("a", b"aligned")]


def test_the_fingerprint_follows_content_but_not_position(opened):
    def fingerprint(members):
        return opened(zipped(members)).list("v").files.fingerprint()

    plain = fingerprint([("v/a", b"1"), ("v/b", b"2")])
    assert plain == fingerprint([("other", b"x"), ("v/b", b"2"), ("v/a", b"1")])
    assert plain != fingerprint([("v/a", b"2"), ("v/b", b"1")])
    assert plain != fingerprint([("v/a", b"1"), ("v/c", b"2")])


def test_members_that_cannot_be_unpacked_say_why(opened):
    encrypted = bytearray(zipped([("a", b"x")]))
    encrypted[encrypted.index(b"PK\1\2") + 8] |= 1
    for data, cause in [
        (encrypted, "is encrypted"),
        (zipped([("a", b"x")], zipfile.ZIP_BZIP2), "is compressed with bzip2"),
        (zipped([("a", b"x")], zipfile.ZIP_LZMA), "is compressed with LZMA"),
        (zipped([("a", b"good")], zipfile.ZIP_STORED).replace(b"good", b"evil"), "is damaged"),
    ]:
        [(_, error)] = fetched(opened(data))
        assert isinstance(error, InputError)
        assert f"dump.zip/a {cause}" in str(error)


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_damage_anywhere_never_gives_other_bytes(opened, kind):
    generator = random.Random(1)
    members = [(str(i), generator.randbytes(20) * 9) for i in range(3)]
    intact = zipped(members) if kind == "zip" else gzip.compress(tarred(members), mtime=0)
    refusals = 0
    for _ in range(300):
        data = bytearray(intact)
        data[generator.randrange(len(data))] ^= 1 << generator.randrange(8)
        try:
            results = [content for _, content in fetched(opened(data, f"dump.{kind}"))]
        except InputError:
            refusals += 1
            continue
        assert all(isinstance(content, InputError) or content in dict(members).values() for content in results)
    assert refusals


def test_archives_cut_short_are_refused(opened):
    members = [("a", random.Random(0).randbytes(700)), ("inner.zip", zipped([("x", b"x")])), ("b", b"b" * 50)]
    whole_zip, whole_tar = zipped(members, zipfile.ZIP_STORED), tarred(members)
    cuts = [whole_zip[:size] for size in range(10, len(whole_zip), 29)]
    cuts += [whole_tar[:size] for size in (512, 1000, 1536, 1600, 2560)]  # Also between two members.
    cuts += [gzip.compress(whole_tar)[:size] for size in (5, 300, -4)]
    for data in cuts:
        with pytest.raises(InputError, match="cut short"):
            opened(data)


def test_a_tar_is_read_to_its_very_end(opened):
    data = tarred([("a", b"1"), ("b", b"2")])
    assert len(fetched(opened(gzip.compress(data[:1024]) + gzip.compress(data[1024:])))) == 2
    with pytest.raises(InputError, match="after its end"):
        opened(data + data)
    with pytest.raises(InputError, match="damaged"):
        opened(data[:1030] + b"!" + data[1031:])
    with pytest.raises(InputError, match="not a tar archive"):
        opened(gzip.compress(b"{}" * 999))


def test_a_sparse_file_in_a_tar_gets_its_holes_back(opened):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        member = tarfile.TarInfo("a")
        member.size, member.pax_headers = 4, {"GNU.sparse.map": "0,2,600,2", "GNU.sparse.size": "602"}
        archive.addfile(member, io.BytesIO(b"abcd"))
        archive.addfile(tarfile.TarInfo("b"))
    assert fetched(opened(packed.getvalue())) == [("a", b"ab" + bytes(598) + b"cd"), ("b", b"")]


def test_links_in_a_tar(opened):
    links = [
        ("w", tarfile.SYMTYPE, "v"),
        ("v/3", tarfile.SYMTYPE, "../v/2"),
        ("v/2", tarfile.LNKTYPE, "./v/1"),
        ("new/4", tarfile.SYMTYPE, "../w/0"),
    ]
    tree = opened(tarred([("v/0", b"zero"), ("v/1", b"one")], links))
    assert fetched(tree, "v") == fetched(tree, "w") == [("0", b"zero"), ("1", b"one"), ("2", b"one"), ("3", b"one")]
    assert fetched(tree, "new") == [("4", b"zero")]
    assert tree.list("").folders == ("new", "v", "w")


@pytest.mark.parametrize("target", ["/data/0", "../../v/0", "link", "gone"])
def test_a_link_that_leads_nowhere_in_a_tar_fails_only_when_it_is_needed(opened, target):
    tree = opened(tarred([("v/0", b"0")], [("v/link", tarfile.SYMTYPE, target)]))
    [intact, (_, error)] = fetched(tree, "v")
    assert intact == ("0", b"0")
    assert "v/link is a link to" in str(error) and target in str(error)
    for folder in "v/link", "v/link/below":
        with pytest.raises(InputError, match="v/link is a link to"):
            tree.only([folder]).list(folder)
    assert tree.list("v/other") is None


def test_links_back_to_a_folder_on_the_way_are_left_out_of_a_tar(opened):
    targets = {"latest": ".", "a/up": "..", "a/other": "../b", "b/other": "../a"}
    tree = opened(tarred([("a/0", b"a"), ("b/0", b"b")], [(path, tarfile.SYMTYPE, to) for path, to in targets.items()]))
    assert sorted(tree.index) == ["", "a", "a/other", "b", "b/other"]
    assert fetched(tree, "a/other") == [("0", b"b")]


def test_links_in_a_tar_may_not_multiply(opened, monkeypatch):
    monkeypatch.setattr("ray_eval.storage.archives.tar_links._MOST_LINKED_FOLDERS", 1000)
    links = [(f"{level + 1}/{name}", tarfile.SYMTYPE, f"../{level}") for level in range(40) for name in "ab"]
    with pytest.raises(InputError, match="links that multiply"):
        opened(tarred([("0/0", b"0")], links))


def test_a_later_member_replaces_a_link_but_not_what_a_hard_link_meant(opened):
    links = [("hard", tarfile.LNKTYPE, "a"), ("soft", tarfile.SYMTYPE, "a"), ("b", tarfile.SYMTYPE, "a")]
    earlier = tarred([("a", b"old"), ("soft", b"file")], links)[: 7 * 512]
    tree = opened(earlier + tarred([("a", b"new"), ("b", b"own")]))
    assert fetched(tree) == [("a", b"new"), ("b", b"own"), ("hard", b"old"), ("soft", b"new")]


def test_members_of_a_tar_that_nothing_reads_are_listed_but_not_copied(opened):
    large = bytes(2 << 20)
    needed = [(f"a.{suffix}", large) for suffix in ("JPG", "csv", "json", "jsonl", "npy", "npz", "p", "parquet", "txt")]
    needed.append(("index.xml", b"of a plug-in"))
    tree = opened(tarred([*needed, ("model.pth", large), ("train.log", b"small"), ("video.mp4", large)]))
    found = fetched(tree)
    assert found[:-3] == needed
    assert [name for name, error in found[-3:] if "Unpack" in str(error)] == ["model.pth", "train.log", "video.mp4"]
    assert storage.stat(tree.source.uri).size < 9.1 * len(large)


@pytest.mark.parametrize("kind", ["loose", "zip", "tar"])
def test_a_file_far_larger_than_its_png_header_allows_is_refused_unread(opened, tmp_path, work, kind):
    padding = bytes(12 << 20)
    members = [("bomb.png", png_start(854, 480) + padding), ("wide.png", png_start(20_000, 9_000) + padding)]
    members += [("text.png", padding), ("x-large.png", png_start(4096, 2160) + padding[: 5 << 20]), ("y.png", b"y")]
    if kind == "loose":
        for name, content in members:
            storage.write(f"{tmp_path}/dump/{name}", content)
        tree = storage.open_tree(f"{tmp_path}/dump", work)
    else:
        tree = opened(zipped(members) if kind == "zip" else tarred(members))
    files = tree.list("").files
    tracemalloc.start()
    [[bomb, text, wide]] = storage.fetch([files.take(slice(3))])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20
    assert "far more than a PNG of 854x480" in str(bomb)
    assert "is not a PNG" in str(text)
    assert "16384 pixels" in str(wide)
    assert fetched(tree)[3:] == members[3:]


def test_a_member_larger_than_it_claims_is_damaged(opened):
    data = bytearray(zipped([("a.png", bytes(1 << 20))]))
    struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, 1000)
    [(_, error)] = fetched(opened(data))
    assert "a.png is damaged" in str(error)


def test_a_large_member_streams(place, work):
    content = b"".join(b"%d," % i for i in range(900_000))
    storage.write(join(place, "a.zip"), zipped([("results.json", content), ("after", b"x")]))
    with storage.open_tree(join(place, "a.zip"), work).stream("results.json") as file:
        assert b"".join(iter(lambda: file.read(100_000), b"")) == content


def test_a_replaced_archive_is_noticed(place, work):
    uri = join(place, "a.zip")
    storage.write(uri, zipped([("a", b"1")]))
    files = storage.open_tree(uri, work).list("").files
    storage.write(uri, zipped([("a", b"1"), ("b", b"2")]))
    [[error]] = storage.fetch([files])
    assert f"{uri}/a" in str(error)
    assert "changed while" in str(error)
