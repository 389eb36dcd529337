"""What only a store can do wrong."""

import io
import json
import random
import subprocess
import sys
import threading
import time
import zipfile
from datetime import datetime, timedelta, timezone

import pytest
from support import gcs, s3
from support.clouds import every_cloud
from support.flaky_proxy import CUT, DENY, STALL, THROTTLE, at_random, in_turn

from ray_eval import storage
from ray_eval.errors import InputError, RayEvalError
from ray_eval.storage import join


def put_zip(uri, members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in members:
            archive.writestr(path, content)
    storage.write(uri, packed.getvalue())


@every_cloud
def test_nothing_changes_behind_a_flaky_proxy(bucket, proxy, work):
    proxy.rule = at_random(0.25)
    members = [(f"v/{i:02}.png", random.Random(i).randbytes(2000)) for i in range(16)]
    for path, content in members:
        storage.write(join(bucket, "loose", path), content)
    put_zip(join(bucket, "a.zip"), members)
    trees = [storage.open_tree(join(bucket, name), work).loaded(["v"]) for name in ("loose", "a.zip")]
    trees.append(storage.convert("results.json", 1, work, lambda: members))
    groups = [tree.list("v").files.take(slice(start, start + 4)) for start in range(0, 16, 4) for tree in trees]
    assert list(storage.fetch(groups)) == [[dict(members)[f"v/{name}"] for name in group.names] for group in groups]
    assert set(proxy.faults) == {THROTTLE, STALL, CUT}


@every_cloud
def test_a_broken_body_resumes_where_it_broke(bucket, proxy):
    data = random.Random(0).randbytes(2 << 20)
    storage.write(join(bucket, "a"), data)
    proxy.rule = in_turn(CUT, THROTTLE, CUT)
    assert storage.read(join(bucket, "a")) == data
    assert int(proxy.requests[-1].headers["Range"].removeprefix("bytes=").partition("-")[0]) >= 1 << 20


@every_cloud
def test_a_resumed_body_is_never_spliced_from_two_versions(bucket, proxy):
    uri = join(bucket, "a")
    storage.write(uri, b"1" * (2 << 20))
    proxy.rule = in_turn(CUT)
    with pytest.raises(InputError, match="changed while"), storage.stream(uri) as file:
        storage.write(uri, b"2" * (2 << 20))
        file.read()


@every_cloud
def test_a_silent_store_times_out(bucket, proxy, monkeypatch, work):
    monkeypatch.setattr("ray_eval.storage.stores.remote.bucket.SILENCE_SECONDS", 0.5)
    storage.write(join(bucket, "a"), b"1")
    files = storage.open_tree(bucket, work).list("").files
    proxy.stall_seconds, proxy.rule = 3600, in_turn(STALL, STALL)
    assert list(storage.fetch([files])) == [[b"1"]]
    assert proxy.faults[STALL] == 2


@every_cloud
def test_a_store_that_stays_down_ends_the_fetch_and_blames_no_file(bucket, proxy, work):
    put_zip(join(bucket, "a.zip"), [("a", b"1")])
    groups = [storage.open_tree(uri, work).list("").files for uri in (bucket, join(bucket, "a.zip"))]
    proxy.rule = lambda request: THROTTLE
    for files in groups:
        with pytest.raises(RayEvalError, match=r"10 attempts .*503 SlowDown") as failure:
            list(storage.fetch([files]))
        assert not isinstance(failure.value, InputError)


@every_cloud
@pytest.mark.parametrize("faults", [(CUT,), (None, CUT)], ids=["start", "finish"])
def test_a_lost_answer_to_an_upload_in_parts_is_harmless(bucket, cloud, proxy, monkeypatch, faults):
    monkeypatch.setattr("ray_eval.storage.stores.remote.upload.PART_BYTES", 100)
    proxy.rule = in_turn(*faults, method="PUT" if cloud == "az" else "POST")
    storage.write(join(bucket, "a"), b"x" * 100)
    assert (storage.read(join(bucket, "a")), proxy.faults[CUT]) == (b"x" * 100, 1)


@every_cloud
def test_a_throttled_part_is_sent_again_alone(bucket, proxy, monkeypatch):
    monkeypatch.setattr("ray_eval.storage.stores.remote.upload.PART_BYTES", 5 << 20)
    data = random.Random(0).randbytes(5 << 20) + b"tail"
    proxy.rule = in_turn(None, THROTTLE, method="PUT")
    storage.write(join(bucket, "a"), data)
    sent = [int(request.headers.get("Content-Length", 0)) for request in proxy.requests]
    assert (sent.count(5 << 20), sent.count(4)) == (1, 2)
    assert storage.read(join(bucket, "a")) == data


def test_a_large_upload_may_take_longer_than_silence_may_last(bucket, proxy, monkeypatch):
    storage.stat(join(bucket, "a"))
    monkeypatch.setattr("ray_eval.storage.stores.remote.bucket.SILENCE_SECONDS", 0.1)
    monkeypatch.setattr("ray_eval.storage.stores.remote.bucket.BYTES_PER_SILENCE", 1)
    proxy.requests.clear()
    proxy.rule = lambda request: time.sleep(0.3)
    storage.write(join(bucket, "a"), bytes(1000))
    assert len(proxy.requests) == 1


@every_cloud
def test_denied_access_is_reported_at_once(bucket, proxy, work):
    storage.write(join(bucket, "a"), b"1")
    files = storage.open_tree(bucket, work).list("").files
    proxy.rule = lambda request: DENY
    for action in storage.read, storage.stat, storage.walk, lambda uri: storage.write(uri, b""):
        proxy.requests.clear()
        with pytest.raises(InputError, match=f"access to {bucket}/a was denied"):
            action(join(bucket, "a"))
        assert len(proxy.requests) <= 2
    [[error]] = storage.fetch([files])
    assert "was denied" in str(error)


@every_cloud
def test_access_to_one_prefix_is_enough(bucket, proxy, work):
    proxy.rule = lambda request: None if "mine/" in request.path.replace("%2F", "/") else DENY
    storage.write(join(bucket, "mine/a"), b"1")
    assert list(storage.fetch([storage.open_tree(join(bucket, "mine"), work).list("").files])) == [[b"1"]]


@every_cloud
def test_a_missing_bucket_is_not_a_missing_file(bucket):
    for action in storage.stat, storage.read, storage.walk:
        with pytest.raises(InputError, match=r"the bucket \S+-absent does not exist"):
            action(bucket + "-absent/a")


def test_missing_credentials_blame_no_file(bucket, monkeypatch, work):
    put_zip(join(bucket, "a.zip"), [("a", b"1")])
    groups = [storage.open_tree(uri, work).list("").files for uri in (bucket, join(bucket, "a.zip"))]
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    for files in groups:
        with pytest.raises(InputError, match="no AWS credentials"):
            list(storage.fetch([files]))
    monkeypatch.setenv("AWS_PROFILE", "nobody")
    with pytest.raises(InputError, match="nobody"):
        storage.stat(join(bucket, "a.zip"))


@pytest.mark.skipif(not s3.MINIO, reason="moto checks no signatures")
def test_wrong_keys_are_named_as_the_cause_but_not_shown(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2hunter2")
    with pytest.raises(InputError, match="credentials were rejected") as refusal:
        storage.stat(join(bucket, "a"))
    assert "hunter2" not in str(refusal.value)


def test_a_profile_gives_the_endpoint_and_keys_that_are_renewed(bucket, proxy, tmp_path, monkeypatch, work):
    storage.write(join(bucket, "a"), b"1")
    expiry = (datetime.now(timezone.utc) + timedelta(minutes=5)).isoformat()
    keys = {"Version": 1, "AccessKeyId": s3.KEY, "SecretAccessKey": s3.SECRET, "Expiration": expiry}
    (tmp_path / "keys.py").write_text(f"open({str(tmp_path / 'calls')!r}, 'a').write('x'); print({json.dumps(keys)!r})")
    (tmp_path / "config").write_text(
        f"[profile lab]\nendpoint_url = {proxy.url}\nregion = us-east-1\n"
        f"credential_process = {sys.executable} -S {tmp_path / 'keys.py'}\n"
    )
    for variable in "AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION":
        monkeypatch.delenv(variable)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "lab")
    monkeypatch.setattr("ray_eval.storage.stores.remote.aws._KEYS_GOOD_FOR", timedelta(0))
    files = storage.open_tree(bucket, work).list("").files
    calls = (tmp_path / "calls").read_text()
    assert list(storage.fetch([files])) == [[b"1"]]
    assert "Botocore" not in proxy.requests[-1].headers["User-Agent"]
    assert (tmp_path / "calls").read_text() != calls

    (tmp_path / "keys.py").write_text(f"print({json.dumps(keys | {'Expiration': '2001-01-01T00:00:00Z'})!r})")
    with pytest.raises(InputError, match="have expired"):
        storage.stat(join(bucket, "a"))


@pytest.mark.skipif(bool(s3.MINIO), reason="MinIO has one region")
def test_requests_are_signed_for_the_region_of_the_bucket(bucket, proxy, work):
    far = bucket + "-far"
    s3.client().create_bucket(Bucket=far[5:], CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    storage.write(join(far, "a"), b"1")
    assert list(storage.fetch([storage.open_tree(far, work).list("").files])) == [[b"1"]]
    assert all("/eu-west-1/s3/" in request.headers["Authorization"] for request in proxy.requests[-3:])


@pytest.mark.parametrize("cloud", ["s3", "gs"])
def test_listings_are_paged_and_folder_markers_are_no_files(bucket, cloud, google, proxy, work):
    for key in "d/", "d/0", "d/1", "d/2", "d/3", "d/hollow/", "d/sub/x", "d2/other":
        if cloud == "s3":
            s3.client().put_object(Bucket=bucket[5:], Key=key, Body=b"")
        else:
            google.buckets[bucket[5:]][key] = gcs.blob_of(b"")
    tree = storage.open_tree(bucket, work)
    loaded = tree.loaded(["d"])
    assert cloud == "s3" or any("continuation-token" in request.path for request in proxy.requests)
    for each, asks in (loaded, False), (tree, True):
        proxy.requests.clear()
        listing, hollow = each.list_many(["d", "d/hollow"])
        assert (listing.files.names, listing.folders, len(hollow.files)) == (list("0123"), ("hollow", "sub"), 0)
        assert bool(proxy.requests) == asks


def test_markers_of_folders_with_files_cost_no_second_listing(bucket, proxy, work):
    for key, content in ("d/", b""), ("d/sub/", b""), ("d/sub/x", b"x"):
        s3.client().put_object(Bucket=bucket[5:], Key=key, Body=content)
    tree = storage.open_tree(bucket, work)
    proxy.requests.clear()
    top, below = tree.loaded(["d"]).list_many(["d", "d/sub"])
    assert (top.files.names, top.folders, below.files.names) == ([], ("sub",), ["x"])
    assert s3.sizes(join(bucket, "d")) == {"sub/x": 1}
    assert len(proxy.requests) == 2


@every_cloud
def test_a_long_listing_outlasts_throttling(bucket, proxy, work):
    names = [f"{i:02}" for i in range(12)]
    for name in names:
        storage.write(join(bucket, "v", name), b"")
    proxy.rule = in_turn(*[THROTTLE, None] * 20)
    assert sorted(storage.walk(join(bucket, "v"))) == names


@pytest.mark.parametrize(("cloud", "answer"), [("s3", "b'1'"), ("gs", "spawn or forkserver")], ids=["s3", "gs"])
def test_a_forked_process_does_not_crash_its_parent(bucket, answer):
    storage.write(join(bucket, "a"), b"1")
    script = f"""
import os
from ray_eval import storage
storage.read("{bucket}/a")
if os.fork():
    os.wait()
    storage.read("{bucket}/a")
else:
    print(storage.read("{bucket}/a"))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0 and answer in done.stdout + done.stderr


def test_a_key_with_a_control_character_spares_its_folder(bucket, work):
    for name in "0.png", "Icon\r":  # macOS keeps a folder's icon under that name.
        storage.write(join(bucket, "v", name), name.encode())
    tree = storage.open_tree(bucket, work)
    for files in tree.list("v").files, tree.loaded(["v"]).list("v").files:
        assert list(storage.fetch([files])) == [[b"0.png", b"Icon\r"]]


def test_a_run_can_be_written_under_a_key_that_only_botocore_can_name(bucket):
    folder = join(bucket, "odd\r")
    with storage.hold(folder) as fence:
        for data in b"first", b"second":
            assert fence.write(join(folder, "a"), data) == storage.stat(join(folder, "a"))
    assert s3.sizes(folder) == {"a": 6}


def test_elsewhere_than_on_s3_such_a_key_is_named(google, google_bucket, work):
    google.buckets[google_bucket[5:]]["v/Icon\r"] = gcs.blob_of(b"")
    tree = storage.open_tree(join(google_bucket, "v"), work)
    for action in lambda: tree.list(""), lambda: tree.loaded([""]), lambda: tree.read("Icon\r"):
        with pytest.raises(InputError, match=r"'v/Icon\\r' in gs://.* Rename or remove it"):
            action()


@pytest.mark.skipif(bool(s3.MINIO), reason="MinIO refuses such keys")
@pytest.mark.parametrize("folder", ["a//b", "/a/b"])
def test_a_doubled_slash_is_part_of_the_key(bucket, work, folder):
    storage.write(f"{bucket}/a/b/0", b"single")
    storage.write(f"{bucket}/{folder}/0", b"doubled")
    assert list(storage.fetch([storage.open_tree(f"{bucket}/{folder}", work).list("").files])) == [[b"doubled"]]


@every_cloud
def test_shuffled_members_come_in_one_range_and_an_odd_key_in_one_request(bucket, proxy, work):
    put_zip(join(bucket, "a.zip"), [(f"v/{i:03}", b"%d" % i * 500) for i in random.Random(0).sample(range(400), 400)])
    storage.write(join(bucket, "é +%41#[1]=?/0 +.png"), b"odd")
    files = storage.open_tree(join(bucket, "a.zip"), work).list("v").files
    odd = storage.open_tree(bucket, work).list("é +%41#[1]=?").files
    proxy.requests.clear()
    results = list(storage.fetch([*(files.take(slice(i, i + 40)) for i in range(0, 400, 40)), odd]))
    assert [content for group in results for content in group] == [*(b"%d" % i * 500 for i in range(400)), b"odd"]
    assert len(proxy.requests) == 2


def test_reading_ahead_is_bounded_and_stops_when_closed(bucket, monkeypatch, work):
    monkeypatch.setattr("ray_eval.storage.read_ahead.BATCH_FILES", 3)
    storage.write(join(bucket, "a"), b"1")
    files, numbers = storage.open_tree(bucket, work).list("").files, iter(range(1000))
    results = storage.fetch(files for _ in numbers)
    assert next(results) == [b"1"]
    assert next(numbers) == 6
    threads = [thread for thread in threading.enumerate() if thread.name.startswith("ray-eval-store")]
    results.close()
    for thread in threads:
        thread.join(30)
    assert threads
    assert not any(thread.is_alive() for thread in threads)


@every_cloud
def test_names_with_spaces_and_signs_are_listed_and_read(bucket, cloud, work):
    folder, names = " é +%41#[1]=?* ", [" a", "%2F", "<&>", "a ", "a+b c", "~{}"]
    # On S3, the second round goes through botocore.
    for added in (names, ["\x7f"]) if cloud == "s3" else (names,):
        for name in added:
            storage.write(join(bucket, folder, name), name.encode())
        tree, expected = storage.open_tree(bucket, work), sorted({*names, *added})
        assert tree.list("").folders == (folder,)
        for files in tree.list(folder).files, tree.loaded([folder]).list(folder).files:
            assert files.names == expected
            assert list(storage.fetch([files])) == [[name.encode() for name in expected]]
