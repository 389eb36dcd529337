"""Opening an input as a tree. What lies at a URI is told by its content rather than its name."""

from collections.abc import Callable, Iterable

from ray_eval.errors import InputError
from ray_eval.storage.archives.converted import Packer, working_copy
from ray_eval.storage.archives.zip_directory import read_directory
from ray_eval.storage.failures import absent
from ray_eval.storage.files import Source
from ray_eval.storage.index import Index
from ray_eval.storage.objects import stat
from ray_eval.storage.stores.dispatch import backend
from ray_eval.storage.tree import Tree, archive_tree


def open_tree(uri: str, work: str) -> Tree:
    """Return the tree of a folder, a bucket's prefix, a zip or a tar. A tar needs a working copy under `work`."""
    store = backend(uri)
    try:
        found = stat(uri)
    except InputError:
        # A policy may allow everything below a prefix, yet deny a look at the key that is the prefix itself.
        if not store.is_folder(uri):
            raise
        found = None
    if found is None or found.size == 0:  # Some tools mark a folder in a bucket with an empty object.
        if store.is_folder(uri):
            return Tree(Source("loose", uri, uri))
        raise absent(uri) if found is None else InputError(f"{uri} is an empty file. Pack or copy it again.")

    head = store.read_range(uri, 0, 512, found.stamp)
    if not head.startswith((b"PK\3\4", b"PK\5\6")):
        from ray_eval.storage.archives import tar

        if tar.looks_like_tar(head):
            return archive_tree(*tar.open_tar(uri, found, head, work))
        if not uri.lower().endswith(".zip"):
            raise InputError(f"{uri} is not a folder, a zip or a tar archive. Unpack it, or give the masks' folder.")
    return archive_tree(Source("zip", uri, uri, found.stamp), read_directory(uri, found))


def convert(origin: str, stamp: int, work: str, entries: Callable[[], Iterable[tuple[str, bytes]]]) -> Tree:
    """Return a tree of the (path, content) pairs that `entries` gives, kept in one file under `work`.

    `entries` is not called while an intact copy for this origin and stamp is there.
    """

    def fill(packer: Packer) -> Index:
        for path, content in entries():
            packer.add(path, (content,), len(content))
        return packer.index()

    return archive_tree(*working_copy(origin, stamp, work, fill))
