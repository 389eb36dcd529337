"""Buckets at Amazon, Google and Azure, behind the functions that `local` has for a disk, and a few of their own."""

from ray_eval.storage.stores.remote.connecting import connect
from ray_eval.storage.stores.remote.download import read_range, reader, stat, stream
from ray_eval.storage.stores.remote.listing import is_folder, names, scan, scan_below, versions, walk
from ray_eval.storage.stores.remote.upload import create, remove_one, write_fenced

__all__ = [
    "connect",
    "create",
    "is_folder",
    "names",
    "read_range",
    "reader",
    "remove_one",
    "scan",
    "scan_below",
    "stat",
    "stream",
    "versions",
    "walk",
    "write_fenced",
]
