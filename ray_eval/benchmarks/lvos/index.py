"""The meta file of LVOS, and the frames that its ranges stand for."""

import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ray_eval.benchmarks.lvos.toolkits import Toolkit
from ray_eval.errors import InputError
from ray_eval.problems import counted, is_or_are, samples
from ray_eval.protocol import index_entries
from ray_eval.protocol.accents import composed, spellings
from ray_eval.protocol.clips import Clip, Target, TrackKey
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, Labels, Regrouping, Selection
from ray_eval.protocol.truth.png_folders import listed_frames, true_frames
from ray_eval.storage import Tree, text

SUBSETS = "seen", "unseen"
_META_FILES = [f"{split}_meta.json" for split in ("valid", "val", "train", "test")] + ["meta.json"]
_UNSEEN_FILE = "unseen_videos.txt"
_STEP, _MOST_FRAMES = 5, 100_000


class ObjectFrames(NamedTuple):
    """An object's frames, by number. The toolkit reads none from the range's `end` on, and scores those as 0."""

    label: int
    listed: range
    read: range
    unread: range


class UnreadFrames(NamedTuple):
    """A clip's details."""

    follow: str  # the clip's last frame
    by_object: tuple[tuple[int, range], ...]


@dataclass(frozen=True)
class RangedVideo:
    name: str
    objects: tuple[ObjectFrames, ...]

    @property
    def folders(self) -> list[str]:
        return spellings(self.name)

    def clips(self, tree: Tree) -> list[Clip]:
        files, stems = true_frames(tree, self.name)
        scored = [one for one in self.objects if one.read or one.unread]
        # Where no frame at all is read, one must still carry the zeros.
        numbers = sorted({number for one in scored for number in one.read}) or [one.listed.start for one in scored[:1]]
        needed, prompts = frame_names(numbers), frame_names([one.listed.start for one in self.objects])
        unread = tuple((one.label, one.unread) for one in scored if one.unread)
        clip = Clip(
            self.name,
            "/".join(stems),
            (files,),
            "ids",
            (Target(self.name),),
            tuple(one.label for one in self.objects),
            own_frames=tuple((one.label, "/".join(frame_names(one.read))) for one in scored),
            details=UnreadFrames(needed[-1], unread) if unread else None,
        )
        if set(prompts).issuperset(stems) and not set(stems).issuperset(needed):
            listed = frame_names(sorted({number for one in self.objects for number in one.listed}))
            return [replace(clip, joined_frames="/".join(listed), sources=(files.take([0]),), withheld=True)]
        listed_frames(files, stems, needed, self.name)
        return [clip]


def frame_names(numbers: range | list[int]) -> list[str]:
    return [f"{number:08}" for number in numbers]


def read(tree: Tree, selection: Selection, toolkit: Toolkit) -> Catalogue:
    base, split = folders.split_folder(tree, selection.split, _META_FILES, {"valid": "val"})
    meta = folders.first_file(base, [f"{selection.split}_meta.json", *_META_FILES]) or ""
    where, videos = base.where(meta), []
    tags, sequences = dict[TrackKey, tuple[str, ...]](), dict[TrackKey, str]()
    entries = text.field(text.json_value(base.read(meta), where), "videos", dict, where)
    names, own_list = set(map(composed, entries)), _own_unseen_videos(base)
    unseen = toolkit.unseen if own_list is None else own_list
    warnings = [] if own_list is None else _unknown_names(own_list, names, base.where(_UNSEEN_FILE))
    for key, entry in entries.items():
        name, objects = index_entries.plain_name(key, where), dict[int, ObjectFrames]()
        for object_id, listed in text.field(entry, "objects", dict, f"{where}, video {name}").items():
            place = f"{where}, video {name}, object {object_id}"
            [label] = index_entries.object_ids([object_id], place)
            if label in objects:
                raise InputError(f"{place}: it is listed twice. Correct it.")
            objects[label] = _frames_of(label, text.field(listed, "frame_range", dict, place), toolkit, place)
            tags[name, str(label)] = ("unseen" if composed(name) in unseen else "seen",)
            sequences[name, str(label)] = f"{name}_{len(objects)}"
        videos.append(RangedVideo(name, tuple(sorted(objects.values()))))
    if cut_off := [f"{video.name}/{one.label}" for video in videos for one in video.objects if one.unread]:
        warnings.append(
            f"{where}: there are frames at or past the `end` of {counted(len(cut_off), 'object')}. As in the "
            f"official code, those are not read, and score 0: {samples(cut_off)}"
        )
    masks, images = folders.folder_of_videos(base.subtree("Annotations")), Images(base.subtree("JPEGImages"))
    labels = Labels(tags, {"sequence": sequences}, None if own_list is None else _regrouping(own_list & names))
    return Catalogue(masks, videos, split, SUBSETS, labels, images, warnings=warnings)


def _own_unseen_videos(base: Tree) -> frozenset[str] | None:
    """Return the names in the list beside the meta file; None if there is no such list."""
    if not base.stat(_UNSEEN_FILE):
        return None
    return frozenset(map(composed, text.lines(base.read(_UNSEEN_FILE), base.where(_UNSEEN_FILE))))


def _unknown_names(listed: frozenset[str], videos: set[str], where: str) -> list[str]:
    """Return a warning of listed names that are no video's. A mistyped one leaves its video among the seen."""
    if listed.isdisjoint(videos):
        return [f"{where} names none of the videos, so all are seen. Write one name per line."]
    if unknown := sorted(listed - videos):
        strays = f"{counted(len(unknown), 'video')} that {is_or_are(len(unknown))} not in this split"
        return [f"{where} names {strays}: {samples(unknown)}. Check them."]
    return []


def _regrouping(unseen: Collection[str]) -> Regrouping:
    checksum = zlib.crc32("/".join(sorted(unseen)).encode())
    caveat = f"The unseen videos are those of the truth's {_UNSEEN_FILE}, not of the toolkit's list."
    return Regrouping(("unseen", f"{checksum:08x}"), caveat)


def _frames_of(label: int, frame_range: dict[str, Any], toolkit: Toolkit, place: str) -> ObjectFrames:
    start, end, count = (index_entries.whole_number(frame_range, key, place) for key in ("start", "end", "frame_nums"))
    if count > _MOST_FRAMES:
        raise InputError(f"{place}: `frame_nums` is over the limit of {_MOST_FRAMES}. Correct the entry.")
    if start + _STEP * count < end:
        raise InputError(f"{place}: {count} frames, {_STEP} apart, do not reach from {start} to {end}. Correct it.")
    listed = range(start, start + _STEP * count, _STEP)
    scored = listed if toolkit.scores_ends else listed[1:-1]
    before_end = len(range(scored.start, end, _STEP))
    return ObjectFrames(label, listed, scored[:before_end], scored[before_end:])
