"""ReVOS: expressions that refer to an object, that need reasoning to find it, or that have no target."""

import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ray_eval.benchmarks import referring
from ray_eval.counting import Disk
from ray_eval.errors import InputError
from ray_eval.problems import counted
from ray_eval.protocol import index_entries, rle_files
from ray_eval.protocol.benchmark import Benchmark, Manual, SubsetScores
from ray_eval.protocol.clips import Clip, TrackKey
from ray_eval.protocol.measure import Measure, area_of
from ray_eval.protocol.metrics import J_AND_F, Balanced, Metrics
from ray_eval.protocol.predictions.layout import Layout
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import RESTORE, Catalogue, Images, Labels, NotInTruth, Selection
from ray_eval.protocol.truth.expressions import ReferredVideo, listed_video, wordings_of
from ray_eval.protocol.truth.part import Truth
from ray_eval.scores import j_and_f
from ray_eval.scores.frames import Columns, pixels, ratio, rows_of
from ray_eval.scores.subsets import mean_of
from ray_eval.scores.tracks import Tracks
from ray_eval.storage import Files, Tree, text

_MASKS, _FOREGROUND = "mask_dict.json", "mask_dict_foreground.json"
_INDEX = re.compile(r"meta_expressions_(.+)_\.json")
_SUBSETS = "referring", "reasoning", "no_target"  # by type_id
_OFFICIAL_SCORES = {"J": "J", "F": "F", "A": "A", "R": "R", "JF": "J&F"}


@dataclass(frozen=True)
class VideoWithForeground:
    video: ReferredVideo
    foreground: tuple[Files, ...]  # as many layers as the longest list of masks in one frame

    @property
    def name(self) -> str:
        return self.video.name

    @property
    def folders(self) -> list[str]:
        return self.video.folders

    def clips(self, tree: Tree) -> list[Clip]:
        [clip] = self.video.clips(tree)
        layers = tuple(range(len(clip.sources), len(clip.sources) + len(self.foreground)))
        return [replace(clip, sources=(*clip.sources, *self.foreground), other_masks=(("foreground", layers),))]


def read(tree: Tree, selection: Selection) -> Catalogue:
    root = folders.find_root(tree, {_MASKS, _FOREGROUND})
    if root is None:
        raise NotInTruth(f"{tree.uri} has no {_MASKS}. Give --truth the folder that holds ReVOS's JSON files.")
    indexes = {found[1]: name for name in folders.names_in(root)[1] if (found := _INDEX.fullmatch(name))}
    if selection.split not in indexes:
        raise folders.unknown_split(selection.split, indexes, root.uri)
    path = indexes[selection.split]
    where, videos, tags = root.where(path), [], dict[TrackKey, tuple[str, ...]]()
    foreground = rle_files.converted(root, _FOREGROUND, selection.work, "{", _foreground_layers)
    for key, entry in text.field(text.json_value(root.read(path), where), "videos", dict, where).items():
        video = replace(listed_video(index_entries.plain_path(key, where), entry, where), in_mask_dict=True)
        videos.append(VideoWithForeground(video, _foreground_of(video, foreground)))
        for name, expression in entry["expressions"].items():
            place = f"{where}, video {key}, expression {name}"
            if (kind := text.field(expression, "type_id", int, place)) not in range(len(_SUBSETS)):
                raise InputError(f"{place}: `type_id` cannot be {kind}. It is 0, 1 or 2.")
            tags[key, name] = (_SUBSETS[kind],)
    masks, images = rle_files.open_mask_dict(root, _MASKS, selection.work), Images(root.subtree("JPEGImages"))
    labels = Labels(tags, wordings=wordings_of(one.video for one in videos))
    return Catalogue(masks, videos, selection.split, _SUBSETS, labels, images)


def _foreground_layers(entries: Iterator[Any], where: str) -> Iterator[rle_files.Member]:
    for [video], entry in entries:
        listed = text.field(entry, "masks_rle", list, f"{where}, video {video}")
        by_frame = [masks if isinstance(masks, list) else [masks] for masks in listed]
        for layer in range(max(map(len, [[None], *by_frame]))):
            masks = [some[layer] if layer < len(some) else None for some in by_frame]
            yield from rle_files.records(f"{index_entries.plain_path(video, where)}/layer {layer}", masks)


def _foreground_of(video: ReferredVideo, foreground: Tree) -> tuple[Files, ...]:
    paths = (f"{video.name}/layer {layer}" for layer in itertools.count())
    layers = tuple(listing.files for listing in itertools.takewhile(bool, map(foreground.list, paths)) if listing)
    found, frames = len(layers[0]) if layers else 0, video.joined_frames.count("/") + 1
    if found != frames:
        counts = f"{counted(found, 'mask')} for {counted(frames, 'frame')}"
        raise InputError(f"{foreground.uri}, video {video.name}: {counts}. {RESTORE}")
    return layers


def frame_scores(frames: Columns) -> Columns:
    """The official code takes grey levels for 0 and 1, so files of 0 and 255 get R_255 where others get R."""
    wrong, present = (frames["pred_area"] - frames["intersection"]).astype(np.int64), ~frames["missing"]
    scores = {"A": 1 - ratio(frames["union"] - frames["intersection"], pixels(frames), 0)}
    for name, level in (("R", 1), ("R_255", 255)):
        scores[name] = np.maximum(1 - level * wrong / (frames["foreground_area"] + 1e-6), 0)
    return j_and_f.frame_scores(frames) | {name: score * present for name, score in scores.items()}


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
    return j_and_f.track_scores(frames, tracks) | {name: tracks.mean(frames[name]) for name in ("A", "R", "R_255")}


def _official_files(tracks: Columns, scores: SubsetScores, split: str) -> dict[str, bytes]:
    """Return them as from files of 0 and 1. Each track's percent is rounded before the means are taken."""
    rounded = {name: np.round(100 * tracks[ours], 2) for name, ours in _OFFICIAL_SCORES.items()}
    kinds = np.array([_SUBSETS.index(tags[0]) for tags in tracks["subsets"]])
    halves: list[dict[str, Any]] = [
        {name: column[kinds == kind].mean().item() if kind in kinds else None for name, column in rounded.items()}
        for kind in (0, 1)
    ]
    for half in halves:
        half["JF"] = None if half["J"] is None else (half["J"] + half["F"]) / 2
    overall = {name: None if None in (both := [half[name] for half in halves]) else np.mean(both) for name in rounded}
    means = {"referring": halves[0], "reason": halves[1], "overall": overall}
    columns = "J", "F", "JF", "A", "R"
    rows = [
        [video, track, words, f"{video}_{track}", *values, kind]
        for video, track, words, kind, *values in rows_of(
            tracks | rounded | {"kind": kinds}, "video", "track", "text", "kind", *columns
        )
    ]
    return {
        f"revos_{split}.json": json.dumps(means, indent=4).encode(),
        f"revos_{split}.csv": text.csv_bytes([["video_name", "exp_id", "exp", "videxp", *columns, "type_id"], *rows]),
    }


REVOS = Benchmark(
    "revos",
    Manual(
        "ReVOS: expressions that refer to objects, or need reasoning to find them",
        "`meta_expressions_<split>_.json`, `mask_dict.json` and `mask_dict_foreground.json`, side by side. A video's "
        "name is a path, such as `LV-VIS/train/00053`.",
        referring.PREDICTION,
        "Every listed frame is scored. `A` is the share of pixels that are right. `R`, the robustness, is 1 less the "
        "wrongly predicted pixels over the area of all objects. The official code prints `R` for files of 0 and 1 "
        "and for JSON, but `R_255`, which is tens of points lower, for files of 0 and 255; both are given here, "
        "whatever the files hold. Each score of `all` is the mean of those of `referring` and `reasoning`, and "
        "expressions without a target are not in it.",
        "the ReVOS evaluator (cilinyan/VISA, ec158fd)",
        ours="The subset `no_target`; and uniting an expression's masks, which the official code adds up.",
        subsets={
            "all": "the mean of referring and reasoning",
            "referring": "expressions that describe their target outright",
            "reasoning": "expressions whose target takes reasoning or knowledge to find",
            "no_target": "expressions that fit no object",
        },
    ),
    Truth(read, "valid"),
    Measure(Disk.DAVIS, extras=(area_of("foreground"),)),
    Metrics(
        frame_scores,
        track_scores,
        (*j_and_f.SCORES, *map(mean_of, ("A", "R", "R_255"))),
        ("J&F", "J", "F", "A", "R", "R_255"),
        J_AND_F.curves,
        "`all` is the mean of referring and reasoning. The official code prints R_255 as R for masks of 0 and 255.",
        Balanced(halves=(_SUBSETS[0], _SUBSETS[1])),
    ),
    Layout(takes_json=True),
    arrays=replace(referring.ARRAYS, one_of=_SUBSETS, other_masks=("foreground",)),
    official=_official_files,
)
