"""Listing, reading and writing bytes: on disk, in buckets and inside archives. A URI is a path or a bucket's key."""

from ray_eval.storage.archives.converted import Excerpt
from ray_eval.storage.failures import CredentialsError, MissingCredentials, Refused, raise_unless_separate
from ray_eval.storage.files import Files, Listing, Source, Stat
from ray_eval.storage.gathering import gathered
from ray_eval.storage.last_change import LastChange, last_change
from ray_eval.storage.locks import find_lock, hold
from ray_eval.storage.locks.fence import Fence
from ray_eval.storage.locks.holder import FoundLock
from ray_eval.storage.objects import create, read, read_each, remove, stat, still_true, stream, walk, write
from ray_eval.storage.opening import convert, open_tree
from ray_eval.storage.patterns import expand
from ray_eval.storage.read_ahead import fetch
from ray_eval.storage.seeking import listed, open_listed, open_seekable
from ray_eval.storage.sightings import Sighting, with_sightings, witnessed
from ray_eval.storage.stores.dispatch import backend, for_each
from ray_eval.storage.tree import Tree
from ray_eval.storage.unread_forms import unread_form
from ray_eval.storage.uris import absolute, is_remote, join

__all__ = [
    "CredentialsError",
    "Excerpt",
    "Fence",
    "Files",
    "FoundLock",
    "LastChange",
    "Listing",
    "MissingCredentials",
    "Refused",
    "Sighting",
    "Source",
    "Stat",
    "Tree",
    "absolute",
    "backend",
    "convert",
    "create",
    "expand",
    "fetch",
    "find_lock",
    "for_each",
    "gathered",
    "hold",
    "is_remote",
    "join",
    "last_change",
    "listed",
    "open_listed",
    "open_seekable",
    "open_tree",
    "raise_unless_separate",
    "read",
    "read_each",
    "remove",
    "stat",
    "still_true",
    "stream",
    "unread_form",
    "walk",
    "with_sightings",
    "witnessed",
    "write",
]
