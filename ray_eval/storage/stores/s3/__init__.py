"""A bucket, behind the functions that `local` has for a disk, and those that only a remote store needs.

obstore gets the first try at reads and listings, for an eighth of botocore's CPU time. botocore does the rest, as
obstore shows no `Date` header and has no conditional DELETE, both of which a lease needs; cannot name or list a key
with a doubled slash or a control character; takes a slow upload for silence; and cannot repeat each step of an upload.
"""

from ray_eval.storage.stores.s3.client import connect
from ray_eval.storage.stores.s3.download import read_range, reader, stat, stream
from ray_eval.storage.stores.s3.fenced import remove_one, write_fenced
from ray_eval.storage.stores.s3.listing import is_folder, names, scan, scan_below, walk
from ray_eval.storage.stores.s3.upload import create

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
    "walk",
    "write_fenced",
]
