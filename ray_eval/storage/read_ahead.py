"""Fetching listed files. From a remote store the next batch is on its way while the caller works on this one."""

from collections import Counter, defaultdict, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from itertools import chain

import numpy as np

from ray_eval.storage.archives.members import ranges, read_members
from ray_eval.storage.files import Content, Files, Source
from ray_eval.storage.reading import is_large, read_carefully, read_local
from ray_eval.storage.stores.dispatch import backend
from ray_eval.storage.stores.pool import abandonment, request_pool
from ray_eval.storage.uris import join

# A batch ends at so many loose files, or at so many bytes of any one source. Were that a limit on all sources together,
# each further archive in a task would cut the ranges of the others shorter.
BATCH_FILES, BATCH_BYTES_PER_SOURCE = 4096, 4 << 20
# Objects that one thread gets in a row. Handing out each alone costs a quarter as much CPU time again.
_OBJECTS_PER_CALL = 8


def fetch(groups: Iterable[Files]) -> Generator[list[Content], None, None]:
    """Yield each group's contents, in order.

    A file that cannot be had gives an InputError in its place. A store that stays down, or that lacks credentials,
    raises. `groups` is consumed one at a time until a remote one comes, and a bounded way ahead from then on.
    """
    groups = iter(groups)
    for files in groups:
        if files.remote:
            yield from _read_ahead(chain([files], groups))
            return
        yield read_local(files)


class _PendingGroup:
    """A group's contents as far as they have come, and the requests that bring the rest."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.contents: list[Content | None] = [None] * len(files)
        self.requests: list[Future[None]] = []

    def result(self) -> list[Content]:
        if not self.files.remote:
            return read_local(self.files)
        for request in self.requests:
            request.result()
        return [read_carefully(self.files, i) if each is None else each for i, each in enumerate(self.contents)]


def _read_ahead(groups: Iterator[Files]) -> Iterator[list[Content]]:
    with request_pool() as pool:
        current = _start_batch(pool, groups)
        while current:
            following = _start_batch(pool, groups)
            while current:
                yield current.popleft().result()
            current = following


def _start_batch(pool: Executor, groups: Iterator[Files]) -> deque[_PendingGroup]:
    batch: deque[_PendingGroup] = deque()
    loose_files, sizes = 0, Counter[Source]()
    for files in groups:
        batch.append(_PendingGroup(files))
        loose_files += (len(files) or 1) if files.source.kind == "loose" else 0
        sizes[files.source] += int(files.sizes.sum())
        if loose_files >= BATCH_FILES or sizes[files.source] >= BATCH_BYTES_PER_SOURCE:
            break

    by_archive, loose = defaultdict[Source, list[_PendingGroup]](list), list[_PendingGroup]()
    for group in batch:
        if group.files.remote and len(group.files):
            (loose if group.files.source.kind == "loose" else by_archive[group.files.source]).append(group)
    for source, its_groups in by_archive.items():
        _request_members(pool, source, its_groups)
    for group in loose:
        _request_objects(pool, group)
    return batch


def _request_objects(pool: Executor, group: _PendingGroup) -> None:
    files = group.files
    read_listed = backend(files.source.uri).reader(join(files.source.uri, files.folder))
    names, rows = files.names, files.table.tolist()

    def get(indices: list[int]) -> None:
        for i in indices:
            if abandonment.get().is_set():
                return
            content = read_listed(names[i], *rows[i])
            group.contents[i] = read_carefully(files, i) if content is None else content

    small = np.flatnonzero(~is_large(files.table)).tolist()
    for first in range(0, len(small), _OBJECTS_PER_CALL):
        group.requests.append(pool.submit(get, small[first : first + _OBJECTS_PER_CALL]))


def _request_members(pool: Executor, source: Source, groups: Sequence[_PendingGroup]) -> None:
    table = np.concatenate([group.files.table for group in groups])
    owners = np.repeat(np.arange(len(groups)), [len(group.files) for group in groups])
    places = np.concatenate([np.arange(len(group.files)) for group in groups])
    small = ~is_large(table)
    table, owners, places = table[small], owners[small], places[small]
    if not len(table):
        return

    def get(start: int, stop: int, within: np.ndarray) -> None:
        contents = read_members(source, start, stop, table[within])
        for owner, place, content in zip(owners[within].tolist(), places[within].tolist(), contents, strict=True):
            groups[owner].contents[place] = content

    for start, stop, within in ranges(source, table):
        request = pool.submit(get, start, stop, within)
        for owner in set(owners[within].tolist()):
            groups[owner].requests.append(request)
