"""Refer-YouTube-VOS and MeViS: a track is an expression."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ray_eval.counting import Disk
from ray_eval.errors import InputError
from ray_eval.protocol import faults, index_entries, rle_files
from ray_eval.protocol.array_rules import ArrayRules
from ray_eval.protocol.benchmark import Benchmark, Manual
from ray_eval.protocol.measure import Measure
from ray_eval.protocol.metrics import J_AND_F
from ray_eval.protocol.predictions.layout import Layout
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, Labels, NotInTruth, Selection
from ray_eval.protocol.truth.expressions import ReferredVideo, listed_video, wordings_of
from ray_eval.protocol.truth.part import Truth
from ray_eval.scores.frames import Columns, rows_of
from ray_eval.storage import Tree, text

# The challenge file wins: the older one also lists the test videos.
LATER_INDEXES = tuple(f"meta_expressions_{release}.json" for release in ("v2", "v2_release", "release"))
INDEXES = ("meta_expressions_challenge.json", "meta_expressions.json", *LATER_INDEXES)
_TEST_INDEX = "meta_expressions/test/meta_expressions.json"
_WITH_TEST_VIDEOS = 507


def read(tree: Tree, selection: Selection, own: Sequence[str]) -> Catalogue:
    """`own` are the paths that tell this data set from others, with `{}` for the split."""
    if (root := _root_of(tree, selection, INDEXES, own)) is None:
        masks, names = folders.videos_in(folders.folder_of_videos(tree, object_folders=True))
        return Catalogue(masks, [ReferredVideo(name, "", ()) for name in names], None)
    return read_indexed(root, selection, INDEXES)


def _root_of(tree: Tree, selection: Selection, indexes: Sequence[str], own: Sequence[str]) -> Tree | None:
    markers = {selection.split or "", "meta_expressions", "train", "valid", "valid_u", *indexes}
    return folders.find_root(tree, markers, [path.format(selection.split) for path in own])


def read_indexed(tree: Tree, selection: Selection, indexes: Sequence[str]) -> Catalogue:
    """Return the catalogue of the first of the `indexes` that the split has."""
    split, root = selection.split or "", _root_of(tree, selection, indexes, [f"{{}}/{indexes[0]}"]) or tree
    index, *passed_over = find_indexes(root, split, indexes)
    is_split_folder = index in indexes
    base = root if is_split_folder else root.subtree(split)
    videos = read_index(root, index)
    if split == "valid" and index.endswith(INDEXES[1]) and root.stat(_TEST_INDEX):
        dropped = {video.name for video in read_index(root, _TEST_INDEX)}
        videos = [video for video in videos if video.name not in dropped]
    masks = base.subtree("Annotations")
    has_anno_ids = any(one.annotations is not None for video in videos for one in video.expressions)
    if has_anno_ids and base.stat("mask_dict.json"):
        masks = rle_files.open_mask_dict(base, "mask_dict.json", selection.work)
        videos = [replace(video, in_mask_dict=True) for video in videos]
    elif has_anno_ids and (other := folders.first_file(base, ["mask_dict.pkl", "mask_dict.pickle"])):
        raise InputError(f"{base.where(other)} is a pickle, which is never loaded. Save its content as mask_dict.json.")
    labels, images = Labels(wordings=wordings_of(videos)), Images(base.subtree("JPEGImages"))
    found = Catalogue(masks, videos, None if is_split_folder else split, labels=labels, images=images)
    later = [path for path in passed_over if path.endswith(LATER_INDEXES)]
    warnings = [
        f"{root.where(index)} is read, and not {path} beside it. Move away the one that is not meant." for path in later
    ]
    return replace(found, warnings=warnings, advice=_about_test_videos(len(videos), root.where(index)))


def _about_test_videos(videos: int, index: str) -> dict[str, str]:
    if videos != _WITH_TEST_VIDEOS:
        return {}
    return {
        faults.MISSING: f"{index} lists {videos} videos, as Refer-YouTube-VOS's first release does: the 202 that its "
        f"server scores, and the 305 of its test split. If the dump has those 202, nothing is lost. Put {_TEST_INDEX} "
        "into the truth, whose videos are then dropped, or list the 202 with --videos."
    }


def find_indexes(root: Tree, split: str, indexes: Sequence[str]) -> list[str]:
    """Return the paths of the split's index files, the one to read first. There is at least one."""
    places = split, f"meta_expressions/{split}"
    files = dict(zip([*places, ""], (files for _, files in root.names_many([*places, ""])), strict=True))
    found = [f"{folder}/{name}" for name in indexes for folder in places if name in files[folder]]
    found = found or [name for name in indexes if name in files[""]]
    if not found:
        if known := indexed_splits(root, indexes):
            raise folders.unknown_split(split, known, root.uri)
        raise NotInTruth(
            f"{root.uri} has no meta_expressions.json. Put it in {split}/ or in meta_expressions/{split}/, "
            "or check --truth."
        )
    return found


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
    Truth(partial(read, own=["meta_expressions/{}", f"{{}}/{INDEXES[0]}"]), "valid"),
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
    Truth(partial(read, own=[f"{{}}/{name}" for name in INDEXES[1:]]), "valid_u"),
    Measure(Disk.DAVIS),
    METRICS,
    Layout(takes_json=True),
    arrays=ARRAYS,
    official=lambda tracks, scores, split: {"mevis_test.json": lists_by_expression(tracks, "J", "F")},
)
