"""Listing, reading and writing bytes: on disk, on S3 and inside archives. A URI is a path or s3://bucket/key."""

from ray_eval.storage.converted import convert
from ray_eval.storage.fence import Fence
from ray_eval.storage.fetching import fetch
from ray_eval.storage.files import Files, Listing, Stat
from ray_eval.storage.lock import hold
from ray_eval.storage.objects import create, read, read_each, remove, stat, still_true, stream, walk, write
from ray_eval.storage.opening import open_tree
from ray_eval.storage.patterns import expand
from ray_eval.storage.reading import CredentialsError, Refused, raise_unless_separate
from ray_eval.storage.sightings import Sighting, with_sightings, witnessed
from ray_eval.storage.tree import Tree
from ray_eval.storage.uris import absolute, is_remote, join

__all__ = [
    "CredentialsError",
    "Fence",
    "Files",
    "Listing",
    "Refused",
    "Sighting",
    "Stat",
    "Tree",
    "absolute",
    "convert",
    "create",
    "expand",
    "fetch",
    "hold",
    "is_remote",
    "join",
    "open_tree",
    "raise_unless_separate",
    "read",
    "read_each",
    "remove",
    "stat",
    "still_true",
    "stream",
    "walk",
    "with_sightings",
    "witnessed",
    "write",
]
