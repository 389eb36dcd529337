"""The local disk."""

import io
import os
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import Any, BinaryIO

from ray_eval.errors import InputError, RayEvalError
from ray_eval.storage import traffic
from ray_eval.storage.failures import absent, changed
from ray_eval.storage.files import Content, Folder, Stat

_NOT_THERE = (FileNotFoundError, NotADirectoryError)


def stamp_of(status: os.stat_result) -> int:
    # Copying tools set the modification time back, but cannot set the change time.
    return (status.st_mtime_ns * 31 + status.st_ctime_ns) & 0x7FFF_FFFF_FFFF_FFFF


def unreadable(path: str, error: OSError) -> InputError:
    return absent(path) if isinstance(error, _NOT_THERE) else InputError(f"cannot read {path}: {error.strerror}.")


def unwritable(path: str, error: OSError) -> RayEvalError:
    return RayEvalError(
        f"cannot write {path}: {error.strerror or error}. Check the folder's permissions and free space."
    )


def stat(path: str) -> Stat | None:
    try:
        status = os.stat(path)
    except _NOT_THERE:
        return None
    except OSError as error:
        raise unreadable(path, error) from None
    return Stat(status.st_size, stamp_of(status)) if S_ISREG(status.st_mode) else None


def is_folder(path: str) -> bool:
    return os.path.isdir(path)


class _Reader(io.FileIO):
    """Fails as input, so that a failed read is not taken for a failure of the file being written meanwhile."""

    def readinto(self, buffer: Any) -> int | None:
        try:
            size = super().readinto(buffer)
        except OSError as error:
            raise unreadable(str(self.name), error) from None
        traffic.count(size or 0)
        return size

    def readall(self) -> bytes:
        try:
            data = super().readall()
        except OSError as error:
            raise unreadable(str(self.name), error) from None
        traffic.count(len(data))
        return data


@contextmanager
def stream(path: str, start: int = 0, stop: int | None = None, stamp: int | None = None) -> Iterator[BinaryIO]:
    """Yield the file at `start`, if it still has `stamp`. `stop` only promises that nothing past it is wanted."""
    try:
        raw = _Reader(path)
    except OSError as error:
        raise unreadable(path, error) from None
    with io.BufferedReader(raw, 1 << 16) as file:
        if stamp is not None and stamp != stamp_of(os.fstat(file.fileno())):
            raise changed(path)
        if start:
            file.seek(start)
        yield file
        if stamp is not None and not file.closed and stamp != stamp_of(os.fstat(file.fileno())):
            raise changed(path)


def read_range(path: str, start: int, stop: int, stamp: int | None) -> bytes:
    """Return the bytes from `start` to `stop` or to the end, whichever comes first."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            data = os.pread(descriptor, stop - start, start)
            status = os.fstat(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise unreadable(path, error) from None
    if stamp is not None and stamp != stamp_of(status):
        raise changed(path)
    traffic.count(len(data))
    return data


def read_listed(folder: str, names: Sequence[str], rows: Sequence[Sequence[int]]) -> list[Content]:
    """Return the contents of small files whose sizes and stamps are known, at four system calls each."""
    contents: list[Content] = []
    for name, (size, stamp) in zip(names, rows, strict=True):
        path = f"{folder}/{name}"
        try:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                data = os.read(descriptor, size + 1)
                same = stamp_of(os.fstat(descriptor)) == stamp and len(data) == size
            finally:
                os.close(descriptor)
            contents.append(data if same else changed(path))
        except OSError as error:
            contents.append(unreadable(path, error))
    traffic.count(sum(len(content) for content in contents if isinstance(content, bytes)))
    return contents


def _entries(path: str) -> list[os.DirEntry[str]] | None:
    try:
        with os.scandir(path) as entries:
            return list(entries)
    except _NOT_THERE:
        return None
    except OSError as error:
        raise unreadable(path, error) from None


def _without_loops(path: str, folders: list[os.DirEntry[str]]) -> list[str]:
    """Return the names of a folder's subfolders, but for links back to a folder on the way to it, or above one."""
    if not any(entry.is_symlink() for entry in folders):
        return [entry.name for entry in folders]
    real_steps = {Path(os.path.realpath(step)) for step in (Path(path), *Path(path).parents)}
    way = {str(folder) for step in real_steps for folder in (step, *step.parents)}
    return [entry.name for entry in folders if not entry.is_symlink() or os.path.realpath(entry) not in way]


def _refuse_dead_link(path: str) -> None:
    """Raise InputError if a link to nowhere is why a folder is absent, or its frames would count as merely missing."""
    nearest = next((step for step in (Path(path), *Path(path).parents) if os.path.lexists(step)), None)
    if nearest and not os.path.exists(nearest):
        raise InputError(
            f"{nearest} is a link to {os.readlink(nearest)}, which does not exist. Mend the link, or remove it."
        )


def scan(path: str) -> Folder | None:
    """Return what lies directly in a folder, or None if there is no such folder."""
    entries = _entries(path)
    if entries is None:
        _refuse_dead_link(path)
        return None
    files, folders, rows = [], [], array("q")
    for entry in entries:
        try:
            status = entry.stat()
        except OSError:
            # A dangling link is listed, so that reading it fails aloud instead of counting as a missing frame.
            files.append(entry.name)
            rows.extend((0, 0))
            continue
        if S_ISREG(status.st_mode):
            files.append(entry.name)
            rows.extend((status.st_size, stamp_of(status)))
        elif S_ISDIR(status.st_mode):
            folders.append(entry)
    return Folder("/".join(files), rows.tobytes(), tuple(_without_loops(path, folders)))


def names(path: str) -> tuple[list[str], list[str]]:
    """Return the names of subfolders and of files. Only links cost a system call of their own."""
    folders, files = [], []
    for entry in _entries(path) or ():
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            folders.append(entry)
        else:
            files.append(entry.name)
    return _without_loops(path, folders), files


def walk(path: str) -> dict[str, Stat]:
    found = {}
    for entry in _entries(path) or ():
        # A link to a folder counts as a file: callers remove what they find, and must not reach outside.
        if entry.is_dir(follow_symlinks=False):
            found.update({f"{entry.name}/{below}": each for below, each in walk(entry.path).items()})
        else:
            with suppress(FileNotFoundError):
                status = entry.stat(follow_symlinks=os.path.isfile(entry))
                found[entry.name] = Stat(status.st_size, stamp_of(status))
    return found


def versions(path: str) -> dict[str, tuple[int, float]]:
    """Return the stamp and the time of the last change of whatever is at the path, and of all below it, by path."""
    try:
        status = os.stat(path)
    except _NOT_THERE:
        return {}
    except OSError as error:
        raise unreadable(path, error) from None
    found = {path: (stamp_of(status), status.st_ctime)}
    if S_ISDIR(status.st_mode):
        folders, files = names(path)
        for name in (*folders, *files):
            found |= versions(f"{path}/{name}")
    return found


def open_with_parents(path: str, flags: int) -> int:
    for _ in range(5):  # Another process may prune the folder between the two steps.
        with suppress(FileNotFoundError):
            return os.open(path, flags, 0o666)
        with suppress(FileNotFoundError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
    return os.open(path, flags, 0o666)


@contextmanager
def create(path: str) -> Iterator[BinaryIO]:
    temporary = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.tmp")
    try:
        with open(open_with_parents(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL), "wb", 1 << 16) as file:
            yield file
        os.replace(temporary, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError):
            raise unwritable(path, error) from None
        raise


def write_fenced(path: str, data: bytes, check: Callable[[], None]) -> Stat:
    """Put a whole file in place unless a fence's `check` raises, and return its Stat."""
    check()
    with create(path) as file:
        file.write(data)
        check()  # Writing takes time, and the file appears only now.
    if written := stat(path):
        return written
    raise RayEvalError(f"{path} was removed during the run. Run the same command to resume.")


def remove(paths: Iterable[str]) -> None:
    folders = set()
    for path in paths:
        try:
            os.unlink(path)
        except _NOT_THERE:
            continue
        except OSError as error:
            raise RayEvalError(f"cannot remove {path}: {error.strerror}. Check the folder's permissions.") from None
        folders.add(os.path.dirname(path))
    for folder in folders:
        with suppress(OSError):  # The first folder that still holds something ends the climb.
            while not os.path.samefile(folder, os.curdir):
                os.rmdir(folder)
                folder = os.path.dirname(folder)
