import io
import os
import random
import subprocess
import sys
import zipfile

import pytest
from support.s3 import sizes

from ray_eval import storage
from ray_eval.errors import InputError, RayEvalError
from ray_eval.storage import join


def test_importing_leaves_the_heavy_libraries_alone():
    script = "import sys, ray_eval.storage; print({'boto3', 'botocore', 'obstore', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_uri_has_one_spelling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", "/home/someone")
    assert storage.absolute("a/./b/") == f"{tmp_path}/a/b"
    assert storage.absolute(tmp_path) == str(tmp_path)
    assert storage.absolute("~/x") == "/home/someone/x"
    assert storage.absolute("S3://runs/a b/") == "s3://runs/a b"
    assert [storage.absolute(uri) for uri in ("GS://runs/a/", "az://runs/")] == ["gs://runs/a", "az://runs"]
    assert join("s3://runs", "", "a", "b/c") == "s3://runs/a/b/c"
    assert join("/", "a") == "/a"


@pytest.mark.parametrize(
    "uri", ["gcs://runs/a", "https://me:hunter2@host/a", "s3://me:hunter2@runs/a", "az://me:hunter2@runs", "gs://", ""]
)
def test_other_addresses_are_refused_without_repeating_secrets(uri):
    with pytest.raises(InputError, match="://bucket/key") as refusal:
        storage.absolute(uri)
    assert "hunter2" not in str(refusal.value)


def test_files_are_written_read_walked_and_removed(place):
    first, hidden = join(place, "a/b/é +%20#[x]=.bin"), join(place, ".hidden")
    assert storage.stat(first) is None
    assert storage.walk(place) == {}
    storage.write(first, b"one")
    storage.write(hidden, b"")
    before = storage.stat(first)
    storage.write(first, b"two")
    assert (storage.read(first), storage.read(hidden)) == (b"two", b"")
    assert storage.stat(first).size == 3
    assert storage.stat(first) != before
    assert storage.stat(join(place, "a")) is None
    assert sizes(place) == {"a/b/é +%20#[x]=.bin": 3, ".hidden": 0}

    storage.remove([first, join(place, "never there")])
    assert storage.walk(place) == {".hidden": storage.stat(join(place, ".hidden"))}
    assert not os.path.exists(join(place, "a"))
    with pytest.raises(InputError, match="does not exist"):
        storage.read(first)


def test_a_file_appears_whole_or_not_at_all(place):
    uri = join(place, "out")
    storage.write(uri, b"old")
    with pytest.raises(KeyError), storage.create(uri) as file:
        file.write(b"new")
        assert storage.read(uri) == b"old"
        raise KeyError
    assert sizes(place) == {"out": 3}
    assert storage.read(uri) == b"old"


def test_zipfile_and_pyarrow_can_write(place):
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.table({"J": [0.5, 1.0]})
    with storage.create(join(place, "t.parquet")) as file:
        pq.write_table(table, file)
    with storage.create(join(place, "a.zip")) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("x", b"content")
    assert pq.read_table(pa.BufferReader(storage.read(join(place, "t.parquet")))) == table
    assert zipfile.ZipFile(io.BytesIO(storage.read(join(place, "a.zip")))).read("x") == b"content"


def test_a_large_object_goes_up_in_parts(bucket, monkeypatch):
    from support.s3 import client

    monkeypatch.setattr("ray_eval.storage.stores.remote.upload.PART_BYTES", 5 << 20)
    data = random.Random(0).randbytes(6 << 20)
    storage.write(join(bucket, "large"), data)
    assert storage.read(join(bucket, "large")) == data
    assert client().head_object(Bucket=bucket[5:], Key="large")["ETag"].endswith('-2"')
    with pytest.raises(KeyError), storage.create(join(bucket, "dropped")) as file:
        file.write(data)
        raise KeyError
    assert not client().list_multipart_uploads(Bucket=bucket[5:], Prefix="dropped").get("Uploads")
    assert list(sizes(bucket)) == ["large"]


def test_output_that_cannot_be_written_is_no_fault_of_the_input(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RayEvalError, match=r"cannot write .*file/out") as failure:
        storage.write(f"{tmp_path}/file/out", b"")
    assert not isinstance(failure.value, InputError)


def test_a_rewrite_that_keeps_size_and_time_changes_the_stamp(tmp_path):
    path = tmp_path / "a"
    path.write_bytes(b"one")
    status, before = path.stat(), storage.stat(str(path))
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_bytes(b"two")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert storage.stat(str(path)) != before


def test_walking_stays_inside_the_folder(tmp_path):
    storage.write(f"{tmp_path}/precious/a", b"1")
    (tmp_path / "run").mkdir()
    (tmp_path / "run/link").symlink_to(tmp_path / "precious")
    assert list(storage.walk(f"{tmp_path}/run")) == ["link"]


def test_patterns_match_files_and_folders_in_natural_order(place):
    root = join(place, "[a]*")
    for path in "ck-10.zip", "ck-9.zip", "ck-.zip", "m2/d.zip", "m10/d.zip/a", "m3/other", ".m/d.zip", "m2/m2.zip":
        storage.write(join(root, path), b"x")
    assert list(storage.expand(root + "/ck-{model}.zip").items()) == [(n, f"{root}/ck-{n}.zip") for n in ("9", "10")]
    assert list(storage.expand(root + "/{model}/d.zip")) == ["m2", "m10"]
    assert storage.expand(root + "/{model}/{model}.zip") == {"m2": root + "/m2/m2.zip"}
    with pytest.raises(InputError, match="in the name of a file or folder"):
        storage.expand("gs://{model}/a.zip")
    with pytest.raises(InputError, match="nothing matches"):
        storage.expand(root + "/{model}/absent")
