"""Which stretches of a zip's directory list which folder, found without a Python object per member.

One task makes the outline of a large zip. Many others then each parse only the stretches that they need.
"""

from collections.abc import Iterable

from ray_eval.storage.files import Folder
from ray_eval.storage.index import Index, plain_path, register_folder

_STRETCHES_PER_FOLDER, _SPARE_STRETCHES = 4, 4096


class NoOutline(Exception):
    """The directory is shuffled, damaged or otherwise unusual, and must be parsed whole."""


def outline(chunks: Iterable[bytes], start: int) -> tuple[Index, int]:
    """Return every folder with its files unread, and the number of entries. The chunks begin at byte `start`."""
    from ray_eval.storage.zip_kernel import NAME_AT, entries_in

    stretches: dict[bytes, list[int]] = {}
    entry_count, stretch_count, data = 0, 0, b""
    for chunk in chunks:
        data += chunk
        entries = entries_in(data)
        firsts = entries.starts[entries.is_new_folder].tolist()
        lengths = entries.folder_lengths[entries.is_new_folder].tolist()
        for first, last, length in zip(firsts, [*firsts[1:], entries.stop], lengths, strict=False):
            folder = data[first + NAME_AT : first + NAME_AT + length]
            stretches.setdefault(folder, []).extend((start + first, start + last))
        entry_count, stretch_count = entry_count + len(entries.starts), stretch_count + len(firsts)
        start, data = start + entries.stop, data[entries.stop :]
        if stretch_count > _STRETCHES_PER_FOLDER * len(stretches) + _SPARE_STRETCHES:
            raise NoOutline
    if data:
        raise NoOutline
    return _index(stretches), entry_count


def _index(stretches: dict[bytes, list[int]]) -> Index:
    unread: dict[str, tuple[int, ...]] = {}
    children: dict[str, list[str]] = {"": []}
    for spelling, bounds in stretches.items():
        try:
            path = plain_path(spelling.decode().replace("\\", "/"))
        except UnicodeDecodeError:
            raise NoOutline from None
        unread[path] = (*unread.get(path, ()), *bounds)
        register_folder(path, children)
    return {path: Folder("", b"", tuple(below), unread.get(path, ())) for path, below in children.items()}
