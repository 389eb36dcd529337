"""Reading listed files, so that one that cannot be had gives an error in its place and spares the rest."""

import numpy as np

from ray_eval.errors import InputError
from ray_eval.storage.archives.members import ranges, read_members
from ray_eval.storage.failures import CredentialsError, Refused, changed
from ray_eval.storage.files import PACKED, SIZE, Content, Files, Table
from ray_eval.storage.limits import HEAD_BYTES, SMALL_BYTES, size_refusal
from ray_eval.storage.seeking import open_listed
from ray_eval.storage.stores import local
from ray_eval.storage.uris import join


def is_large(table: Table) -> np.ndarray:
    """Return which files must show their header before they are read whole."""
    large = table[:, SIZE] > SMALL_BYTES
    return large | (table[:, PACKED] > SMALL_BYTES) if table.shape[1] > PACKED else large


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


def read_carefully(files: Files, index: int) -> Content:
    """Return one file of any size or kind, or the error that says why it cannot be had."""
    size, where = int(files.sizes[index]), files.where(index)
    try:
        with open_listed(files, index) as file:
            head = file.read(HEAD_BYTES)
            if size > SMALL_BYTES and (refusal := size_refusal(where, head, size)):
                return refusal
            content = head + file.read(max(size - len(head), 0) + 1)
    except CredentialsError:
        raise
    except InputError as error:
        return _naming_the_file(where, error)
    return content if len(content) == size else changed(where)


def _naming_the_file(where: str, error: InputError) -> InputError:
    """Return the error without its traceback, naming the file even if the fault is its archive's."""
    kind = Refused if isinstance(error, Refused) else InputError
    return kind(str(error) if where in str(error) else f"cannot read {where}: {error}")
