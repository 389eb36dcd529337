"""The tasks that turn a dump of tables or arrays into a tree of masks: plan the slices, convert each, join them."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.protocol.accents import composed
from ray_eval.protocol.clips import Clip
from ray_eval.protocol.conversion import arrays, rows, tables
from ray_eval.protocol.conversion.row_places import RowPlaces
from ray_eval.protocol.conversion.stretches import stretches
from ray_eval.protocol.predictions.layout import Layout
from ray_eval.protocol.rle_files import Member, open_file_or_tree
from ray_eval.runs.digests import code_digest, key_of
from ray_eval.runs.settings import Settings
from ray_eval.stages.index.survey import VideoRange, clips_in
from ray_eval.storage import Files, Sighting, Tree, join

SLICE_BYTES = 48 << 20  # Smaller slices spread over more workers, but scatter each video over more copies.
_DEEPEST = 16
_NO_DATA = "_temporary", "_delta_log"  # where Spark and Delta keep files of their own


class Convertible(Protocol):
    @property
    def file(self) -> Files: ...

    @property
    def size(self) -> int:
        """The work of converting it, in bytes of rows."""

    def members(self) -> Iterator[Member]: ...


@dataclass(frozen=True)
class SideFile:
    """A file that the layout reads beside the masks."""

    file: Files
    size = 0

    def members(self) -> Iterator[Member]:
        with storage.open_listed(self.file) as opened:
            yield self.file.joined, opened.read()


@dataclass(frozen=True)
class Slice:
    name: str  # stays the same when the dump changes, so that a new copy takes the place of the old
    parts: list[Convertible]


@dataclass(frozen=True)
class Plan:
    origin: str
    are_rows: bool  # or else arrays
    sightings: list[Sighting]


def plan(opened: Tree | str, videos: Sequence[VideoRange], settings: Settings, work: str) -> tuple[Plan, list[Slice]]:
    """Return the plan, and as parts its slices. There are none if the dump has no tables or arrays of masks."""
    layout = settings.benchmark.predictions
    with storage.witnessed() as witness:
        tree = opened if isinstance(opened, Tree) else open_file_or_tree(opened, work)
        files = dict(_files_in(tree))
        candidates = tables.tables_among(list(files.values()))
        layouts = storage.for_each(rows.layout_of, candidates, tree.source.uri)
    found = tables.holding_masks(candidates, layouts)
    _refuse_unread_columns(found, layout)
    parts: list[Convertible] = [part for table in found for part in tables.row_groups(*table, SLICE_BYTES)]
    parts = parts or [*_array_files(files, clips_in(videos), settings.threshold)]
    if candidates and not parts:
        raise tables.lacks_columns(*(found[0][0], rows.TableLayout([], [])) if found else (candidates[0], layouts[0]))
    beside: list[Convertible] = [
        SideFile(file) for file in files.values() if file.joined.lower() in layout.side_files and parts
    ]
    cut = stretches([*beside, *parts], lambda part: part.size, SLICE_BYTES)
    slices = [Slice(f"{tree.uri}, slice {at}", some) for at, some in enumerate(cut)]
    return Plan(tree.uri, bool(found), witness.sightings()), slices


def convert(piece: Slice, work: str) -> tuple[None, list[Tree]]:
    """Return, as the only part, the slice's copy under `work`. One that is there already is kept."""
    # A file's own `repr` leaves out its size and time.
    identity = key_of(code_digest(), piece.parts, [part.file.fingerprint() for part in piece.parts])

    def members() -> Iterator[Member]:
        return tables.in_order(member for part in piece.parts for member in part.members())

    return None, [storage.convert(piece.name, int(identity, 16), work, members)]


def join_copies(
    planned: Plan, copies: Sequence[Tree], videos: Sequence[VideoRange], settings: Settings
) -> tuple[None, list[Tree]]:
    """Return, as the only part, the tree in which the copies' masks lie as the benchmark's layout has them."""
    if not planned.are_rows:
        return None, [storage.gathered(planned.origin, copies, lambda files: files)]
    places = RowPlaces(clips_in(videos), planned.origin, settings.benchmark.predictions.has_variants)
    return None, [storage.gathered(planned.origin, copies, places.arranged)]


def _files_in(tree: Tree) -> Iterator[tuple[str, Files]]:
    """Yield each file that may be converted, with its path."""
    if tree.is_file:
        file = storage.listed(tree.uri)
        yield file.joined, file
        return
    tree = tree.loaded([""])
    for level in tree.levels(_DEEPEST, lambda _, subfolders: (name for name in subfolders if name not in _NO_DATA)):
        holding = [path for path, (_, names) in level.items() if any(map(_may_hold_data, names))]
        for path, listing in zip(holding, tree.list_many(holding), strict=True):
            if listing:
                wanted = ((at, name) for at, name in enumerate(listing.files.names) if _may_hold_data(name))
                yield from ((join(path, name), listing.files.take(slice(at, at + 1))) for at, name in wanted)


def _may_hold_data(name: str) -> bool:
    return name.lower().endswith((*rows.PARQUET, *rows.JSON_LINES, *arrays.SUFFIXES, ".json", ".csv"))


def _refuse_unread_columns(found: Iterable[tuple[Files, rows.TableLayout]], layout: Layout) -> None:
    for file, table in found:
        for column in set(layout.unread_columns).intersection(table.columns):
            raise InputError(
                f"{file.where(0)} has the column `{column}`, which would change the score but is read only from the "
                "benchmark's JSON file. Write that file, or drop the column."
            )


def _array_files(files: dict[str, Files], clips: Sequence[Clip], threshold: float | None) -> Iterator[arrays.ArrayFile]:
    """Yield the arrays that are named like one of the truth's folders or images, or that lie in such a folder."""
    frames, images, holding_ids = dict[str, str](), set[str](), set[str]()
    for clip in clips:
        for target in clip.targets:
            if target.folder:
                # An annotator's folder goes by several names, and a round's by any.
                folder = composed(target.folder if target.variant is None else clip.video)
                frames[folder] = clip.joined_whole
                holding_ids.update([folder] if target.track is None else [])
            else:
                images.update(map(composed, clip.frames))

    @functools.cache
    def folder_named(path: str) -> str | None:
        """Return the truth's folder that this path is, below any wrappers."""
        return path if path in frames else folder_named(path.partition("/")[2]) if path else None

    for path, file in files.items():
        if path.lower().endswith(arrays.SUFFIXES):
            stem = composed(path[:-4])
            parent = stem.rpartition("/")[0]
            own, around, above = map(folder_named, (stem, parent, parent.rpartition("/")[0]))
            if own and not around:
                yield arrays.ArrayFile(file, stem, frames[own], True, threshold)
            elif around or above or stem.rpartition("/")[2] in images:
                yield arrays.ArrayFile(file, stem, frames[around] if around in holding_ids else "", False, threshold)
