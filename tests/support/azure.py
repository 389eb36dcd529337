"""Azure's emulator on loopback, from the `azurite-blob` program that RAY_EVAL_TEST_AZURITE names."""

import base64
import hmac
import os
import urllib.request
from contextlib import contextmanager
from email.utils import formatdate

from support.ray_cluster import free_port
from support.s3 import serving

AZURITE = os.environ.get("RAY_EVAL_TEST_AZURITE")
ACCOUNT, KEY = "testaccount", base64.b64encode(b"test-account-key").decode()


@contextmanager
def running_server():
    """Start the emulator and yield its endpoint."""
    port = free_port()
    options = "--blobHost 127.0.0.1 --inMemoryPersistence --disableTelemetry --skipApiVersionCheck --silent"
    command = [AZURITE, "--blobPort", str(port), *options.split()]
    with serving(command, {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}, f"http://127.0.0.1:{port}", ready=400):
        yield f"http://127.0.0.1:{port}"


def environment(endpoint):
    """Return the variables that aim every client at this server. It is asked for tokens too, and has none."""
    return {
        "AZURE_STORAGE_ENDPOINT": f"{endpoint}/{ACCOUNT}",
        "AZURE_MSI_ENDPOINT": f"{endpoint}/token",
        "AZURE_STORAGE_ACCOUNT_NAME": ACCOUNT,
        "AZURE_STORAGE_ACCOUNT_KEY": KEY,
        "NO_PROXY": "127.0.0.1",
    }


def create_container(endpoint, name, public=False):
    headers = {"x-ms-blob-public-access": "container"} if public else {}
    headers |= {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2023-11-03"}
    # Eleven standard headers are signed too, all empty here.
    lines = ["PUT", *[""] * 11, *map(":".join, headers.items()), f"/{ACCOUNT}/{ACCOUNT}/{name}", "restype:container"]
    signature = base64.b64encode(hmac.digest(base64.b64decode(KEY), "\n".join(lines).encode(), "sha256")).decode()
    headers["Authorization"] = f"SharedKey {ACCOUNT}:{signature}"
    request = urllib.request.Request(f"{endpoint}/{ACCOUNT}/{name}?restype=container", None, headers, method="PUT")
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
