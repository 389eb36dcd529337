"""URIs as text. Nothing here touches a disk or a network."""

import os
import re

from ray_eval.errors import InputError

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_BUCKET = re.compile(r"[A-Za-z0-9._{}-]+")
_LITTER = "__MACOSX", "Thumbs.db"


def is_remote(uri: str) -> bool:
    return uri.startswith("s3://")


def absolute(uri: str | os.PathLike[str]) -> str:
    """Return the one spelling of a URI: `~` expanded, paths absolute, no trailing slash."""
    text = os.fspath(uri)
    if not text or "\0" in text:
        raise InputError(f"{text!r} is not a path. Give a path or s3://bucket/key.")
    scheme = _SCHEME.match(text)
    if scheme is None:
        return os.path.abspath(os.path.expanduser(text))
    # Neither message repeats the URI, which may hold a password or a signed query.
    if scheme[1].lower() != "s3":
        raise InputError(
            f"{scheme[0]} addresses are not supported. Give a path or s3://bucket/key; "
            "for an S3-compatible store, also set AWS_ENDPOINT_URL."
        )
    rest = text[scheme.end() :].rstrip("/")
    if not _BUCKET.fullmatch(rest.partition("/")[0]):
        raise InputError("an s3:// address has no valid bucket name. Write it as s3://bucket/key, without credentials.")
    return "s3://" + rest


def join(uri: str, *parts: str) -> str:
    """Return the URI with relative paths appended. Empty ones, `uri` included, are left out."""
    for part in parts:
        if part:
            uri = f"{uri.rstrip('/')}/{part}" if uri else part
    return uri


def bucket_and_key(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return bucket, key


def is_litter(name: str) -> bool:
    """Return whether a file or folder of this name is left by an operating system or an editor, not by the user."""
    return not name or name.startswith(".") or name in _LITTER


def holds_litter(joined: str) -> bool:
    """Return whether any name between slashes may be litter. One search is far quicker than a look at each."""
    return any(sign in f"/{joined}/" for sign in ("/.", "//", *_LITTER))
