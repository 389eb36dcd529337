"""One view of a folder, a bucket's prefix or an archive."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import BinaryIO

from ray_eval.errors import InputError
from ray_eval.storage.archives.members import dead_link, open_member
from ray_eval.storage.archives.zip_directory import read_folders
from ray_eval.storage.failures import absent
from ray_eval.storage.files import DEAD_LINK, METHOD, SIZE, STAMP, Folder, Listing, Source, Stat, sorted_without_litter
from ray_eval.storage.index import Index
from ray_eval.storage.objects import ask, stat, stream
from ray_eval.storage.uris import is_remote, join

Names = tuple[list[str], list[str]]  # of a folder's subfolders, and of its files


@dataclass(frozen=True, eq=False)
class Tree:
    """The folders and files below `root` in a source. Paths are relative, with slashes; '' is the root.

    `index` answers for the folders in `indexed` and all below them, by their paths from the top of the source.
    The disk or the store is asked about any others.
    """

    source: Source
    root: str = ""
    index: Index = field(default_factory=dict, repr=False)
    indexed: frozenset[str] = field(default=frozenset(), repr=False)
    is_file: bool = False  # its root is no folder, but a file that was named by itself

    @property
    def uri(self) -> str:
        return self.where("")

    @property
    def lists_by_request(self) -> bool:
        """Return whether each folder that is listed costs a request to a store."""
        return self.source.kind == "loose" and is_remote(self.source.uri)

    def where(self, path: str) -> str:
        """Return a path as the user knows it, for messages."""
        return join(self.source.origin, self.root, path)

    def list(self, folder: str) -> Listing | None:
        """Return what a folder holds, or None if it is absent."""
        return self.list_many([folder])[0]

    def list_many(self, folders: Iterable[str]) -> builtins.list[Listing | None]:
        paths = [join(self.root, folder) for folder in folders]
        found = self._folders(paths)
        for path in (path for path, one in zip(paths, found, strict=True) if one is None):
            if link := self._dead_link_towards(path):  # or its frames would count as merely missing
                raise dead_link(self.source, link[1], join(self.source.origin, link[0]))
        return [one.listing(self.source, path) if one else None for path, one in zip(paths, found, strict=True)]

    def names_many(self, folders: Iterable[str]) -> builtins.list[Names]:
        """Return each folder's subfolders and files by name alone, which on disk is far cheaper than a listing."""
        paths = [join(self.root, folder) for folder in folders]
        if self.source.kind == "loose" and not self.indexed:
            found = ask("names", [self._locate(path) for path in paths])
        else:
            found = [(one.folders, one.joined.split("/")) if one else ((), ()) for one in self._folders(paths)]
        return [(sorted_without_litter(subfolders), sorted_without_litter(files)) for subfolders, files in found]

    def levels(
        self,
        deepest: int,
        enters: Callable[[str, Sequence[str]], Iterable[str]] | None = None,
        top: Sequence[str] = ("",),
    ) -> Iterator[dict[str, Names]]:
        """Yield the names in each folder by its path, a level at a time from `top`, and no more levels than `deepest`.

        `enters` takes a folder and its subfolders, and gives those to look into. By default that is all of them.
        """
        level = [] if self.is_file else list(top)
        for _ in range(deepest):
            if not level:
                return
            listed = dict(zip(level, self.names_many(level), strict=True))
            yield listed
            level = [
                join(folder, name)
                for folder, (inner, _) in listed.items()
                for name in (enters(folder, inner) if enters else inner)
            ]

    def dead_links(self, folder: str) -> builtins.list[str]:
        """Return the names of a folder's links that lead nowhere. They are listed among its files."""
        listing = self.list(folder) if self.source.kind != "zip" and not self.lists_by_request else None
        if listing is None:
            return []
        table = listing.files.table
        is_dead = table[:, METHOD] == DEAD_LINK if self.source.kind == "converted" else table[:, STAMP] == 0
        return listing.files.take(is_dead.nonzero()[0]).names

    def subtree(self, folder: str) -> Tree:
        return replace(self, root=join(self.root, folder))

    def parent(self) -> Tree | None:
        """Return the folder above, which may lie outside what was given; None at the top of an archive or a bucket."""
        if self.root:
            return replace(self, root=self.root.rpartition("/")[0])
        above = self.source.uri.rpartition("/")[0]
        has_above = self.source.kind == "loose" and above and not above.endswith("/")
        return Tree(Source("loose", above, above)) if has_above else None

    def only(self, folders: Iterable[str]) -> Tree:
        """Return a tree that is small to send, for questions about these folders and those below them."""
        tops = frozenset(path for folder in folders if self._is_indexed(path := join(self.root, folder)))
        index, waiting = {}, [*tops]
        while waiting:
            path = waiting.pop()
            if path not in index and path in self.index:
                index[path] = self.index[path]
                waiting += [join(path, name) for name in index[path].folders]
        for link, _ in filter(None, map(self._dead_link_towards, tops - index.keys())):
            parent = link.rpartition("/")[0]
            index[parent] = self.index[parent]
        return replace(self, index=index, indexed=tops)

    def loaded(self, folders: Iterable[str]) -> Tree:
        """Return a tree that answers for these folders, and those below them, without further requests to a store."""
        if self.source.kind == "zip":
            return replace(self, index=self.index | read_folders(self.source, self.only(folders).index))
        if not self.lists_by_request:
            return self
        tops = sorted({path for folder in folders if not self._is_indexed(path := join(self.root, folder))})
        found = ask("scan_below", [self._locate(top) for top in tops])
        index = dict(self.index)
        for top, below in zip(tops, found, strict=True):
            index.update({join(top, path): folder for path, folder in below.items()})
        return replace(self, index=index, indexed=self.indexed.union(tops))

    def knowing(self, other: Tree) -> Tree:
        """Return a tree that also answers for all that another tree of the same source has loaded."""
        return replace(self, index=self.index | other.index, indexed=self.indexed | other.indexed)

    def stat(self, path: str) -> Stat | None:
        """Return the file's size and stamp, or None if no file is there."""
        if self.source.kind == "loose" and not self._is_indexed(join(self.root, path).rpartition("/")[0]):
            return stat(self.where(path))
        row = self._row(path)
        return None if row is None else Stat(row[SIZE], row[STAMP])

    def read(self, path: str) -> bytes:
        with self.stream(path) as file:
            return file.read()

    def stream(self, path: str) -> AbstractContextManager[BinaryIO]:
        """Return a file of any size, to read from start to end."""
        if self.source.kind == "loose":
            return stream(self.where(path))
        row = self._row(path)
        if row is None:
            raise absent(self.where(path))
        return open_member(self.source, row, self.where(path))

    def _is_indexed(self, path: str) -> bool:
        while path not in self.indexed:
            if not path:
                return False
            path = path.rpartition("/")[0]
        return True

    def _locate(self, path: str) -> str:
        if self.source.kind != "loose":
            # Answering "not there" would turn a slip in the caller into missing predictions.
            raise LookupError(f"{path!r} is outside the part of {self.source.origin} that this tree was cut to")
        return join(self.source.uri, path)

    def _folders(self, paths: Sequence[str]) -> builtins.list[Folder | None]:
        unknown = [path for path in paths if not self._is_indexed(path)]
        fresh = dict(zip(unknown, ask("scan", [self._locate(path) for path in unknown]), strict=True))
        if outlined := {path: folder for path in paths if (folder := self.index.get(path)) and folder.unread}:
            fresh |= read_folders(self.source, outlined)
        return [fresh[path] if path in fresh else self.index.get(path) for path in paths]

    def _dead_link_towards(self, path: str) -> tuple[str, builtins.list[int]] | None:
        """Return the path and the row of a tar's link to nowhere, if that is why this folder is absent."""
        if self.source.kind != "converted":
            return None
        name = ""
        while path and path not in self.index:
            path, _, name = path.rpartition("/")
        folder = self.index.get(path)
        if folder is None or not name or name not in (names := folder.joined.split("/")):
            return None
        row = folder.table(self.source)[names.index(name)].tolist()
        return (join(path, name), row) if row[METHOD] == DEAD_LINK else None

    def _row(self, path: str) -> builtins.list[int] | None:
        parent, _, name = join(self.root, path).rpartition("/")
        [folder] = self._folders([parent])
        if folder is None or not name:
            return None
        names = f"/{folder.joined}/"
        at = names.find(f"/{name}/")
        if at < 0:
            return None
        if names.find(f"/{name}/", at + 1) >= 0:
            raise InputError(f"{self.where(path)} is in its archive twice. Pack the archive again with one copy.")
        return folder.table(self.source)[names.count("/", 0, at)].tolist()


def archive_tree(source: Source, index: Index) -> Tree:
    return Tree(source, "", index, frozenset([""]))
