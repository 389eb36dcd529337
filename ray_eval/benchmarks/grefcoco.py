"""gRefCOCO: sentences that name one object, several or none. A model may decline a sentence."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from ray_eval.counting.columns import PRED_AREA, TRUTH_AREA
from ray_eval.errors import InputError
from ray_eval.masks.coco_polygons import CocoPolygons
from ray_eval.masks.runs import Masks
from ray_eval.protocol import index_entries
from ray_eval.protocol.array_rules import Addition, ArrayRules
from ray_eval.protocol.benchmark import Benchmark, Manual, SubsetScores
from ray_eval.protocol.clips import Target
from ray_eval.protocol.match import EachFrame
from ray_eval.protocol.measure import PROTOCOL, AtEitherSize, ExtraColumn
from ray_eval.protocol.metrics import Metrics, never_visible
from ray_eval.protocol.sentences import references
from ray_eval.protocol.sentences.predictions import SentenceLayout
from ray_eval.protocol.true_masks import TrueBatch
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Selection
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.two_sizes import TwoSizes
from ray_eval.scores import images
from ray_eval.scores.frames import Columns, ratio, select
from ray_eval.scores.subsets import SummedScore, mean_of
from ray_eval.scores.tracks import Tracks
from ray_eval.storage import Tree, json_sieve, text

_REFERENCES = "grefs(unc).json"
_SPLIT_AS_TEXT = b'"split": "', b'"split":"'
_THRESHOLDS = 0.7, 0.8, 0.9


def read(tree: Tree, selection: Selection) -> Catalogue:
    (folder, photos), split = references.folder_of("grefcoco", tree), selection.split or ""
    return references.catalogue(folder, photos, _references(folder, split), split, _polygons, keeps_overlaps=True)


def _references(folder: Tree, split: str) -> list[references.Reference]:
    data, where = folder.read(_REFERENCES), folder.where(_REFERENCES)
    entries = json_sieve.sifted(data, where, 2, "split", [split])
    found = references.by_split(entries, where, is_sifted=True)
    # Sifting also empties an entry whose split is no text. Only a file that may have one is parsed whole.
    if split not in found or not any(data.count(spelling) == len(entries) for spelling in _SPLIT_AS_TEXT):
        found = references.by_split(text.json_value(data, where), where)
    if split not in found:
        raise folders.unknown_split(split, found, folder.uri)
    return [references.reference(entry, place, _annotations(entry, place)) for place, entry in found[split]]


def _annotations(entry: dict[str, Any], place: str) -> tuple[int, ...]:
    listed = text.field(entry, "ann_id", list | int, place)
    ids = listed if isinstance(listed, list) else [listed]
    if not ids or not all(isinstance(one, int) for one in ids):
        raise InputError(
            f"{place}: `ann_id` is not a list of ids, nor [-1] for no target. Download the data set again."
        )
    return () if ids == [-1] else tuple(ids)


def _polygons(annotation: dict[str, Any], place: str) -> list[Any]:
    """Return none for a crowd; and for others, all but those with an odd count or under three points."""
    polygons = [] if index_entries.is_crowd(annotation, place) else references.polygons(annotation, place)
    return [one for one in polygons if not (isinstance(one, list) and (len(one) % 2 or len(one) < 6))]


class _WithAnswers(AtEitherSize):
    """The polygons are filled anew at the square size. Each row says whether it has no target, and was declined."""

    def resized_truth(self, batch: TrueBatch, sizes: np.ndarray) -> Masks:
        [polygons] = batch.part.sources
        if not isinstance(polygons, CocoPolygons):
            raise InputError(
                f"{batch.clip.video}: the prediction is 480 x 480, and the truth is not. The official code fills the "
                "polygons at that size, which no resizing of a mask equals. Give the truth as it was filled there."
            )
        return polygons.drawn_at([*map(tuple, sizes.tolist())])

    def rows(self, batch: TrueBatch, target: Target, pred: Masks, pairs: np.ndarray, device: str) -> np.ndarray:
        rows = super().rows(batch, target, pred, pairs, device)
        flags, without_target = target.variant or {}, batch.clip.details
        for sentence, [row] in zip(batch.part.frames, rows, strict=True):
            # Arrays come without an index, so there an empty truth means no target.
            row[self.place_of("no_target")] = (
                not row[TRUTH_AREA] if without_target is None else sentence in without_target
            )
            row[self.place_of("declined")] = flags.get(sentence, not row[PRED_AREA])
        return rows


@dataclass(frozen=True)
class _ArraysWithFlags(ArrayRules):
    def target(self, added: Addition) -> Target:
        flags = None if added.declined is None else {"0": added.declined}  # an array's frames are named by position
        return Target(added.video, super().target(added).track, flags)


def frame_scores(frames: Columns) -> Columns:
    """A missing prediction does not decline."""
    declined = frames["declined"] & ~frames["missing"]
    overlap = ratio(frames["intersection"], frames["union"], 0)
    return {"declined": declined, "IoU": np.where(declined, frames["no_target"], overlap)}


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
    no_target, declined = frames["no_target"], frames["declined"]
    return images.track_scores(frames, tracks) | {
        "no_target": no_target,
        "declined": declined,
        "N_acc": tracks.mean(declined, no_target),
        "T_acc": tracks.mean(~declined & ~frames["missing"], ~no_target),
    }


def _cumulative_terms(tracks: Columns) -> tuple[np.ndarray, np.ndarray]:
    declined = tracks["declined"]
    return np.where(declined, 0, tracks["intersection"]), np.where(declined & tracks["no_target"], 0, tracks["union"])


def _precision(threshold: float) -> SummedScore:
    def terms(tracks: Columns) -> tuple[np.ndarray, np.ndarray]:
        return (tracks["IoU"] >= threshold) & ~tracks["no_target"], ~tracks["no_target"]

    return SummedScore(f"Pr@{threshold}", terms)


def _official_files(tracks: Columns, scores: SubsetScores, split: str) -> dict[str, bytes]:
    def percent(name: str) -> float | None:
        return None if (value := scores["all"][name]) is None else 100 * value

    results = {
        "gIoU": percent("mean_IoU"),
        "cIoU": percent("cum_IoU"),
        **{name: scores["all"][name] for name in ("T_acc", "N_acc")},
        **{f"Pr@{threshold}": percent(f"Pr@{threshold}") for threshold in _THRESHOLDS},
    }
    return {f"grefcoco_unc_{split}_results.json": json.dumps([["grefcoco", results]], indent=4).encode()}


GREFCOCO = Benchmark(
    "grefcoco",
    Manual(
        "gRefCOCO: sentences for one object in an image, several or none",
        "The folder `grefcoco`, or its parent, with `instances.json` and `grefs(unc).json`. The splits are `val`, "
        "`testA`, `testB` and `train`.",
        'Binary `<sent_id>.png`, or one JSON file: `[{"sent_id": <number>, "segmentation": <COCO RLE>, "no_target": '
        "<true or false>}, ...]`. `no_target` says whether the model declines the sentence, and may be left out.",
        "The video is the image id, and a track is a sentence. Its truth is the union of its objects' polygons, "
        "without crowds. For predictions of 480 x 480 the polygons are filled at that size, as by the official code. "
        "Predictions of the images' sizes are scored as they are, as by GSVA and Sa2VA. The result says which protocol "
        "was used, and a mix is refused. A sentence without a target scores IoU 1 if it is declined, and otherwise 0; "
        "a declined target scores 0. `N_acc` is the share of the former that are declined, and `T_acc` the share of "
        "targets that are not. `Pr@t` counts IoU >= t among targets. Papers call `mean_IoU` gIoU, and `cum_IoU` cIoU.",
        "the ReLA evaluator (henghuiding/ReLA, 3ca9551)",
        ours="The predictions' layout. Without a flag, an empty mask declines, and a warning says so. A missing "
        "prediction is wrong in both accuracies. If all sentences have a target `N_acc` is null, where the official "
        "code prints 0 for both.",
    ),
    Truth(read, "val"),
    _WithAnswers(
        extras=(PROTOCOL, ExtraColumn("no_target", None, np.bool_), ExtraColumn("declined", None, np.bool_)),
        two_sizes=TwoSizes(480, "GSVA and Sa2VA", "the official code"),
    ),
    Metrics(
        frame_scores,
        track_scores,
        (
            images.MEAN_IOU,
            SummedScore("cum_IoU", _cumulative_terms),
            *map(mean_of, ("N_acc", "T_acc")),
            *map(_precision, _THRESHOLDS),
            images.COUNT,
        ),
        ("mean_IoU", "cum_IoU", "N_acc", "T_acc", "Pr@0.7", "Pr@0.8", "Pr@0.9", "count"),
        (mean_of("IoU"),),
        warnings=lambda tracks: never_visible(select(tracks, ~tracks["no_target"])),
        noun="image",
    ),
    SentenceLayout(takes_flags=True, unread_columns=("no_target",)),
    EachFrame(),
    _ArraysWithFlags(".+", "the sent_id", single_frame=True, may_decline=True),
    official=_official_files,
)
