"""YouTube-VIS 2019 and 2021: scored tracks of instances, ranked across videos."""

import math
import reprlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ray_eval.errors import InputError
from ray_eval.protocol import index_entries, rle_files
from ray_eval.protocol.benchmark import Benchmark, Manual
from ray_eval.protocol.instances import ranking
from ray_eval.protocol.instances.all_pairs import AllPairs
from ray_eval.protocol.instances.annotations import AnnotationFile, per_frame, read_annotations
from ray_eval.protocol.instances.measure import TrackMeasure
from ray_eval.protocol.instances.results import ResultsLayout
from ray_eval.protocol.metrics import ALL, Metrics
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, Labels, ListedVideo, NotInTruth, Selection
from ray_eval.protocol.truth.part import Truth
from ray_eval.scores.subsets import mean_of
from ray_eval.storage import Tree

SIZES = {"small": (0, 128**2), "medium": (128**2, 256**2), "large": (256**2, math.inf)}  # both ends included
CATEGORIES = "category/"  # what the name of each category's subset starts with
_INSTANCES = "instances.json"

# From an annotation without its masks, and its place, to the benchmark's subsets that it counts in.
Tagger = Callable[[dict[str, Any], str], list[str]]


def read(tree: Tree, selection: Selection) -> Catalogue:
    """A file that is named as the truth is scored whole, so it has no split."""
    if rle_files.is_json_file(tree):
        return catalogue_of(read_annotations(tree, "", selection.work), list(SIZES), sizes_of)
    split = selection.split or ""
    root = folders.find_root(
        tree,
        {f"{split}.json", "train.json", "valid.json", split, "train", "valid", _INSTANCES},
        [f"{split}.json", f"{split}/{_INSTANCES}"],
    )
    if root is None:
        raise NotInTruth(f"{tree.uri} has no {split}.json or {split}/{_INSTANCES}. Give --truth that file.")
    path = folders.first_file(root, [f"{split}.json", f"{split}/{_INSTANCES}", _INSTANCES])
    if path is None:
        named = [name.removesuffix(".json") for name in folders.names_in(root)[1] if name.endswith(".json")]
        raise folders.unknown_split(split, [*named, *folders.folders_holding(root, {_INSTANCES})], root.uri)
    images = Images(root.subtree("JPEGImages" if path == _INSTANCES else f"{split}/JPEGImages"))
    found = catalogue_of(read_annotations(root, path, selection.work), list(SIZES), sizes_of)
    return replace(found, split=None if path == _INSTANCES else split, images=images)


def catalogue_of(file: AnnotationFile, subsets: Sequence[str], tags_of: Tagger) -> Catalogue:
    """Return the file's catalogue, as yet without a split. A subset for each category follows the given ones."""
    categories, tags, seen = {}, {}, Counter[str]()
    for category, name in file.known.categories.items():
        if not name.isprintable():
            raise InputError(f"{file.where}, category {category}: {reprlib.repr(name)} is no plain name. Correct it.")
        categories[category] = f"{CATEGORIES}{index_entries.numbered(name, seen)}"
    for annotation in file.index["annotations"]:
        place, category = f"{file.where}, annotation {annotation['id']}", annotation["category_id"]
        if category not in categories:
            raise InputError(f"{place}: category {category} is not listed in the file. Correct the entry.")
        track = file.clips[annotation["video_id"]].video, str(annotation["id"])
        tags[track] = (*tags_of(annotation, place), categories[category])
    videos, names = [ListedVideo([clip]) for clip in file.clips.values()], [*subsets, *categories.values()]
    return Catalogue(file.tree, videos, None, names, Labels(tags), known=file.known, warnings=file.warnings)


def sizes_of(annotation: dict[str, Any], place: str) -> list[str]:
    """Return the subsets by size. That is the mean of the areas that the file states: the masks have no say."""
    areas = [area for area in per_frame(annotation, "areas", place) if area]
    if not all(isinstance(area, int | float) and 0 < area < 1e18 for area in areas):
        raise InputError(f"{place}: `areas` is not a list of numbers of pixels and nulls. Correct the entry.")
    size = np.mean(areas) if areas else 0
    return [name for name, (least, most) in SIZES.items() if least <= size <= most]


SUBSET_RULES = ranking.Ranked(
    own=(*SIZES, CATEGORIES),
    sizes=SIZES,
    hidden=frozenset([CATEGORIES]),
    reserved=frozenset([ALL, "category", CATEGORIES]),
)
YTVIS = Benchmark(
    "ytvis",
    Manual(
        "YouTube-VIS 2019 and 2021: instances with categories and confidences",
        "`<split>.json` or `<split>/instances.json`, with masks as RLE. `--truth` may name the file itself. One "
        "without annotations, as handed out for a server, can be checked and packed but not scored.",
        "`results.json`, or the zip or folder that holds it: a list of tracks, each with `video_id`, `category_id`, "
        "`score`, and `segmentations`, one RLE or null per frame. A video may have none.",
        "A prediction is matched within its video and category, by the IoU of whole tracks, at ten thresholds from "
        "0.5 to 0.95; the 100 most confident count. Each score is a mean over categories. The subsets are `small`, "
        "`medium`, `large` and `category/<name>`. As in the official code, a match with the annotation id 0 is no hit. "
        "AP is no mean over videos, so each subset and each resample behind an interval is ranked afresh.",
        "the YouTube-VIS evaluator (youtubevos/cocoapi, f3f9948)",
        ours="A track is a true track that is no crowd, with its best `IoU` and its `recall` over the thresholds. Its "
        "frames are those against that best prediction, whose place in the list is its `proposal`. Tracks of the "
        "wrong length or size are refused. In a subset of your own, only the predictions in its videos count.",
        subsets={
            "small": "tracks with a mean area of up to 128 x 128 pixels",
            "medium": "tracks with a mean area from 128 x 128 to 256 x 256 pixels",
            "large": "tracks with a mean area of 256 x 256 pixels or more",
            CATEGORIES: "the tracks of this category",
        },
    ),
    Truth(read, "valid", open=rle_files.open_file_or_tree),
    TrackMeasure(),
    Metrics(
        ranking.frame_scores,
        ranking.track_scores,
        ranking.SCORES,
        tuple(score.name for score in ranking.SCORES),
        (mean_of("J"),),
        "Each category's scores are in scores.json.",
        SUBSET_RULES,
        ranking.nothing_overlaps,
        evidence=(mean_of("IoU"), mean_of("recall")),
    ),
    ResultsLayout(),
    AllPairs(),
    arrays=None,
)
