"""VGPhraseCut: phrases on still images, with polygons as the truth."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from ray_eval.benchmarks import layout, phrase_subsets
from ray_eval.benchmarks.clips import Catalogue, Clip, Polygons, Selection, Target
from ray_eval.benchmarks.protocol import Benchmark, Manual, Scoring
from ray_eval.counting import Tolerance
from ray_eval.errors import InputError
from ray_eval.masks import polygons
from ray_eval.masks.runs import MAX_SIDE
from ray_eval.scores import phrases
from ray_eval.scores.frames import Columns
from ray_eval.storage import Tree, json_stream, text

_IMAGE_FILES = ("image_data_split.json", "image_data_split3000.json")
_COUNTS_FILE = "name_att_rel_count.json"


@dataclass(frozen=True)
class PhraseImage:
    name: str
    joined_tasks: str
    truth: Polygons
    folders = ()

    def clips(self, tree: Tree) -> list[Clip]:
        return [Clip(self.name, self.joined_tasks, (self.truth,), "binary", (Target("", ""),))]


def read(tree: Tree, selection: Selection) -> Catalogue:
    root = layout.find_root(tree, {*_IMAGE_FILES, _COUNTS_FILE})
    if root is None:
        raise InputError(f"{tree.uri} has no {_IMAGE_FILES[0]}. Give --truth the folder that holds PhraseCut's JSON.")
    known = [name[6:-5] for name in layout.names_in(root)[1] if name.startswith("refer_") and name.endswith(".json")]
    parts = layout.split_parts(selection.split, [name for name in known if not name.startswith("input_")], root.uri)
    images = _read_images(root)
    counts = text.json_value(root.read(_COUNTS_FILE), root.where(_COUNTS_FILE))
    tagger = phrase_subsets.Tagger.of(counts, root.where(_COUNTS_FILE), selection.vocabulary)
    records: dict[str, dict[str, bytes]] = defaultdict(dict)
    tags = {}
    for path in (f"refer_{part}.json" for part in parts):
        where, seen = root.where(path), set()
        with root.stream(path) as file:
            for [number], task in json_stream.members(file, where, "["):
                name = layout.plain_name(text.field(task, "task_id", str | int, f"{where}, entry {number}"), where)
                place = f"{where}, task {name}"
                image = layout.plain_name(text.field(task, "image_id", str | int, place), place)
                if name in seen or image not in images:
                    cause = "it is listed twice" if name in seen else f"image {image} is not in {_IMAGE_FILES[0]}"
                    raise InputError(f"{place}: {cause}. Download the data set again.")
                seen.add(name)
                records[image][name] = _polygons(task, place)
                tags[image, name] = tagger.tags(task, images[image].get("coco_id") is not None, place)
    videos = [
        PhraseImage(image, "/".join(tasks), Polygons(*_size(images[image], root.uri), tuple(tasks.values())))
        for image, tasks in records.items()
    ]
    return Catalogue(root.only([]), videos, selection.split, tagger.subsets, tags, root.subtree("images"))


def _read_images(root: Tree) -> dict[str, dict[str, Any]]:
    path = layout.first_file(root, _IMAGE_FILES) or _IMAGE_FILES[0]
    with root.stream(path) as file:
        return {
            str(text.field(image, "image_id", str | int, f"{root.where(path)}, entry {number}")): {
                key: image[key] for key in ("image_id", "height", "width", "coco_id") if key in image
            }
            for [number], image in json_stream.members(file, root.where(path), "[")
        }


def _size(image: dict[str, Any], where: str) -> tuple[int, int]:
    place = f"{where}/{_IMAGE_FILES[0]}, image {image['image_id']}"
    height, width = (text.field(image, key, int, place) for key in ("height", "width"))
    if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
        raise InputError(f"{place}: {width} x {height} is outside the limit of 1 to {MAX_SIDE} pixels a side.")
    return height, width


def _polygons(task: dict[str, Any], place: str) -> bytes:
    try:
        return polygons.record(
            polygon for instance in text.field(task, "Polygons", list, place) for polygon in instance
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{place}: `Polygons` is not lists of [x, y] per instance ({error}). Correct it.") from None


def _size_subset(tracks: Columns) -> list[str]:
    share = tracks["truth_area"] / tracks["pixels"]
    return np.select([share < 0.02, share > 0.2], ["s_small", "s_large"], "s_mid").tolist()


PHRASECUT = Benchmark(
    "phrasecut",
    Manual(
        "VGPhraseCut: phrases on images, with 43 subsets",
        "`refer_<split>.json`, `image_data_split.json` and `name_att_rel_count.json`. Splits join with `+`.",
        "Binary `<task_id>.png`.",
        "The truth is the union of a task's polygons as Pillow draws them. The video is the image id, and the track "
        "and frame are the task id. `Pr@t` counts IoU >= t, as defined; `acc@t` counts IoU > t, as the official code "
        "does. The table shows the subsets by size and category frequency, and scores.json has all. 13 of them need "
        "word lists: `--vocabulary` names a JSON object of those, or your copy of the PhraseCut API's "
        "`utils/subset.py`, which is parsed and never run.",
        "the PhraseCut evaluator (ChenyunWu/PhraseCutDataset, 276470b)",
    ),
    read,
    Scoring(
        Tolerance.NONE,
        phrases.frame_scores,
        phrases.track_scores,
        phrases.SCORES,
        ("mean_IoU", "cum_IoU", "Pr@0.5", "Pr@0.7", "Pr@0.9", "count"),
        "The other subsets are in scores.json.",
        hidden_subsets=frozenset(phrase_subsets.FURTHER + phrase_subsets.BY_VOCABULARY),
        derived_subset=_size_subset,
    ),
    "test",
    options=frozenset({"vocabulary"}),
    frames_are_tracks=True,
    track_argument=(".+", "the task id"),
)
