"""The truth: one JSON object of videos, categories and annotated tracks."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ray_eval.errors import InputError
from ray_eval.masks import rle
from ray_eval.problems import counted
from ray_eval.protocol import index_entries
from ray_eval.protocol.clips import Clip, Size, Target
from ray_eval.protocol.instances.track_text import ANNOTATIONS, StoredTracks, TrackMasks, converted
from ray_eval.storage import Excerpt, Tree, text

_INDEX = "index.json"  # in the converted tree: the file without its masks and boxes


class Instance(NamedTuple):
    id: int
    category: int
    is_crowd: bool
    present: str  # for each frame, 0 where its mask is null and otherwise 1


class VideoInstances(NamedTuple):
    """A clip's details. Its sources are the masks of these instances."""

    video_id: int
    instances: tuple[Instance, ...]

    def positions(self, category: int) -> tuple[int, ...]:
        return tuple(at for at, one in enumerate(self.instances) if one.category == category)


@dataclass(frozen=True)
class KnownIds:
    videos: frozenset[int]
    categories: Mapping[int, str]  # their names


@dataclass(frozen=True)
class AnnotationFile:
    where: str
    tree: Tree  # in which the clips' masks lie
    index: dict[str, Any]  # the file without its masks and boxes
    clips: dict[int, Clip]  # by rising video id. Each has one target, which has no prediction
    known: KnownIds
    warnings: list[str]


class _Video(NamedTuple):
    name: str
    joined_frames: str
    size: Size


def read_annotations(tree: Tree, path: str, work: str, needs_categories: bool = True) -> AnnotationFile:
    """Return the file, checked. It is streamed once, into an index under `work` that serves every benchmark."""
    where, masks = tree.where(path), converted(tree, path, work, "{?", _tracks_and_index)
    index = json.loads(masks.read(_INDEX))
    videos, by_video, seen = _videos(index, where), defaultdict(list), set()
    for annotation in index[ANNOTATIONS]:
        place = f"{where}, annotation {annotation['id']}"
        video = text.field(annotation, "video_id", int, place)
        category = text.field(annotation, "category_id", int, place) if needs_categories else 0
        if annotation["id"] in seen:
            raise InputError(f"{place}: two annotations have this id. Give each its own.")
        if video not in videos:
            raise InputError(f"{place}: video {video} is not listed in the file. Correct the entry.")
        _require_fit(annotation, videos[video], place)
        seen.add(annotation["id"])
        is_crowd = index_entries.is_crowd(annotation, place)
        by_video[video].append(Instance(annotation["id"], category, is_crowd, annotation["present"]))
    stored = StoredTracks(masks, "")
    clips = {id_: _clip(stored, id_, video, by_video[id_], withheld=not seen) for id_, video in videos.items()}
    known = KnownIds(frozenset(videos), _categories(index, where) if needs_categories else {})
    warning = f"{where} has an annotation with the id 0. The official AP never counts a match with it; nor does this."
    return AnnotationFile(where, masks.only([]), index, clips, known, [warning] if 0 in seen else [])


def listed(index: dict[str, Any], key: str, where: str) -> list[Any]:
    """Return one of the file's lists, which must have entries."""
    if index.get(key) is None:
        raise InputError(f"{where}: `{key}` is missing or empty. See `ray-eval benchmarks NAME` for the layout.")
    return text.field(index, key, list, where)


def per_frame(annotation: dict[str, Any], key: str, place: str) -> list[Any]:
    """Return one of the lists of an annotation in the index, which must have an entry for each frame."""
    entries, frames = text.field(annotation, key, list, place), len(annotation["present"])
    if len(entries) != frames:
        raise InputError(f"{place}: `{key}` has {len(entries)} entries for {frames} frames. Give one each, or null.")
    return entries


def _tracks_and_index(entries: Iterator[Any], where: str) -> Iterator[tuple[str, bytes | Excerpt]]:
    """Yield the masks as `annotation <id>`, and then the index, which lacks any empty list."""
    index, annotations = dict[str, Any](), list[dict[str, Any]]()
    for (key, *position), entry in entries:
        if not position:
            index[key] = entry
        elif key != ANNOTATIONS:
            index.setdefault(key, []).append(entry)
        else:
            number = text.field(entry, "id", int, f"{where}, annotation number {len(annotations) + 1}")
            place = f"{where}, annotation {number}"
            masks = TrackMasks(entry, place)
            kept = {name: value for name, value in entry.items() if name not in ("segmentations", "bboxes")}
            annotations.append(kept | {"sizes": _sizes_of(masks, place), "present": masks.presence})
            yield from masks.members(f"annotation {number}")
    if index.get(ANNOTATIONS) is not None:
        text.field(index, ANNOTATIONS, list, where)
    yield _INDEX, json.dumps(index | {ANNOTATIONS: annotations}).encode()


def _sizes_of(masks: TrackMasks, place: str) -> list[Size]:
    """Return the distinct sizes of the masks that are not null."""
    if masks.plain:
        return [masks.plain.size] if all(masks.plain.size) else []
    if any(isinstance(mask, list) and mask for mask in masks.parsed):
        raise InputError(f"{place}: its masks are polygons. Convert them to RLE, for example with pycocotools.")
    try:
        return sorted({rle.size_of(mask) for mask in masks.parsed if mask is not None})
    except ValueError as error:
        raise InputError(f"{place}: a mask is not COCO RLE: {error}. Correct the entry.") from None


def _require_fit(annotation: dict[str, Any], video: _Video, place: str) -> None:
    masks, frames = len(annotation["present"]), video.joined_frames.count("/") + 1
    if masks != frames:
        raise InputError(
            f"{place}: {counted(masks, 'mask')} for {counted(frames, 'frame')}. Give one per frame, or null."
        )
    for height, width in annotation["sizes"]:
        if (height, width) != video.size:
            raise InputError(f"{place}: a mask is {width} x {height}, unlike its video. Correct the entry.")


def _videos(index: dict[str, Any], where: str) -> dict[int, _Video]:
    """Return the videos by rising id."""
    videos, names = {}, Counter[str]()
    for number, entry in enumerate(listed(index, "videos", where), 1):
        video_id = text.field(entry, "id", int, f"{where}, video number {number}")
        place, files = f"{where}, video {video_id}", text.field(entry, "file_names", list, f"{where}, video {video_id}")
        if video_id in videos or not files:
            raise InputError(f"{place}: {'two videos have this id' if files else 'it has no frames'}. Correct it.")
        paths = [index_entries.plain_path(file, place).rpartition("/") for file in files]
        frames = index_entries.frame_stems([name for *_, name in paths], place)
        name = index_entries.plain_path(entry.get("video_name") or paths[0][0] or video_id, place)
        videos[video_id] = _Video(index_entries.numbered(name, names), frames, index_entries.frame_size(entry, place))
    return dict(sorted(videos.items()))


def _categories(index: dict[str, Any], where: str) -> dict[int, str]:
    names = {}
    for number, entry in enumerate(listed(index, "categories", where), 1):
        place = f"{where}, category number {number}"
        if (category := text.field(entry, "id", int, place)) in names:
            raise InputError(f"{place}: two categories have the id {category}. Give each its own.")
        names[category] = text.field(entry, "name", str, place)
    return names


def _clip(stored: StoredTracks, video_id: int, video: _Video, instances: list[Instance], withheld: bool) -> Clip:
    sources = tuple(stored.masks(f"annotation {one.id}", len(one.present)) for one in instances)
    nothing = Target(f"video {video_id}", "", sources=tuple(range(len(sources))))
    details = VideoInstances(video_id, tuple(instances))
    return Clip(
        video.name,
        video.joined_frames,
        sources,
        "instances",
        (nothing,),
        withheld=withheld,
        size=video.size,
        details=details,
    )
