"""Credentials at each cloud, and buckets that have rules of their own: public, Requester Pays and Object Lock."""

import json
import os
import random

import pytest
from support import azure, s3
from support.clouds import ENDPOINTS, SECRETS, every_cloud, forget_credentials
from support.flaky_proxy import DENY, UNCHECKED, refuse_strangers
from support.ray_cluster import free_port

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.storage import join


@pytest.fixture
def public_bucket(request, bucket, cloud):
    name = bucket[5:]
    if cloud == "s3":
        resources = [f"arn:aws:s3:::{name}", f"arn:aws:s3:::{name}/*"]
        rule = {"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"], "Resource": resources}
        s3.client().put_bucket_policy(Bucket=name, Policy=json.dumps({"Version": "2012-10-17", "Statement": [rule]}))
    elif cloud == "gs":
        request.getfixturevalue("google").public.add(name)
    else:
        name += "-public"
        azure.create_container(request.getfixturevalue("azure_endpoint"), name, public=True)
    return f"{cloud}://{name}"


@every_cloud
def test_a_public_bucket_is_read_without_keys(public_bucket, cloud, proxy, monkeypatch, work):
    storage.write(join(public_bucket, "v/a"), b"1")
    forget_credentials(monkeypatch, cloud)
    proxy.requests.clear()
    tree = storage.open_tree(join(public_bucket, "v"), work)
    assert list(storage.fetch([tree.list("").files])) == [[b"1"]]
    assert (tree.read("a"), tree.stat("absent")) == (b"1", None)
    assert not any("Authorization" in request.headers for request in proxy.requests)
    proxy.rule = refuse_strangers if cloud == "s3" else proxy.rule
    with pytest.raises(storage.MissingCredentials, match="credentials were found"):
        storage.write(join(public_bucket, "v/b"), b"2")


@every_cloud
def test_a_private_bucket_without_keys_says_how_to_give_some(bucket, cloud, proxy, monkeypatch):
    forget_credentials(monkeypatch, cloud)
    proxy.rule = refuse_strangers if cloud == "s3" else proxy.rule
    for action in storage.stat, storage.read, storage.walk:
        with pytest.raises(storage.MissingCredentials, match=r"no (AWS|Google Cloud|Azure) credentials .* Set [AG]"):
            action(join(bucket, "a"))


@every_cloud
def test_without_keys_a_store_that_does_not_answer_is_not_waited_for(bucket, cloud, monkeypatch):
    forget_credentials(monkeypatch, cloud)
    monkeypatch.setattr("ray_eval.storage.stores.remote.retry.ATTEMPTS", 2)
    monkeypatch.setenv(ENDPOINTS[cloud], f"http://127.0.0.1:{free_port()}")
    with pytest.raises(storage.MissingCredentials):
        storage.stat(join(bucket, "a"))


@pytest.mark.parametrize("cloud", ["gs", "az"])
def test_wrong_keys_are_not_shown(bucket, cloud, monkeypatch):
    monkeypatch.setenv(SECRETS[cloud][0], "hunter22")
    # Azurite answers a bad signature as Azure answers a missing permission.
    with pytest.raises(InputError, match="were rejected" if cloud == "gs" else "was denied") as refusal:
        storage.stat(join(bucket, "a"))
    assert "hunter2" not in str(refusal.value)


def test_malformed_settings_are_named_but_not_shown(google_bucket, monkeypatch, tmp_path):
    forget_credentials(monkeypatch, "gs")
    (tmp_path / "key.json").write_text('{"type": "hunter2"}')
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
    with pytest.raises(storage.CredentialsError, match="GOOGLE_APPLICATION_CREDENTIALS") as refusal:
        storage.stat(join(google_bucket, "a"))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("cloud", "variable", "value"),
    [
        ("gs", "GOOGLE_BASE_URL", "127.0.0.1:9/hunter2"),
        ("gs", "GOOGLE_BEARER_TOKEN", "hunter2\n"),
        ("az", "AZURE_STORAGE_ACCOUNT_NAME", "hunter2\r"),
        ("az", "AZURE_STORAGE_ENDPOINT", "127.0.0.1:9/hunter2"),
        ("s3", "AWS_ACCESS_KEY_ID", "hunter2\r"),
        ("s3", "AWS_SESSION_TOKEN", "hunter2\n"),
    ],
)
def test_a_value_that_fits_no_request_is_named_but_not_shown(cloud, variable, value, google, monkeypatch):
    on_loopback = s3.environment(google.url) | azure.environment(google.url) | google.environment()
    for name, setting in (on_loopback | {variable: value}).items():
        monkeypatch.setenv(name, setting)
    with pytest.raises(storage.CredentialsError, match=f"{variable} must be") as refusal:
        storage.stat(f"{cloud}://runs/a")
    assert "hunter2" not in str(refusal.value)


def test_a_missing_file_of_certificates_is_not_a_missing_object(bucket, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "lab.pem"))
    with pytest.raises(storage.CredentialsError, match=r"lab\.pem: No such file"):
        storage.stat(join(bucket, "a"))


def test_azure_needs_the_name_of_the_account(monkeypatch):
    for variable in [variable for variable in os.environ if variable.startswith("AZURE_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", azure.KEY)
    with pytest.raises(storage.CredentialsError, match="AZURE_STORAGE_ACCOUNT_NAME"):
        storage.stat("az://runs/a")


def test_a_token_that_is_refused_in_mid_run_is_asked_for_again(google, google_bucket, monkeypatch):
    forget_credentials(monkeypatch, "gs")
    google.gives_token = lambda: True
    storage.write(join(google_bucket, "a"), b"1")
    answers = iter([False] * 9)  # The client for listings has no token yet.
    google.gives_token = lambda: next(answers, True)
    monkeypatch.setattr("ray_eval.storage.stores.remote.retry.FIRST_PAUSE_SECONDS", 0.0005)
    assert s3.sizes(google_bucket) == {"a": 1}
    assert next(answers, None) is None


def use_every_kind_of_request(folder, work):
    with storage.hold(folder) as fence:
        for name in "a", "a", "b":
            fence.write(join(folder, "v", name), b"1")
        fence.remove([join(folder, "v/b")])
    assert list(storage.fetch([storage.open_tree(folder, work).list("v").files])) == [[b"1"]]


@pytest.mark.parametrize("folder", ["plain", "odd\r"])
def test_requester_pays_on_s3(bucket, proxy, monkeypatch, work, folder):
    proxy.rule = lambda request: None if request.headers.get("x-amz-request-payer") == "requester" else DENY
    with pytest.raises(InputError, match="AWS_REQUEST_PAYER=requester"):
        storage.read(join(bucket, folder))
    monkeypatch.setenv("AWS_REQUEST_PAYER", "requester")
    use_every_kind_of_request(join(bucket, folder), work)


def test_requester_pays_at_google(google, google_bucket, monkeypatch, work):
    google.requester_pays.add(google_bucket[5:])
    with pytest.raises(InputError, match="Set GOOGLE_CLOUD_QUOTA_PROJECT"):
        storage.stat(join(google_bucket, "a"))
    monkeypatch.setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "my-lab")
    use_every_kind_of_request(google_bucket, work)


@pytest.mark.parametrize("first", ["plain", "odd\r", "in parts"])
def test_a_bucket_with_object_lock_gets_checksums(bucket, proxy, monkeypatch, work, first):
    name, retention = bucket[5:] + "-locked", {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    s3.client().create_bucket(Bucket=name, ObjectLockEnabledForBucket=True)
    if s3.MINIO:  # moto would refuse to put a delete marker on a retained object, which S3 allows.
        rules = {"ObjectLockEnabled": "Enabled", "Rule": retention}
        s3.client().put_object_lock_configuration(Bucket=name, ObjectLockConfiguration=rules)
    proxy.rule = lambda one: UNCHECKED if one.method == "PUT" and "x-amz-checksum-sha256" not in one.headers else None
    if first == "in parts":
        monkeypatch.setattr("ray_eval.storage.stores.remote.upload.PART_BYTES", 100)
        storage.write(f"s3://{name}/large", data := random.Random(0).randbytes(100))
        assert storage.read(f"s3://{name}/large") == data
    else:
        use_every_kind_of_request(f"s3://{name}/{first}", work)
    assert proxy.faults[UNCHECKED] == 1
