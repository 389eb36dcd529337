"""Fetching from a store in batches: the next is on its way while the caller works on this one."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future

import numpy as np

from ray_eval.storage import s3
from ray_eval.storage.files import Content, Files, Source
from ray_eval.storage.reading import is_large, ranges, read_carefully, read_local, read_members
from ray_eval.storage.s3_client import Bucket, connect
from ray_eval.storage.s3_retry import give_up_if_abandoned, request_pool
from ray_eval.storage.uris import join

# A batch ends at so many loose files, or at so many bytes of any one source. Were that a limit on all sources together,
# each further archive in a task would cut the ranges of the others shorter.
BATCH_FILES, BATCH_BYTES_PER_SOURCE = 4096, 4 << 20
# Objects that one thread gets in a row. Handing out each alone costs a quarter as much CPU time again.
_RUN = 8


class _Group:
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


def read_ahead(groups: Iterator[Files]) -> Iterator[list[Content]]:
    with request_pool() as pool:
        current = _start(pool, groups)
        while current:
            following = _start(pool, groups)
            while current:
                yield current.popleft().result()
            current = following


def _start(pool: Executor, groups: Iterator[Files]) -> deque[_Group]:
    batch: deque[_Group] = deque()
    loose_files, sizes = 0, Counter[Source]()
    for files in groups:
        batch.append(_Group(files))
        loose_files += (len(files) or 1) if files.source.kind == "loose" else 0
        sizes[files.source] += int(files.sizes.sum())
        if loose_files >= BATCH_FILES or sizes[files.source] >= BATCH_BYTES_PER_SOURCE:
            break

    by_source = defaultdict(list)
    for group in batch:
        if group.files.remote and len(group.files):
            by_source[group.files.source].append(group)
    buckets = {}
    for source, its_groups in by_source.items():
        if source.kind == "loose":
            buckets[source] = connect(source.uri)
        else:
            _request_members(pool, source, its_groups)
    for group in batch:  # In the order in which they are wanted.
        if group.files.source in buckets:
            _request_objects(pool, *buckets[group.files.source], group)
    return batch


def _request_objects(pool: Executor, bucket: Bucket, prefix: str, group: _Group) -> None:
    files = group.files
    folder = join(prefix, files.folder)
    names, rows = files.names, files.table.tolist()

    def get(indices: list[int]) -> None:
        for i in indices:
            give_up_if_abandoned()
            content = s3.read_listed(bucket, join(folder, names[i]), *rows[i])
            group.contents[i] = read_carefully(files, i) if content is None else content

    small = np.flatnonzero(~is_large(files.table)).tolist()
    group.requests += [pool.submit(get, small[i : i + _RUN]) for i in range(0, len(small), _RUN)]


def _request_members(pool: Executor, source: Source, groups: Sequence[_Group]) -> None:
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
