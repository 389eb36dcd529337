"""OVIS: YouTube-VIS's protocol, with three more subsets by how much of an object is hidden."""

import re
import reprlib
from dataclasses import replace
from typing import Any

from ray_eval.benchmarks import ytvis
from ray_eval.errors import InputError
from ray_eval.protocol import rle_files
from ray_eval.protocol.benchmark import Manual
from ray_eval.protocol.instances.annotations import per_frame, read_annotations
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, NotInTruth, Selection
from ray_eval.storage import Tree

_WORTH = {"no_occlusion": 0, "slight_occlusion": 0.25, "severe_occlusion": 0.75}
_OCCLUSIONS = {"occlusion_slight": (0, 0.25), "occlusion_moderate": (0.25, 0.5), "occlusion_heavy": (0.5, 1)}
_SUBSETS = *ytvis.SIZES, *_OCCLUSIONS
_FILE = re.compile(r"annotations_(.+)\.json")


def read(tree: Tree, selection: Selection) -> Catalogue:
    """A file that is named as the truth is scored whole, so it has no split."""
    if rle_files.is_json_file(tree):
        return ytvis.catalogue_of(read_annotations(tree, "", selection.work), _SUBSETS, _subsets_of)
    split, path = selection.split or "", f"annotations_{selection.split}.json"
    root = folders.find_root(tree, {path, *(f"annotations_{name}.json" for name in ("train", "valid", "test"))})
    if root is None:
        raise NotInTruth(f"{tree.uri} has no {path}. Give --truth that file.")
    splits = [found[1] for name in folders.names_in(root)[1] if (found := _FILE.fullmatch(name))]
    if split not in splits:
        raise folders.unknown_split(split, splits, root.uri)
    catalogue = ytvis.catalogue_of(read_annotations(root, path, selection.work), _SUBSETS, _subsets_of)
    return replace(catalogue, split=split, images=Images(root.subtree(split)))


def _subsets_of(annotation: dict[str, Any], place: str) -> list[str]:
    """Both ends of each range are included, so a track may count in two."""
    occlusion = _occlusion(annotation, place)
    by_occlusion = [name for name, (least, most) in _OCCLUSIONS.items() if least <= occlusion <= most]
    return ytvis.sizes_of(annotation, place) + by_occlusion


def _occlusion(annotation: dict[str, Any], place: str) -> float:
    """Return the mean worth of the more occluded half of the track's frames."""
    entries = [entry for entry in per_frame(annotation, "occlusion", place) if entry is not None]
    if not entries:
        raise InputError(f"{place}: `occlusion` says nothing of any frame. Correct the entry, or score it as ytvis.")
    for entry in entries:
        if not isinstance(entry, str) or entry not in _WORTH:
            raise InputError(f"{place}: `occlusion` cannot hold {reprlib.repr(entry)}. Use null, {', '.join(_WORTH)}.")
    upper_half = sorted(_WORTH[entry] for entry in entries)[len(entries) // 2 :]
    return sum(upper_half) / len(upper_half)


OVIS = replace(
    ytvis.YTVIS,
    name="ovis",
    manual=Manual(
        "OVIS: occluded instances with categories and confidences",
        "`annotations_<split>.json`, as for `ytvis`, with an `occlusion` for each frame of each annotation. `--truth` "
        "may name the file itself. One without annotations, as handed out for the server, can be checked and packed "
        "but not scored.",
        ytvis.YTVIS.manual.prediction,
        "All is as for `ytvis`, with three more subsets. A frame's occlusion is 0, 0.25 or 0.75, and a track's is the "
        "mean of its more occluded half. It counts in `occlusion_slight` up to 0.25, in `occlusion_moderate` from "
        "0.25 to 0.5, and in `occlusion_heavy` from 0.5, ends included. Their `AP` is the papers' AP_SO, AP_MO and "
        "AP_HO. A prediction that matches nothing is false in all three.",
        "the OVIS evaluator (qjy981010/cocoapi, 886baff)",
        ours="Those of `ytvis`.",
        subsets={
            **ytvis.YTVIS.manual.subsets,
            **{
                name: f"tracks with an occlusion of {least} to {most}, in the more hidden half of their frames"
                for name, (least, most) in _OCCLUSIONS.items()
            },
        },
    ),
    truth=replace(ytvis.YTVIS.truth, read=read),
    metrics=replace(ytvis.YTVIS.metrics, subsets=replace(ytvis.SUBSET_RULES, own=(*_SUBSETS, ytvis.CATEGORIES))),
)
