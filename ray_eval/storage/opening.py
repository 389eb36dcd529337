"""Telling what lies at a URI, by its content rather than its name."""

from ray_eval.errors import InputError
from ray_eval.storage import objects
from ray_eval.storage.files import Source, absent
from ray_eval.storage.tree import Tree, archive_tree
from ray_eval.storage.zip_directory import read_directory


def open_tree(uri: str, work: str) -> Tree:
    """The tree of a folder, an S3 prefix, a zip or a tar. Only a tar writes anything: a working copy under `work`."""
    place = objects.backend(uri)
    try:
        stat = objects.stat(uri)
    except InputError:
        # A policy may allow everything below a prefix, yet deny a look at the key that is the prefix itself.
        if not place.is_folder(uri):
            raise
        stat = None
    if stat is None or stat.size == 0:  # Some tools mark a folder on S3 with an empty object.
        if place.is_folder(uri):
            return Tree(Source("loose", uri, uri))
        raise absent(uri) if stat is None else InputError(f"{uri} is an empty file. Pack or copy it again.")

    head = place.read_range(uri, 0, 512, stat.stamp)
    if not head.startswith((b"PK\3\4", b"PK\5\6")):
        from ray_eval.storage import tar

        if tar.looks_like_tar(head):
            return tar.open_tar(uri, stat, head, work)
        if not uri.lower().endswith(".zip"):
            raise InputError(f"{uri} is not a folder, a zip or a tar archive. Unpack it, or give the masks' folder.")
    return archive_tree(Source("zip", uri, uri, stat.stamp), read_directory(uri, stat))
