"""An S3 server on loopback: moto, or the real MinIO whose binary RAY_EVAL_TEST_MINIO names."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from support.ray_cluster import free_port

from ray_eval import storage

MINIO = os.environ.get("RAY_EVAL_TEST_MINIO")
KEY, SECRET = "test-access-key", "test-secret-key"

# moto's own command loads every AWS service that it imitates.
_MOTO = """
import sys
from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import run_simple
run_simple("127.0.0.1", int(sys.argv[1]), create_backend_app("s3"), threaded=True)
"""


@contextmanager
def running_server(minio=MINIO):
    """Start a server and yield its endpoint."""
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    if minio:
        command = [minio, "server", "data", "--address", f"127.0.0.1:{port}", "--quiet"]
        probe = f"{endpoint}/minio/health/cluster"
    else:
        command, probe = [sys.executable, "-c", _MOTO, str(port)], endpoint
    settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    with serving(command, settings, probe):
        yield endpoint


@contextmanager
def serving(command, settings, probe, ready=200):
    """Run a server in a folder of its own, from when the URL `probe` answers with the status `ready`."""
    with tempfile.TemporaryDirectory() as home:
        log, variables = Path(home, "log"), os.environ | settings | {"HOME": home}
        program = os.path.abspath(shutil.which(command[0]))
        with log.open("wb") as output:
            server = subprocess.Popen([program, *command[1:]], cwd=home, env=variables, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 90
            while _status(probe) != ready:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.1)
            yield
        finally:
            server.kill()
            server.wait()


def _status(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as answer:
            return answer.status
    except OSError as error:
        return getattr(error, "code", None)


def environment(endpoint):
    """Return the variables that aim every client at this server and at nothing else."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
    }


def client():
    """Return a plain boto3 client for the current AWS_ENDPOINT_URL, independent of the code under test."""
    return _client(os.environ["AWS_ENDPOINT_URL"])


@cache
def _client(endpoint):
    import boto3

    return boto3.Session(KEY, SECRET, region_name="us-east-1").client("s3", endpoint_url=endpoint)


def upload(folder_or_file, uri):
    """Copy a file to `uri`, or a folder's files to below it, and return `uri`."""
    source, s3 = Path(folder_or_file), client()
    name, _, key = uri.removeprefix("s3://").partition("/")
    if source.is_dir():
        paths = [path for path in source.rglob("*") if path.is_file()]
        keys = {path: f"{key}/{path.relative_to(source).as_posix()}".lstrip("/") for path in paths}
    else:
        keys = {source: key}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: s3.put_object(Bucket=name, Key=keys[path], Body=path.read_bytes()), keys))
    return uri


def sizes(place):
    """Return the sizes of the files in a folder, on disk or in a bucket, by path."""
    return {path: found.size for path, found in storage.walk(place).items()}


@pytest.fixture(scope="session")
def s3_endpoint():
    with running_server() as endpoint:
        yield endpoint


@pytest.fixture
def s3_bucket(s3_endpoint, monkeypatch):
    """Return a fresh, empty `s3://name`, with the environment set to reach it."""
    for variable in [variable for variable in os.environ if variable.startswith("AWS_")]:
        monkeypatch.delenv(variable)
    for variable, value in environment(s3_endpoint).items():
        monkeypatch.setenv(variable, value)
    name = f"test-{uuid.uuid4().hex[:12]}"
    client().create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture
def bucket(s3_bucket):
    return s3_bucket
