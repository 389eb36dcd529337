"""Reading listed files, so that one that cannot be had gives an error in its place and spares the rest."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from ray_eval.errors import InputError, SetupError
from ray_eval.storage import limits, local
from ray_eval.storage.files import OFFSET, PACKED, SIZE, SPAN, STAMP, Content, Files, Source, Table, changed
from ray_eval.storage.members import open_member, unpack
from ray_eval.storage.objects import backend
from ray_eval.storage.uris import is_remote, join

# Unwanted bytes between two members are read along with them while that is cheaper than another call or request.
_LOCAL_GAP, _REMOTE_GAP = 32 << 10, 1 << 20
_WASTE_PER_WANTED_BYTE = 8


class CredentialsError(SetupError):
    """No file can be read until the user acts."""


class Refused(InputError):
    """The store denies access, or has no such bucket. One dump may be at fault, or the credentials."""


def raise_unless_separate(outcomes: Collection[object]) -> None:
    """Given each model's result or error, raise one that is no model's own: bad credentials, or a refusal of all."""
    refused = all(isinstance(outcome, Refused) for outcome in outcomes)
    for outcome in outcomes:
        if isinstance(outcome, CredentialsError) or (refused and isinstance(outcome, Refused)):
            raise outcome


def is_large(table: Table) -> np.ndarray:
    """Which files must show their header before they are read whole."""
    large = table[:, SIZE] > limits.SMALL
    return large | (table[:, PACKED] > limits.SMALL) if table.shape[1] > PACKED else large


def read_local(files: Files) -> list[Content]:
    if not len(files):
        return []
    source, table = files.source, files.table
    large = is_large(table)
    if large.any():
        small = iter(read_local(files.take(np.flatnonzero(~large))))
        return [read_carefully(files, i) if large[i] else next(small) for i in range(len(files))]
    if source.kind == "loose":
        return local.read_listed(join(source.uri, files.folder), files.names, table.tolist())
    contents: list[bytes | None] = [None] * len(files)
    for start, stop, positions in ranges(source, table):
        for i, content in zip(positions.tolist(), read_members(source, start, stop, table[positions]), strict=True):
            contents[i] = content
    return [read_carefully(files, i) if content is None else content for i, content in enumerate(contents)]


def ranges(source: Source, table: Table) -> Iterator[tuple[int, int, np.ndarray]]:
    """A few ranges that cover these members, as start, stop and the positions in `table` of those within."""
    widest_gap = _REMOTE_GAP if is_remote(source.uri) else _LOCAL_GAP
    order = table[:, OFFSET].argsort()
    starts, spans = table[order, OFFSET], table[order, SPAN]
    stops = np.maximum.accumulate(starts + spans)
    gaps = starts[1:] - stops[:-1]
    cuts = gaps > widest_gap
    allowed = _WASTE_PER_WANTED_BYTE * int(spans.sum()) + widest_gap
    if stops[-1] - starts[0] > allowed:
        narrowest_first = gaps.argsort()
        cuts[narrowest_first[gaps[narrowest_first].clip(0).cumsum() > allowed]] = True
    first = 0
    for last in [*cuts.nonzero()[0].tolist(), len(order) - 1]:
        yield int(starts[first]), int(stops[last]), order[first : last + 1]
        first = last + 1


def read_members(source: Source, start: int, stop: int, table: Table) -> Sequence[bytes | None]:
    """The members within one range, with None for those that are left to `read_carefully`."""
    try:
        data = backend(source.uri).read_range(source.uri, start, stop, source.stamp)
    except CredentialsError:
        raise
    except InputError:
        return [None] * len(table)
    return unpack(source, data, start, table.tolist())


def read_carefully(files: Files, index: int) -> Content:
    """One file of any size or kind, or the reason why not."""
    source, row, where = files.source, files.table[index].tolist(), files.where(index)
    size = row[SIZE]
    try:
        if source.kind == "loose":
            opened = backend(where).stream(where, stamp=row[STAMP])
        else:
            opened = open_member(source, row, where)
        with opened as file:
            head = file.read(limits.HEAD)
            if size > limits.SMALL and (refusal := limits.refusal(where, head, size)):
                return refusal
            content = head + file.read(max(size - len(head), 0) + 1)
    except CredentialsError:
        raise
    except InputError as error:
        return blame(where, error)
    return content if len(content) == size else changed(where)


def blame(where: str, error: InputError) -> InputError:
    """The error without its traceback, naming the file even if the fault is its archive's."""
    kind = Refused if isinstance(error, Refused) else InputError
    return kind(str(error) if where in str(error) else f"cannot read {where}: {error}")
