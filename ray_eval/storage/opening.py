"""Opening an input as a tree. What lies at a URI is told by its content rather than its name."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from ray_eval.errors import InputError, SetupError
from ray_eval.storage.archives.converted import Excerpt, Packer, working_copy
from ray_eval.storage.archives.zip_directory import read_directory
from ray_eval.storage.failures import Refused, absent
from ray_eval.storage.files import Source, Stat
from ray_eval.storage.index import Index, PathTooLong
from ray_eval.storage.objects import stat
from ray_eval.storage.stores.dispatch import backend
from ray_eval.storage.tree import Tree, archive_tree
from ray_eval.storage.unread_forms import is_pickle, unopened_form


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

    other_form = unopened_form(uri)
    # A checkpoint would open, as it is a zip inside; and a first part would be read to its end before it failed.
    if other_form and (is_pickle(uri) or _has_next_part(uri)):
        raise InputError(other_form)
    try:
        with _naming(uri):
            return _open_archive(uri, found, work)
    except InputError as error:
        if other_form and not isinstance(error, SetupError | Refused):
            raise InputError(other_form) from None
        raise


def _has_next_part(uri: str) -> bool:
    """Return whether a file such as `a.tar.aa` or `a.zip.001` is followed by `a.tar.ab` or `a.zip.002`."""
    with suppress(Refused):
        return uri[-1] in "a01" and stat(uri[:-1] + chr(ord(uri[-1]) + 1)) is not None
    return False


@contextmanager
def _naming(origin: str) -> Iterator[None]:
    try:
        yield
    except PathTooLong as error:
        raise InputError(f"{origin}: {error}") from None


def _open_archive(uri: str, found: Stat, work: str) -> Tree:
    head = backend(uri).read_range(uri, 0, 512, found.stamp)
    if not head.startswith((b"PK\3\4", b"PK\5\6")):
        from ray_eval.storage.archives import tar

        if tar.looks_like_tar(head):
            return archive_tree(*tar.open_tar(uri, found, head, work))
        if not uri.lower().endswith(".zip"):
            raise InputError(f"{uri} is not a folder, a zip or a tar archive. Unpack it, or give the masks' folder.")
    return archive_tree(Source("zip", uri, uri, found.stamp), read_directory(uri, found))


def convert(
    origin: str,
    stamp: int,
    work: str,
    entries: Callable[[], Iterable[tuple[str, bytes | Excerpt]]],
    in_place: bool = False,
) -> Tree:
    """Return a tree of the (path, content) pairs that `entries` gives, kept in one file under `work`.

    `entries` is not called while an intact copy for this origin and stamp is there. With `in_place`, the origin is a
    file that can be read in ranges, and excerpts of it are not copied.
    """

    def fill(packer: Packer) -> Index:
        for path, content in entries():
            if in_place and isinstance(content, Excerpt):
                packer.add_in_place(path, content)
            else:
                copied = bytes(content.content) if isinstance(content, Excerpt) else content
                packer.add(path, (copied,), len(copied))
        return packer.index()

    with _naming(origin):
        source, index = working_copy(origin, stamp, work, fill)
    return archive_tree(replace(source, uri=origin, copies=(source.uri, origin)) if in_place else source, index)
