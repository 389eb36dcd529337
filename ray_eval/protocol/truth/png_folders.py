"""A video whose truth is a folder of PNG files, one per frame."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.masks.arrays import Arrays
from ray_eval.masks.decoded import Decoded
from ray_eval.masks.png import decode_pngs
from ray_eval.masks.values import as_ids
from ray_eval.protocol.accents import composed, list_folder, spellings
from ray_eval.protocol.clips import Clip, FilesWithGaps, Size, Target
from ray_eval.protocol.frame_names import are_numbers, frame_numbers, masks_among, natural_key
from ray_eval.protocol.mask_folders import holding_masks, is_for_masks
from ray_eval.protocol.truth.catalogue import RESTORE, TruthError
from ray_eval.protocol.truth.out_of_scale import refuse_out_of_scale
from ray_eval.protocol.truth.soundness import with_smoothed_edges
from ray_eval.storage import Files, Tree, join

_MOST_PROMPTS = 12  # frames of one video in which an object enters


@dataclass(frozen=True)
class PngVideo:
    """`objects` and `joined_frames` are those that an index lists, if any does."""

    name: str
    folder: str
    targets: tuple[Target, ...]
    values: Literal["ids", "binary"] = "ids"
    objects: tuple[int, ...] | None = None
    joined_frames: str = ""

    @property
    def folders(self) -> list[str]:
        return spellings(self.folder)

    def clips(self, tree: Tree) -> list[Clip]:
        files, stems = true_frames(tree, self.folder)
        refuse_strays(files, stems, self.folder)
        objects = self.objects if self.values == "ids" else ()
        withheld = len(stems) == 1 or (self.values == "ids" and are_first_masks(files, self.folder))
        clip = Clip(self.name, "/".join(stems), (files,), self.values, self.targets, objects, withheld=withheld)
        if self.joined_frames and withheld:
            is_short = self.joined_frames.count("/") + 1 == len(stems)
            if len(stems) == 1 or not is_short:
                return [replace(clip, joined_frames=self.joined_frames, withheld=not is_short)]
        if self.joined_frames:
            listed_frames(files, stems, self.joined_frames.split("/"), self.folder)
        return [clip]


def video_of_ids(name: str) -> PngVideo:
    """Return the usual video: ids on both sides, in a folder of its name."""
    return PngVideo(name, name, (Target(name),))


def true_frames(tree: Tree, folder: str) -> tuple[Files, list[str]]:
    """Return a folder's masks in time order, and their stems."""
    listing = list_folder(tree, folder)
    files, stems = masks_among(listing.files) if listing else (None, [])
    if listing and not stems and (inner := holding_masks(tree, folder, [*filter(is_for_masks, listing.folders)])):
        if len(inner) > 1:
            raise TruthError("videos with several folders of masks", "Keep one of them.", folder, inner)
        return true_frames(tree, join(folder, inner[0]))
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
    """Return the files of the frames that an index lists."""
    if stems == frames:
        return files
    places, frames = {composed(stem): index for index, stem in enumerate(stems)}, [*map(composed, frames)]
    if absent := [f"{frame}.png" for frame in frames if frame not in places]:
        raise TruthError("listed frames without a true mask", RESTORE, folder, absent)
    return files.take([places[frame] for frame in frames])


def frames_with_gaps(tree: Tree, folder: str, frames: Sequence[str]) -> FilesWithGaps | None:
    """Return the files of those listed frames that have one, or None if the folder has no masks."""
    listing = list_folder(tree, folder)
    if listing is None or not masks_among(listing.files)[1]:
        return None
    files, stems = true_frames(tree, folder)
    has_file = bytes(map(set(stems).__contains__, frames))
    if not any(has_file):  # the object would pass for one that is never seen
        raise TruthError("true masks that are named like no listed frame", RESTORE, folder, files.names)
    return FilesWithGaps(listed_frames(files, stems, [*itertools.compress(frames, has_file)], folder), has_file)


def first_size(files: Files, folder: str) -> Size:
    """Return the size of the first of a folder's true masks."""
    decoded = decode_first(files)
    for fault in decoded.faults.values():
        raise TruthError(fault.kind, fault.advice, folder, files.names[:1], fault.detail)
    height, width = decoded.masks.sizes[0].tolist()
    return height, width


def are_first_masks(files: Files, folder: str) -> bool:
    """Whether a few files each show objects that no other does, as the prompts of a server's split do."""
    if len(files) > _MOST_PROMPTS:
        return False
    seen = set[int]()
    for ids in ids_by_frame(files, folder):
        if not ids or ids & seen:
            return False
        seen |= ids
    return True


def ids_by_frame(source: Files | Arrays, folder: str) -> Iterator[set[int]]:
    """Yield the ids that each frame shows. Raises TruthError."""
    for index in range(len(source)):
        decoded = decode_first(source, index) if isinstance(source, Files) else source.take([index]).decode()
        masks = as_ids(decoded)
        for fault in (with_smoothed_edges(masks) | decoded.faults).values():
            raise TruthError(fault.kind, fault.advice, folder, source.take([index]).names, fault.detail)
        yield set(masks.values())


def decode_first(files: Files, start: int = 0) -> Decoded:
    """Return the first of a video's true masks from `start` on."""
    first = files.take([start])
    [[content]] = storage.fetch([first])
    if isinstance(content, InputError):
        raise content
    refuse_out_of_scale(first, [content], [files])
    return decode_pngs([content])
