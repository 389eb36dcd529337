"""Refer-YouTube-VOS and MeViS: a track is an expression."""

import json
from collections.abc import Sequence
from dataclasses import replace

from ray_eval.counting import Disk
from ray_eval.errors import InputError
from ray_eval.protocol import index_entries, rle_files
from ray_eval.protocol.array_rules import ArrayRules
from ray_eval.protocol.benchmark import Benchmark, Manual
from ray_eval.protocol.measure import Measure
from ray_eval.protocol.metrics import J_AND_F
from ray_eval.protocol.predictions.layout import Layout
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, Selection
from ray_eval.protocol.truth.expressions import ReferredVideo, listed_video
from ray_eval.protocol.truth.part import Truth
from ray_eval.scores.frames import Columns, rows_of
from ray_eval.storage import Tree, text

# The challenge file wins: the older one also lists the test videos.
INDEXES = ("meta_expressions_challenge.json", "meta_expressions.json")


def read(tree: Tree, selection: Selection) -> Catalogue:
    if _root_of(tree, selection, INDEXES) is None:
        masks = folders.folder_of_videos(tree, object_folders=True)
        return Catalogue(masks, [ReferredVideo(name, "", ()) for name in folders.every_video(masks)], None)
    return read_indexed(tree, selection, INDEXES)


def _root_of(tree: Tree, selection: Selection, indexes: Sequence[str]) -> Tree | None:
    return folders.find_root(tree, {selection.split or "", "meta_expressions", "train", "valid", "valid_u", *indexes})


def read_indexed(tree: Tree, selection: Selection, indexes: Sequence[str]) -> Catalogue:
    """Return the catalogue of the first of the `indexes` that the split has."""
    split, root = selection.split or "", _root_of(tree, selection, indexes) or tree
    index = find_index(root, split, indexes)
    is_split_folder = index in indexes
    base = root if is_split_folder else root.subtree(split)
    videos = read_index(root, index)
    tests = "meta_expressions/test/meta_expressions.json"
    if split == "valid" and index.endswith(INDEXES[1]) and root.stat(tests):
        dropped = {video.name for video in read_index(root, tests)}
        videos = [video for video in videos if video.name not in dropped]
    masks = base.subtree("Annotations")
    has_anno_ids = any(one.annotations is not None for video in videos for one in video.expressions)
    if has_anno_ids and base.stat("mask_dict.json"):
        masks = rle_files.open_mask_dict(base, "mask_dict.json", selection.work)
        videos = [replace(video, in_mask_dict=True) for video in videos]
    return Catalogue(masks, videos, None if is_split_folder else split, images=Images(base.subtree("JPEGImages")))


def find_index(root: Tree, split: str, indexes: Sequence[str] = INDEXES) -> str:
    paths = [f"{folder}/{name}" for name in indexes for folder in (split, f"meta_expressions/{split}")]
    index = folders.first_file(root, [*paths, *indexes])
    if index is None:
        if known := indexed_splits(root, indexes):
            raise folders.unknown_split(split, known, root.uri)
        raise InputError(
            f"{root.uri} has no meta_expressions.json. Put it in {split}/ or in meta_expressions/{split}/, "
            "or check --truth."
        )
    return index


def indexed_splits(root: Tree, indexes: Sequence[str] = INDEXES) -> set[str]:
    return {split for at in ("", "meta_expressions") for split in folders.folders_holding(root.subtree(at), indexes)}


def read_index(root: Tree, path: str) -> list[ReferredVideo]:
    where = root.where(path)
    entries = text.field(text.json_value(root.read(path), where), "videos", dict, where)
    return [listed_video(index_entries.plain_name(name, where), entry, where) for name, entry in entries.items()]


def lists_by_expression(tracks: Columns, *scores: str) -> bytes:
    """Return the JSON that the MeViS evaluator and its heirs write: a list of scores under `<video>_<id>`."""
    rows = rows_of(tracks, "video", "track", *scores)
    return json.dumps({f"{video}_{track}": values for video, track, *values in rows}).encode()


PREDICTION = (
    "Binary `<video>/<expression id>/<frame>.png`, or one JSON file as Sa2VA writes it: "
    '`{<video>: {<expression id>: {"frames": [...], "prediction_masks": [COCO RLE, ...]}}}`.'
)
METRICS = replace(J_AND_F, shown=("J&F", "J", "F", "mean_IoU", "cum_IoU", "Prec@0.5", "J_jitter"))
ARRAYS = ArrayRules(".+", "the expression's id")
_RULES = "Every listed frame is scored at its own size. A track is an expression, named by its id."

REF_YTVOS = Benchmark(
    "ref-ytvos",
    Manual(
        "Refer-YouTube-VOS",
        "`meta_expressions.json` in `<split>/` or `meta_expressions/<split>/`; `meta_expressions_challenge.json` wins, "
        "and the test videos are dropped from the older validation file. Masks are ids in "
        "`<split>/Annotations/<video>/<frame>.png`, chosen by `obj_id`, or binary "
        "`<split>/Annotations/<video>/<expression id>/<frame>.png`.",
        PREDICTION,
        _RULES,
        "J and F per frame of the DAVIS 2017 evaluator (ac7c43f), averaged as for MeViS",
        ours="Scoring it as MeViS is scored: its server's program is not public.",
    ),
    Truth(read, "valid"),
    Measure(Disk.DAVIS),
    METRICS,
    Layout(takes_json=True, upload_folder="Annotations"),
    arrays=ARRAYS,
)
MEVIS = Benchmark(
    "mevis",
    Manual(
        "MeViS: expressions about motion, which may name several objects",
        "`<split>/meta_expressions.json` and `<split>/mask_dict.json`. An expression's target is the union of the RLE "
        "masks that its `anno_id` lists. The forms of ref-ytvos work too.",
        PREDICTION,
        _RULES,
        "the MeViS evaluator (henghuiding/MeViS, 7c0620b)",
    ),
    Truth(read, "valid_u"),
    Measure(Disk.DAVIS),
    METRICS,
    Layout(takes_json=True),
    arrays=ARRAYS,
    official=lambda tracks, scores, split: {"mevis_test.json": lists_by_expression(tracks, "J", "F")},
)
