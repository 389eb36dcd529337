"""The JSON files of PhraseCut, and the parts that it is put together from."""

import operator
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ray_eval.benchmarks.options import VOCABULARY
from ray_eval.benchmarks.phrasecut import subsets
from ray_eval.errors import InputError
from ray_eval.masks import polygons
from ray_eval.protocol import index_entries
from ray_eval.protocol.array_rules import ArrayRules
from ray_eval.protocol.benchmark import Benchmark, Manual
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.match import EachFrame
from ray_eval.protocol.measure import Measure
from ray_eval.protocol.metrics import Metrics, SubsetRules, never_visible
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import (
    Catalogue,
    Images,
    Labels,
    ListedVideo,
    NotInTruth,
    Selection,
    Wording,
    as_words,
)
from ray_eval.protocol.truth.part import Truth
from ray_eval.scores import images as image_scores
from ray_eval.scores.frames import Columns
from ray_eval.scores.j_and_f import THRESHOLDS
from ray_eval.scores.subsets import CUMULATIVE_IOU, mean_of
from ray_eval.storage import Tree, json_stream, text

_IMAGE_FILES = ("image_data_split.json", "image_data_split3000.json")
_COUNTS_FILE = "name_att_rel_count.json"


def read(tree: Tree, selection: Selection, vocabulary: str | None = None) -> Catalogue:
    root = folders.find_root(tree, {*_IMAGE_FILES, _COUNTS_FILE})
    if root is None:
        raise NotInTruth(f"{tree.uri} has no {_IMAGE_FILES[0]}. Give --truth the folder that holds PhraseCut's JSON.")
    known = [name[6:-5] for name in folders.names_in(root)[1] if name.startswith("refer_") and name.endswith(".json")]
    parts = folders.split_parts(selection.split, [name for name in known if not name.startswith("input_")], root.uri)
    images = _read_images(root)
    counts = text.json_value(root.read(_COUNTS_FILE), root.where(_COUNTS_FILE))
    tagger = subsets.Tagger.of(counts, root.where(_COUNTS_FILE), vocabulary)
    records: dict[str, dict[str, bytes]] = defaultdict(dict)
    tags, wordings = {}, {}
    for path in (f"refer_{part}.json" for part in parts):
        where, seen = root.where(path), set()
        with root.stream(path) as file:
            for [number], task in json_stream.members(file, where, "["):
                name = index_entries.plain_name(
                    text.field(task, "task_id", str | int, f"{where}, entry {number}"), where
                )
                place = f"{where}, task {name}"
                image = index_entries.plain_name(text.field(task, "image_id", str | int, place), place)
                if name in seen or image not in images:
                    cause = "it is listed twice" if name in seen else f"image {image} is not in {_IMAGE_FILES[0]}"
                    raise InputError(f"{place}: {cause}. Download the data set again.")
                seen.add(name)
                records[image][name] = _polygons(task, place)
                tags[image, name] = tagger.tags(task, images[image].get("coco_id") is not None, place)
                wordings[image, name] = Wording(as_words(task.get("phrase")), len(task["instance_boxes"]))
    videos = [_image(name, tasks, images[name], root.uri) for name, tasks in records.items()]
    photos = Images(root.subtree("images"), "{video}.jpg")
    return Catalogue(root.only([]), videos, "+".join(parts), tagger.subsets, Labels(tags, wordings=wordings), photos)


def _image(name: str, tasks: dict[str, bytes], entry: dict[str, Any], where: str) -> ListedVideo:
    size = index_entries.frame_size(entry, f"{where}/{_IMAGE_FILES[0]}, image {name}")
    truth = polygons.Polygons(*size, tuple(tasks.values()))
    return ListedVideo([Clip(name, "/".join(tasks), (truth,), "binary", (Target("", ""),), size=size)])


def _read_images(root: Tree) -> dict[str, dict[str, Any]]:
    path = folders.first_file(root, _IMAGE_FILES) or _IMAGE_FILES[0]
    with root.stream(path) as file:
        return {
            str(text.field(image, "image_id", str | int, f"{root.where(path)}, entry {number}")): {
                key: image[key] for key in ("image_id", "height", "width", "coco_id") if key in image
            }
            for [number], image in json_stream.members(file, root.where(path), "[")
        }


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


def _with_vocabulary(benchmark: Benchmark, uri: str) -> Benchmark:
    return replace(benchmark, truth=replace(benchmark.truth, read=partial(read, vocabulary=uri)))


PHRASECUT = Benchmark(
    "phrasecut",
    Manual(
        "VGPhraseCut: phrases on images, with 43 subsets",
        "`refer_<split>.json`, `image_data_split.json` and `name_att_rel_count.json`. Splits join with `+` or `_`.",
        "Binary `<task_id>.png`.",
        "The truth is the union of a task's polygons as Pillow 11.2 and later draw them, whichever Pillow is "
        "installed. The video is the image id, and the track and frame are the task id. "
        "`Pr@t` counts IoU >= t, as defined; `acc@t` counts IoU > t, as the official code "
        "does. The table shows the subsets by size and category frequency, and scores.json has all. 13 of them need "
        "word lists: `--vocabulary` names a JSON object of those, or your copy of the PhraseCut API's "
        "`utils/subset.py`, which is parsed and never run.",
        "the PhraseCut evaluator (ChenyunWu/PhraseCutDataset, 276470b)",
        subsets=subsets.MEANINGS,
    ),
    Truth(read, "test"),
    Measure(),
    Metrics(
        image_scores.frame_scores,
        image_scores.track_scores,
        (
            image_scores.MEAN_IOU,
            CUMULATIVE_IOU,
            *(image_scores.share("Pr", threshold) for threshold in THRESHOLDS),
            *(image_scores.share("acc", threshold, operator.gt) for threshold in THRESHOLDS),
            image_scores.COUNT,
        ),
        ("mean_IoU", "cum_IoU", "Pr@0.5", "Pr@0.7", "Pr@0.9", "count"),
        (mean_of("IoU"),),
        "The other subsets are in scores.json.",
        SubsetRules(hidden=frozenset(subsets.FURTHER + subsets.BY_VOCABULARY), derived=_size_subset),
        never_visible,
        noun="image",
    ),
    match=EachFrame(),
    arrays=ArrayRules(".+", "the task id", single_frame=True),
    options={VOCABULARY.name: _with_vocabulary},
)
