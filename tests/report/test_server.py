"""`ray-eval report --serve`, without a browser."""

import base64
import http.client
import io
import json
import socket
from urllib.parse import urlencode, urlsplit

import numpy as np
import psutil
import pytest
from PIL import Image
from support.serving import served

from ray_eval.errors import InputError
from ray_eval.report.frames.drawing import COLOURS


@pytest.fixture(scope="module")
def address(sweep):
    with served(sweep.uri, "--model", "thin", "--model", "strays") as address:
        yield urlsplit(address)


def get(address, path, method="GET", **headers):
    """Return the status and the body. In `path`, ~ stands for the token."""
    connection = http.client.HTTPConnection(address.netloc, timeout=60)
    connection.request(method, path.replace("~", address.path.strip("/")), headers=headers)
    with connection.getresponse() as response:
        answer = response.status, response.read()
    connection.close()
    return answer


def frame_path(run, *models, **changed):
    query = {"video": "v3", "frame": "00002", "model": models, "run": [run] * len(models), "track": ["1"] * len(models)}
    return f"/~/frame?{urlencode(query | changed, doseq=True)}"


def test_a_frame_comes_beside_the_rivals(address, sweep):
    status, body = get(address, frame_path(sweep.uri, "thin", "strays"))
    own, rival = json.loads(body)
    assert (status, own["caption"][:6], rival["caption"][:6]) == (200, "J 80.0", "J 83.3")
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(own["image"].partition(",")[2]))).convert("RGB"))
    areas = {name: (pixels == colour).all(2).sum() for name, colour in COLOURS.items()}
    assert areas["too little"] / areas["overlap"] == pytest.approx(4 / 16, rel=0.03)


def test_it_listens_on_loopback_only(address):
    sockets = [one for child in psutil.Process().children() for one in child.net_connections()]
    assert {one.laddr.ip for one in sockets if one.laddr.port == address.port} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/~/", {}, 200),
        ("/~", {}, 302),
        ("/~/", {"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # through a tunnel
        ("/~/", {"Host": "other.example"}, 403),
        ("/~/", {"Host": "localhost.other.example:80"}, 403),
        ("/~/", {"Origin": "http://other.example"}, 403),
        ("/~/", {"Origin": "http://127.0.0.1:1"}, 403),
        ("/~/", {"Origin": "null"}, 403),
        ("/", {}, 403),
        ("/frame", {}, 403),
        ("/~x/", {}, 403),
        ("/%C3%A9/", {}, 403),
        ("/~/scores.json", {}, 404),
        ("/~/../scores.json", {}, 404),
        ("/~/frame?video=v3", {}, 400),
    ],
)
def test_who_is_answered(address, path, headers, status):
    found, body = get(address, path, **headers)
    assert (found, b"<html" in body) == (status, status == 200)
    assert status != 403 or address.path.strip("/").encode() not in body


def test_it_serves_nothing_but_the_pages_frames(address, sweep, bench, tmp_path):
    assert get(address, frame_path(sweep.uri, "exact"))[0] == 404
    assert get(address, frame_path(bench.score(tmp_path / "other", ["thin"]).uri, "thin"))[0] == 404
    assert get(address, "/~/", "POST")[0] == 405
    for changed in ({"video": "../exact/v3"}, {"frame": "../v4/00002"}, {"track": "2"}):
        [panel] = json.loads(get(address, frame_path(sweep.uri, "thin", **changed))[1])
        assert list(panel) == ["problem"]


def test_a_port_that_is_taken_is_refused(cli, sweep):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="already in use"):
        cli("report", sweep.uri, "--serve", taken.getsockname()[1])
