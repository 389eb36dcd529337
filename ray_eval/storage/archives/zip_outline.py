"""Which stretches of a zip's directory list which folder, found without a Python object per member.

One task makes the outline of a large zip. Many others then each parse only the stretches that they need.
"""

from collections.abc import Iterable

import numpy as np

from ray_eval.storage.files import Folder
from ray_eval.storage.index import Index, plain_path, subfolders

_STRETCHES_PER_FOLDER, _SPARE_STRETCHES = 4, 4096


def outline(chunks: Iterable[bytes], start: int) -> tuple[Index, int] | None:
    """Return every folder with its files unread, and the number of entries. The chunks begin at byte `start`.

    Return None for a directory that must be parsed whole: one that is shuffled, or has folders that are not in UTF-8.
    """
    from ray_eval.storage.archives.zip_kernel import entries_in  # Numba takes a second to import.

    unread: dict[str, list[int]] = {}
    entry_count = stretch_count = 0
    for entries in entries_in(chunks):
        offsets = start + np.append(entries.starts, entries.stop)
        try:
            for folder, first, stop in entries.folder_runs():
                unread.setdefault(plain_path(folder), []).extend((offsets.item(first), offsets.item(stop)))
                stretch_count += 1
        except UnicodeDecodeError:
            return None
        if stretch_count > _STRETCHES_PER_FOLDER * len(unread) + _SPARE_STRETCHES:
            return None
        start, entry_count = start + entries.stop, entry_count + len(entries.starts)
    index = {path: Folder("", b"", below, tuple(unread.get(path, ()))) for path, below in subfolders(unread).items()}
    return index, entry_count
