"""The truth: one JSON object of videos, categories and annotated tracks."""

import reprlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.masks import rle
from ray_eval.protocol import index_entries, rle_files
from ray_eval.protocol.clips import Clip, Size, Target
from ray_eval.protocol.truth.catalogue import Catalogue, Labels, ListedVideo
from ray_eval.storage import Tree, text

_INDEX = "index.json"  # in the converted tree: the file without its masks
_KEPT_KEYS = ("id", "video_id", "category_id", "iscrowd", "areas")


class Instance(NamedTuple):
    id: int
    category: int
    is_crowd: bool


class VideoInstances(NamedTuple):
    """A clip's details. Its sources are the masks of these instances."""

    video_id: int
    instances: tuple[Instance, ...]


@dataclass(frozen=True)
class KnownIds:
    videos: frozenset[int]
    categories: frozenset[int]


class _Video(NamedTuple):
    name: str
    joined_frames: str
    size: Size


# From an annotation without its masks, and its place, to the benchmark's subsets that it counts in.
Tagger = Callable[[dict[str, Any], str], list[str]]


def read_annotations(tree: Tree, path: str, work: str, subsets: list[str], tags_of: Tagger) -> Catalogue:
    """Return the file's catalogue, as yet without a split. A subset for each category follows the given ones."""
    where, masks = tree.where(path), _converted(tree, path, work)
    index = text.json_value(masks.read(_INDEX), where)
    videos, categories = _videos(index, where), _categories(index, where)
    by_video, tags, seen = defaultdict(list), {}, set()
    for annotation in index["annotations"] or ():
        place = f"{where}, annotation {annotation['id']}"
        video, category = (text.field(annotation, key, int, place) for key in ("video_id", "category_id"))
        if annotation["id"] in seen:
            raise InputError(f"{place}: two annotations have this id. Give each its own.")
        if video not in videos or category not in categories:
            unlisted = f"video {video}" if video not in videos else f"category {category}"
            raise InputError(f"{place}: {unlisted} is not listed in the file. Correct the entry.")
        seen.add(annotation["id"])
        by_video[video].append(Instance(annotation["id"], category, bool(annotation.get("iscrowd"))))
        tags[videos[video].name, str(annotation["id"])] = (*tags_of(annotation, place), categories[category])
    withheld = not index["annotations"]
    listed = [ListedVideo(_clip(masks, id_, video, by_video[id_], withheld)) for id_, video in videos.items()]
    warning = f"{where} has an annotation with the id 0. The official code never counts a match with it; nor does this."
    return Catalogue(
        masks.only([]),
        listed,
        None,
        [*subsets, *categories.values()],
        Labels(tags),
        known=KnownIds(frozenset(videos), frozenset(categories)),
        warnings=[warning] if 0 in seen else [],
    )


def _converted(tree: Tree, path: str, work: str) -> Tree:
    """Return the masks as <annotation id>/<position>.rle, beside an index of the rest."""
    where, found = tree.where(path), tree.stat(path)
    assert found is not None

    def members() -> Iterator[rle_files.Member]:
        whole, annotations = text.json_value(tree.read(path), where), []
        index = {key: text.field(whole, key, list, where) for key in ("videos", "categories")}
        for number, entry in enumerate(
            text.field({"annotations": []} | whole, "annotations", list | None, where) or ()
        ):
            place = f"{where}, annotation {text.field(entry, 'id', int, f'{where}, annotation number {number + 1}')}"
            masks = text.field(entry, "segmentations", list, place)
            annotations.append({key: entry[key] for key in _KEPT_KEYS if key in entry} | _shape_of(masks, place))
            yield from rle_files.records(f"annotation {entry['id']}", masks)
        yield _INDEX, text.json_bytes(index | {"annotations": annotations})

    return storage.convert(where, found.stamp ^ found.size, work, members)


def _shape_of(masks: list[Any], place: str) -> dict[str, Any]:
    """Return the number of masks and their sizes."""
    if any(isinstance(mask, list) and mask for mask in masks):
        raise InputError(f"{place}: its masks are polygons. Convert them to RLE, for example with pycocotools.")
    try:
        return {"masks": len(masks), "sizes": sorted({rle.size_of(mask) for mask in masks if mask is not None})}
    except ValueError as error:
        raise InputError(f"{place}: a mask is not COCO RLE: {error}. Correct the entry.") from None


def _videos(index: dict[str, Any], where: str) -> dict[int, _Video]:
    """Return the videos by rising id, having checked that each annotation's masks fit its video."""
    videos, names = {}, Counter[str]()
    for number, entry in enumerate(index["videos"], 1):
        video_id = text.field(entry, "id", int, f"{where}, video number {number}")
        place, files = f"{where}, video {video_id}", text.field(entry, "file_names", list, f"{where}, video {video_id}")
        if video_id in videos or not files:
            raise InputError(f"{place}: {'two videos have this id' if files else 'it has no frames'}. Correct it.")
        paths = [index_entries.plain_path(file, place).rpartition("/") for file in files]
        frames = index_entries.frame_stems([name for *_, name in paths], place)
        name = index_entries.numbered(paths[0][0] or str(video_id), names)
        videos[video_id] = _Video(name, frames, index_entries.frame_size(entry, place))
    for annotation in index["annotations"]:
        place = f"{where}, annotation {annotation['id']}"
        if video := videos.get(text.field(annotation, "video_id", int, place)):
            if annotation["masks"] != (count := video.joined_frames.count("/") + 1):
                raise InputError(
                    f"{place}: {annotation['masks']} masks for {count} frames. Give one per frame, or null."
                )
            for height, width in (size for size in annotation["sizes"] if tuple(size) != video.size):
                raise InputError(f"{place}: a mask is {width} x {height}, unlike its video. Correct the entry.")
    return dict(sorted(videos.items()))


def _categories(index: dict[str, Any], where: str) -> dict[int, str]:
    """Return the name of each category's subset, by its id."""
    categories, names = {}, Counter[str]()
    for number, entry in enumerate(index["categories"], 1):
        place = f"{where}, category number {number}"
        name = index_entries.numbered(text.field(entry, "name", str, place), names)
        if not name.isprintable() or text.field(entry, "id", int, place) in categories:
            raise InputError(f"{place}: {reprlib.repr(name)} needs a plain name and an id of its own. Correct it.")
        categories[entry["id"]] = f"category/{name}"
    return categories


def _clip(masks: Tree, video_id: int, video: _Video, instances: list[Instance], withheld: bool) -> Clip:
    listings = masks.list_many(f"annotation {instance.id}" for instance in instances)
    sources = tuple(listing.files for listing in listings if listing)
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
