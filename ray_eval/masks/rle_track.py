"""A track whose masks are still the text that its JSON file has for them."""

import contextlib
from collections.abc import Generator, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import deflate
import numpy as np

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.masks import rle
from ray_eval.storage import Files, Source
from ray_eval.storage.files import MEMBER_COLUMNS, METHOD, OFFSET, SIZE, STAMP, STORED, Content

_BYTES_AT_ONCE = 1 << 20


class PlainList(NamedTuple):
    """A JSON list of masks that are null or of one size, and spelt as `kernels/rle_json.py` reads them."""

    text: memoryview
    bounds: np.ndarray  # where each mask's record starts and stops in the text
    size: tuple[int, int]  # 0 x 0 if all are null

    @classmethod
    def starting(cls, text: bytes | memoryview) -> "PlainList | None":
        """Return the list that this text starts with, unless it is empty, spelt otherwise or cut short."""
        from ray_eval.masks.kernels.rle_json import find_masks

        bounds, unused = np.empty((len(text) // len("null"), 2), np.int64), np.empty(0, np.int64)
        end, count, height, width = find_masks(np.frombuffer(text, np.uint8), bounds, unused)
        return cls(memoryview(text)[:end], bounds[:count].copy(), (height, width)) if count else None

    @property
    def presence(self) -> str:
        """The digit 0 for each mask that is null, and 1 for any other."""
        first_bytes = np.frombuffer(self.text, np.uint8)[self.bounds[:, 0]].tobytes()
        return first_bytes.translate(bytes.maketrans(b'{"n', b"100")).decode()


class RleTrack(Files):
    """The masks of a plain list, which is one member of a converted tree. `row` is that member's.

    Scoring reads the list whole. To any other caller it is a folder of records, which costs a read when first listed.
    """

    row: list[int]
    length: int

    def __init__(self, source: Source, folder: str, row: list[int], length: int) -> None:
        vars(self).update(source=source, folder=folder, row=row, length=length)

    def __len__(self) -> int:
        return self.length

    def __reduce__(self) -> tuple[Any, ...]:
        return RleTrack, (self.source, self.folder, self.row, self.length)

    def fingerprint(self) -> bytes:
        return b"%d %d" % (self.row[SIZE], self.row[STAMP])

    @cached_property
    def joined(self) -> str:
        return "/".join(map(rle.numbered_name, range(self.length)))

    @cached_property
    def table(self) -> np.ndarray:
        list_masks([self])
        return self.table


def texts_of(tracks: Iterable[RleTrack]) -> Generator[Content, None, None]:
    """Yield each track's text, or why it cannot be had. Neighbours are read together, and a store's ahead of time."""
    with contextlib.closing(storage.fetch(_neighbours(tracks))) as fetched:
        for contents in fetched:
            yield from contents


def list_masks(sources: Iterable[object]) -> None:
    """Give the tracks among these their tables. In a store that is much faster for many than one by one."""
    tracks = [one for one in sources if isinstance(one, RleTrack) and "table" not in vars(one)]
    for track, text in zip(tracks, texts_of(tracks), strict=True):
        if isinstance(text, InputError):
            raise text
        masks = PlainList.starting(text)
        assert masks
        starts, stops = masks.bounds.T
        table = (stops - starts).repeat(MEMBER_COLUMNS).reshape(-1, MEMBER_COLUMNS)
        table[:, STAMP] = [deflate.crc32(text[start:stop]) for start, stop in masks.bounds.tolist()]
        table[:, OFFSET], table[:, METHOD] = track.row[OFFSET] + starts, STORED
        vars(track)["table"] = table


def _neighbours(tracks: Iterable[RleTrack]) -> Iterator[Files]:
    def as_files(some: list[RleTrack]) -> Files:
        names = "/".join(one.folder.replace("/", ", ") for one in some)
        return Files(some[0].source, "", names, np.array([one.row for one in some], np.int64))

    group, size = list[RleTrack](), 0
    for track in tracks:
        if group and (size > _BYTES_AT_ONCE or track.source != group[0].source):
            yield as_files(group)
            group, size = [], 0
        group.append(track)
        size += track.row[SIZE]
    if group:
        yield as_files(group)
