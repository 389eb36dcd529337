"""URIs as text. Nothing here touches a disk or a network."""

import os
import re

from ray_eval.errors import InputError

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_BUCKET = re.compile(r"[A-Za-z0-9._{}-]+")
_REMOTE = "s3://", "gs://", "az://"
_FORMS = "a path, s3://bucket/key, gs://bucket/key or az://container/key"
_LITTER = "__MACOSX", "Thumbs.db"


def is_remote(uri: str) -> bool:
    return uri.startswith(_REMOTE)


def absolute(uri: str | os.PathLike[str]) -> str:
    """Return the one spelling of a URI: `~` expanded, paths absolute, no trailing slash."""
    text = os.fspath(uri)
    if not text or "\0" in text:
        raise InputError(f"{text!r} is not a path. Give {_FORMS}.")
    scheme = _SCHEME.match(text)
    if scheme is None:
        return os.path.abspath(os.path.expanduser(text))
    # Neither message repeats the URI, which may hold a password or a signed query.
    start = scheme[0].lower()
    if start not in _REMOTE:
        raise InputError(
            f"{scheme[0]} addresses are not supported. Give {_FORMS}; "
            "for an S3-compatible store, also set AWS_ENDPOINT_URL."
        )
    rest = text[scheme.end() :].rstrip("/")
    if not _BUCKET.fullmatch(rest.partition("/")[0]):
        raise InputError(
            f"the {start} address has no valid bucket name. Write it as {start}bucket/key, without credentials."
        )
    if re.search("[\ud800-\udfff]", rest):  # how Python holds bytes that are not UTF-8
        raise InputError(f"the {start} address is not UTF-8 text, as every key in a bucket is. Type it again.")
    return start + rest


def join(uri: str, *parts: str) -> str:
    """Return the URI with relative paths appended. Empty ones, `uri` included, are left out."""
    for part in parts:
        if part:
            uri = f"{uri.rstrip('/')}/{part}" if uri else part
    return uri


def bucket_and_key(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.partition("://")[2].partition("/")
    return bucket, key


def is_litter(name: str) -> bool:
    """Return whether a file or folder of this name is left by an operating system or an editor, not by the user."""
    return not name or name.startswith(".") or name in _LITTER


def holds_litter(joined: str) -> bool:
    """Return whether any name between slashes may be litter. One search is far quicker than a look at each."""
    return any(sign in f"/{joined}/" for sign in ("/.", "//", *_LITTER))
