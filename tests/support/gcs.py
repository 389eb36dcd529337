"""A stand-in on loopback for Google Cloud Storage's XML API, and for the metadata server that hands out tokens.

It follows Google's reference for the calls in use, and has never been compared with the real service.
"""

import hashlib
import json
import threading
import time
from dataclasses import dataclass, field
from datetime import datetime, timezone
from email.utils import formatdate
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from support.loopback import LoopbackServer, QuietHandler

TOKEN = "test-bearer-token"
PAGE = 5  # The service may answer with fewer keys than it was asked for.


@dataclass
class Blob:
    content: bytes
    etag: str
    generation: int = field(default_factory=time.time_ns)

    @property
    def headers(self):
        written = formatdate(self.generation / 1e9, usegmt=True)
        return {"ETag": self.etag, "Last-Modified": written, "x-goog-generation": self.generation}


class Refusal(Exception):
    """Its arguments are a status and a code."""


def blob_of(content):
    return Blob(content, f'"{hashlib.md5(content).hexdigest()}"')


def xml(tag, *children, **texts):
    inner = "".join(f"<{name}>{escape(str(text), {chr(13): '&#13;'})}</{name}>" for name, text in texts.items())
    return f"<{tag}>{inner}{''.join(children)}</{tag}>"


class GoogleStorage(LoopbackServer):
    """`buckets` holds Blobs by key. Anyone may read those in `public`, and those in `requester_pays` want a project.

    The metadata server answers as `gives_token()` says.
    """

    def __init__(self):
        super().__init__(_Handler)
        self.buckets, self.uploads, self.public, self.requester_pays = {}, {}, set(), set()
        self.gives_token, self.lock = lambda: False, threading.Lock()

    def environment(self):
        """Return the variables that aim every client at this server, also for tokens."""
        host = urlsplit(self.url).netloc
        addresses = {"GOOGLE_BASE_URL": self.url, "GCE_METADATA_HOST": host, "GCE_METADATA_IP": host}
        return addresses | {"GOOGLE_BEARER_TOKEN": TOKEN, "NO_PROXY": "127.0.0.1"}


class _Handler(QuietHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            with self.server.lock:
                status, headers, content = self.route(body)
        except Refusal as refusal:
            status, headers, content = refusal.args[0], {}, xml("Error", Code=refusal.args[1])
        content = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def route(self, body):
        url = urlsplit(self.path)
        name, _, key = unquote(url.path[1:]).partition("/")
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        if name == "computeMetadata":
            if not self.server.gives_token():
                raise Refusal(429, "TooManyRequests")
            return 200, {}, json.dumps({"access_token": TOKEN, "expires_in": 3600, "token_type": "Bearer"})
        bucket = self.admit(name)
        if not key:
            return 200, {}, self.listing(bucket, query)
        if "uploads" in query or "uploadId" in query:
            return self.upload_in_parts(bucket, key, query, body)
        wanted = self.headers.get("x-goog-if-generation-match")
        if wanted and int(wanted) != (bucket[key].generation if key in bucket else 0):
            raise Refusal(412, "PreconditionFailed")
        if self.command == "PUT":
            bucket[key] = blob_of(body)
            return 200, bucket[key].headers, b""
        if key not in bucket:
            raise Refusal(404, "NoSuchKey")
        if self.command == "DELETE":
            del bucket[key]
            return 204, {}, b""
        return self.download(bucket[key])

    def admit(self, name):
        authorization = self.headers.get("Authorization")
        if authorization not in (None, f"Bearer {TOKEN}"):
            raise Refusal(401, "AuthenticationRequired")
        if name not in self.server.buckets:
            raise Refusal(404, "NoSuchBucket")
        if not authorization and not (name in self.server.public and self.command in ("GET", "HEAD")):
            raise Refusal(403, "AccessDenied")
        if name in self.server.requester_pays and "x-goog-user-project" not in self.headers:
            raise Refusal(400, "UserProjectMissing")
        return self.server.buckets[name]

    def download(self, blob):
        if "Range" not in self.headers:
            return 200, blob.headers, blob.content
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        size, start = len(blob.content), int(first)
        if start >= size:
            raise Refusal(416, "InvalidRange")
        stop = min(int(last or size) + 1, size)
        return 206, blob.headers | {"Content-Range": f"bytes {start}-{stop - 1}/{size}"}, blob.content[start:stop]

    def listing(self, bucket, query):
        prefix, entries = query.get("prefix", ""), {}
        for key, blob in bucket.items():
            step, slash, _ = key.removeprefix(prefix).partition("/")
            if key.startswith(prefix) and slash and "delimiter" in query:
                entries[f"{prefix}{step}/"] = xml("CommonPrefixes", Prefix=f"{prefix}{step}/")
            elif key.startswith(prefix):
                written = datetime.fromtimestamp(blob.generation / 1e9, timezone.utc).isoformat()
                entries[key] = xml("Contents", Key=key, LastModified=written, ETag=blob.etag, Size=len(blob.content))
        after = bytes.fromhex(query.get("continuation-token", "")).decode()
        left = sorted(key for key in entries if key > after)
        more = {"NextContinuationToken": left[PAGE - 1].encode().hex()} if len(left) > PAGE else {}
        return xml("ListBucketResult", *map(entries.get, left[:PAGE]), IsTruncated=str(bool(more)).lower(), **more)

    def upload_in_parts(self, bucket, key, query, body):
        uploads, upload = self.server.uploads, query.get("uploadId", str(time.time_ns()))
        if "uploads" in query:
            uploads[upload] = {}
            return 200, {}, xml("InitiateMultipartUploadResult", Key=key, UploadId=upload)
        if upload not in uploads:
            raise Refusal(404, "NoSuchUpload")
        if self.command == "PUT":
            uploads[upload][query["partNumber"]] = body
            return 200, {"ETag": blob_of(body).etag}, b""
        parts = uploads.pop(upload)
        if self.command == "DELETE":
            return 204, {}, b""
        bucket[key] = blob_of(b"".join(parts[each.text] for each in ElementTree.fromstring(body).iter("PartNumber")))
        result = xml("CompleteMultipartUploadResult", Key=key, ETag=bucket[key].etag)
        return 200, {"x-goog-generation": bucket[key].generation}, result
