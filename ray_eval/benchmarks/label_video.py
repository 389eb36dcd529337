"""A video whose truth is a folder of PNG files, one per frame."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ray_eval.benchmarks.accents import list_folder, spellings
from ray_eval.benchmarks.clips import Clip, Target, TruthError
from ray_eval.benchmarks.frame_names import are_numbers, frame_numbers, masks_among, natural_key
from ray_eval.errors import InputError
from ray_eval.masks.png import decode_pngs
from ray_eval.masks.values import WHITE, as_ids
from ray_eval.storage import Files, Tree, fetch

RESTORE = "Check --truth and --split, or copy the data set again."


@dataclass(frozen=True)
class LabelVideo:
    """`objects` lists the ids, or says how they are found. `joined_frames` are those that an index promises."""

    name: str
    folder: str
    targets: tuple[Target, ...]
    objects: tuple[int, ...] | Literal["binary", "first frame", "any frame", "scored frames"]
    joined_frames: str = ""

    @property
    def folders(self) -> list[str]:
        return spellings(self.folder)

    def clips(self, tree: Tree) -> list[Clip]:
        files, stems = true_frames(tree, self.folder)
        refuse_strays(files, stems, self.folder)
        clip = Clip(self.name, "/".join(stems), (files,), "ids", self.targets, withheld=len(stems) == 1)
        if self.joined_frames and clip.withheld:
            clip = replace(clip, joined_frames=self.joined_frames, withheld="/" in self.joined_frames)
        elif self.joined_frames:
            listed_frames(files, stems, self.joined_frames.split("/"), self.folder)
        if self.objects == "binary":
            return [replace(clip, values="binary")]
        if self.objects == "scored frames":
            return [replace(clip, objects=None)]
        if self.objects == "any frame":
            ids = set[int]().union(*ids_by_frame(files.take([0, len(files) - 1]), self.folder))
            return [replace(clip, objects=None, end_ids=tuple(sorted(ids)))]
        if self.objects == "first frame":
            objects, white = first_frame_objects(files, self.folder)
            return [replace(clip, objects=objects, white_is_object=white)]
        white = len(self.objects) == 1 and only_white(files, self.folder)
        return [replace(clip, objects=self.objects, white_is_object=white)]


def true_frames(tree: Tree, folder: str) -> tuple[Files, list[str]]:
    """A folder's masks in time order, and their stems."""
    listing = list_folder(tree, folder)
    files, stems = masks_among(listing.files) if listing else (None, [])
    if files is None or not stems:
        raise TruthError("videos without true masks", RESTORE, folder)
    if len(set(map(len, stems))) > 1:
        order = sorted(range(len(stems)), key=lambda index: natural_key(stems[index]))
        files, stems = files.take(order), [stems[index] for index in order]
    elif are_numbers(stems) and len(set(stems)) == len(stems):  # as nearly always
        return files, stems
    keys = [stem if number is None else number for stem, number in zip(stems, frame_numbers(stems), strict=True)]
    if len(set(keys)) < len(keys):
        counts = Counter(keys)
        twice = [name for name, key in zip(files.names, keys, strict=True) if counts[key] > 1]
        raise TruthError("two files for one frame", "Remove one of each pair.", folder, twice)
    return files, stems


def refuse_strays(files: Files, stems: list[str], folder: str) -> None:
    """Where no index lists the frames, a preview among numbered masks would pass for the first or the last."""
    if are_numbers(stems):
        return
    strays = [index for index, stem in enumerate(stems) if not stem.isdigit()]
    if 0 < len(strays) < len(stems) / 2:
        raise TruthError("PNG files that are no numbered frame", "Move them away.", folder, files.take(strays).names)


def listed_frames(files: Files, stems: list[str], frames: Sequence[str], folder: str) -> Files:
    """The files of the frames that an index lists."""
    if stems == frames:
        return files
    places = {stem: index for index, stem in enumerate(stems)}
    if absent := [f"{frame}.png" for frame in frames if frame not in places]:
        raise TruthError("listed frames without a true mask", RESTORE, folder, absent)
    return files.take([places[frame] for frame in frames])


def first_frame_objects(files: Files, folder: str) -> tuple[tuple[int, ...], bool]:
    """1 up to the first frame's highest id, as DAVIS has it; and whether the one object is drawn as 255."""
    ids = next(ids_by_frame(files, folder)) - {WHITE}
    highest = max(ids, default=0)
    if highest - len(ids) > WHITE:
        advice = "Every id up to the highest would be an object. Number them from 1, or use the benchmark vos."
        raise TruthError("first frames with ids far apart", advice, folder, files.take([0]).names, f"id {highest}")
    white = not highest and only_white(files, folder)
    return tuple(range(1, max(highest, white) + 1)), white


def only_white(files: Files, folder: str) -> bool:
    """Whether 255 is the video's only id. Usually the first frame settles it."""
    seen: set[int] = set()
    for ids in ids_by_frame(files, folder):
        seen |= ids
        if seen - {WHITE}:
            return False
    return bool(seen)


def ids_by_frame(files: Files, folder: str) -> Iterator[set[int]]:
    for index in range(len(files)):
        one = files.take([index])
        [[content]] = fetch([one])
        if isinstance(content, InputError):
            raise content
        decoded = decode_pngs([content])
        ids = as_ids(decoded).values()
        for fault in decoded.faults.values():
            raise TruthError(fault.kind, fault.advice, folder, one.names, fault.detail)
        yield set(ids)
