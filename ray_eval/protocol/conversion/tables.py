"""Tables of masks: a row for each frame of a track, or of a whole video. Rows may come in any order."""

import base64
import contextlib
import functools
import json
import operator
import re
import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from ray_eval.errors import InputError
from ray_eval.masks import records, rle
from ray_eval.problems import samples
from ray_eval.protocol import index_entries
from ray_eval.protocol.conversion import rows
from ray_eval.protocol.conversion.stretches import stretches
from ray_eval.protocol.rle_files import Member
from ray_eval.storage import Files

_MASKS = "rle", "png"
_COLUMNS = "video", "track", "frame", *_MASKS
_WANTED = "video, frame, and either track with rle, or png"
_SORTED_AT_ONCE = 96 << 20  # bytes
_BYTES_PER_MEMBER = 250  # beside its mask


@dataclass(frozen=True)
class RowGroups:
    """Consecutive row groups of one file."""

    file: Files
    groups: tuple[int, ...]
    size: int

    def members(self) -> Iterator[Member]:
        """Yield each row's mask under a path that `video_and_track` can read."""
        unit = "row" if rows.is_parquet(self.file) else "line"
        for number, row in rows.numbered_rows(self.file, self.groups, _COLUMNS):
            try:
                yield _path(row), _record(row)
            except InputError as error:
                raise InputError(f"{self.file.where(0)}, {unit} {number}: {error}") from None


def is_table(file: Files) -> bool:
    name = file.joined.lower()
    return name.endswith(rows.PARQUET + rows.JSON_LINES) or (
        name.endswith(".json") and rows.starts_as_rows(file, "video")
    )


def tables_among(files: Sequence[Files]) -> list[Files]:
    """Return the tables; and the files that are named like one but for a number, which are damaged if they are none."""
    series = {_series(file) for file in files if is_table(file)}
    return [file for file in files if _series(file) in series]


def _series(file: Files) -> tuple[str, str]:
    return file.folder, re.sub("[0-9]+", "0", file.joined)


def row_groups(file: Files, layout: rows.TableLayout, largest: int) -> Iterator[RowGroups]:
    """Yield the file in stretches of at most `largest` bytes, as far as its row groups allow."""
    sizes = layout.group_bytes
    for groups in stretches(range(len(sizes)), sizes.__getitem__, largest):
        yield RowGroups(file, tuple(groups), sum(sizes[group] for group in groups))


def holding_masks(files: Sequence[Files], layouts: Sequence[rows.TableLayout]) -> list[tuple[Files, rows.TableLayout]]:
    """Return the tables that hold masks. Others, such as a log, may lie beside them, but none that is nearly one."""
    found = []
    series = {
        _series(file) for file, one in zip(files, layouts, strict=True) if not set(one.columns).isdisjoint(_MASKS)
    }
    for file, layout in zip(files, layouts, strict=True):
        columns = set(layout.columns)
        has_keys, has_masks = {"video", "frame"} <= columns, not columns.isdisjoint(_MASKS)
        if has_keys and has_masks:
            found.append((file, layout))
        elif (layout.columns and _series(file) in series) or (
            has_keys and "track" in columns and not rows.is_parquet(file)
        ):
            raise lacks_columns(file, layout)
    return found


def lacks_columns(file: Files, layout: rows.TableLayout) -> InputError:
    if not layout.columns:
        return InputError(f"{file.where(0)} has no rows. Check that the model wrote its predictions.")
    shown = samples(layout.columns) if len(layout.columns) > 20 else ", ".join(layout.columns)
    return InputError(f"{file.where(0)} has the columns {shown}. A table of masks needs {_WANTED}. Rename them.")


def in_order(members: Iterator[Member]) -> Iterator[Member]:
    """Yield the members sorted in long stretches, so that a video's masks are later read in a few ranges."""
    waiting, size = [], 0
    for member in members:
        waiting.append(member)
        size += len(member[1]) + _BYTES_PER_MEMBER
        if size > _SORTED_AT_ONCE:
            yield from sorted(waiting, key=operator.itemgetter(0))
            waiting, size = [], 0
    yield from sorted(waiting, key=operator.itemgetter(0))


def video_and_track(folder: str) -> tuple[str, str]:
    """Return the video and the track of a folder of converted rows. The track is '' for masks of ids."""
    video, track = (unquote(step[1:]) for step in folder.split("/"))
    return video, track


def _path(row: rows.Row) -> str:
    video, track, frame = row.get("video"), row.get("track"), row.get("frame")
    if track is None and row.get("rle") is not None:
        raise InputError("it has `rle`, which is one object's mask, but no `track`. Add that.")
    try:
        return f"{_folder(video, track)}/{_file_name(frame)}"
    except TypeError:  # a list or an object, which no cache can hold
        raise InputError("`video`, `track` and `frame` must each be a name or a number. Correct the row.") from None


@functools.lru_cache(maxsize=1 << 16, typed=True)
def _folder(video: Any, track: Any) -> str:
    video, track = _name(video, "video"), "" if track is None else _name(track, "track")
    return f"v{quote(video, safe='')}/t{quote(track, safe='')}"


@functools.lru_cache(maxsize=1 << 16, typed=True)
def _file_name(frame: Any) -> str:
    stem = re.sub(r"\.(jpe?g|png)$", "", _name(frame, "frame", is_path=False), flags=re.IGNORECASE)
    return stem + rle.SUFFIX


def _name(cell: Any, column: str, is_path: bool = True) -> str:
    """Return a cell as text. pandas turns whole numbers into fractions wherever their column has a gap."""
    cell = int(cell) if isinstance(cell, float) and cell.is_integer() else cell
    if cell is None or isinstance(cell, bool | float) or (isinstance(cell, int) and cell < 0):
        raise InputError(f"`{column}` cannot be {reprlib.repr(cell)}. Give a name, or a whole number from 0.")
    cell = cell.decode(errors="replace") if isinstance(cell, bytes) else cell
    if isinstance(cell, str) and not is_path:
        cell = cell.rpartition("/")[2]
    return index_entries.plain_path(cell.strip() if isinstance(cell, str) else cell, f"`{column}`")


def _record(row: rows.Row) -> bytes:
    mask, file = row.get("rle"), row.get("png")
    if file is None:
        if mask is None and "rle" not in row and "png" not in row:
            raise InputError("it has neither `rle` nor `png`. For an empty mask, write null.")
        return rle.record(_as_rle(mask))
    if mask is not None:
        raise InputError("it has both `rle` and `png`, and either could be meant. Keep one.")
    if isinstance(file, str):
        with contextlib.suppress(ValueError):
            file = base64.b64decode(file, validate=True)
    if not isinstance(file, bytes):
        raise InputError(f"`png` cannot be {reprlib.repr(file)}. Give the file's bytes, which JSON holds in Base64.")
    return records.of_png(file)


def _as_rle(cell: Any) -> Any:
    """Return a cell as JSON would have it. pycocotools gives `counts` as bytes, and some jobs store JSON as text."""
    if isinstance(cell, str):
        with contextlib.suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if isinstance(cell, dict) and isinstance(cell.get("counts"), bytes):
        cell["counts"] = cell["counts"].decode("latin-1")
    return cell
