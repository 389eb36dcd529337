"""A proxy on loopback that stands before a test's store and misbehaves on demand.

with FlakyProxy(s3_endpoint, at_random(0.1)) as proxy:
    monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
"""

import http.client
import random
import threading
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit

from support.loopback import LoopbackServer, QuietHandler

THROTTLE = "throttle"  # Answer 503 SlowDown.
STALL = "stall"  # Say nothing for `stall_seconds`, then hang up.
CUT = "cut"  # Pass the request on, and hang up halfway through the answer's body; if it has none, before the answer.
DENY = "deny"  # Answer 403 AccessDenied.
REFUSE = "refuse"  # Answer 412 PreconditionFailed.
HOLD = "hold"  # Pass the request on only once the proxy's `let_go` is set, as if its sender had been frozen until then.
UNCHECKED = "unchecked"  # Answer as S3 does to a write without a checksum, in a bucket with Object Lock.

_ERRORS = {
    THROTTLE: (503, "SlowDown", ""),
    DENY: (403, "AccessDenied", ""),
    REFUSE: (412, "PreconditionFailed", ""),
    UNCHECKED: (
        400,
        "InvalidRequest",
        "Content-MD5 OR x-amz-checksum- HTTP header is required for Put Object requests",
    ),
}


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: http.client.HTTPMessage


def at_random(share, faults=(THROTTLE, STALL, CUT), seed=0):
    """Return a rule that gives this share of requests one of the faults."""
    generator = random.Random(seed)
    return lambda request: generator.choice(faults) if generator.random() < share else None


def in_turn(*faults, method=None):
    """Return a rule that gives the next requests, or the next of one method, these faults, and later ones none."""
    left = iter(faults)
    return lambda request: next(left, None) if method in (None, request.method) else None


def refuse_strangers(request):
    """The rule of a private bucket. moto lets anyone do most things."""
    return None if "Authorization" in request.headers else DENY


class FlakyProxy(LoopbackServer):
    """`rule` takes a Request and gives a fault or None; it may be replaced at any time.

    `requests` lists all that came, and `faults` counts those dealt.
    """

    def __init__(self, endpoint, rule=lambda request: None, stall_seconds=1.0):
        super().__init__(_Handler)
        self.upstream, self.rule, self.stall_seconds = urlsplit(endpoint).netloc, rule, stall_seconds
        self.requests, self.faults = [], Counter()
        self.closing, self._deciding = threading.Event(), threading.Lock()
        self.let_go = threading.Event()

    def __exit__(self, *_):
        self.closing.set()
        self.let_go.set()
        super().__exit__()

    def decide(self, request):
        with self._deciding:
            self.requests.append(request)
            if fault := self.rule(request):
                self.faults[fault] += 1
            return fault


class _Handler(QuietHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.decide(Request(self.command, self.path, self.headers))
        if fault == HOLD:
            self.server.let_go.wait()
        if fault == STALL:
            self.server.closing.wait(self.server.stall_seconds)
            self.close_connection = True
        elif fault in _ERRORS:
            status, code, message = _ERRORS[fault]
            error = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()
            self.answer(status, [("Content-Length", len(error))], b"" if self.command == "HEAD" else error)
        else:
            status, headers, content = self.forward(body)
            if fault == CUT:
                self.close_connection = True
                if content:
                    self.answer(status, headers, content[: len(content) // 2])
            else:
                self.answer(status, headers, content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def forward(self, body):
        # The Host header goes on unchanged, because the signature covers it.
        sent = {name: value for name, value in self.headers.items() if name.lower() != "expect"}
        with closing(http.client.HTTPConnection(self.server.upstream, timeout=60)) as upstream:
            upstream.request(self.command, self.path, body or None, sent)
            response = upstream.getresponse()
            content = response.read()
        dropped = ("connection", "transfer-encoding", "content-length")
        headers = [(name, value) for name, value in response.getheaders() if name.lower() not in dropped]
        length = response.getheader("Content-Length", "0") if self.command == "HEAD" else len(content)
        return response.status, [*headers, ("Content-Length", length)], content

    def answer(self, status, headers, content):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
