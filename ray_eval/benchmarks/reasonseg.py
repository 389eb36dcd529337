"""ReasonSeg: one query for each image, whose target takes reasoning to find."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.masks import opencv_polygons
from ray_eval.masks.opencv_polygons import PaintedPolygons
from ray_eval.masks.runs import Masks, without
from ray_eval.problems import samples
from ray_eval.protocol import index_entries, photos
from ray_eval.protocol.array_rules import ArrayRules
from ray_eval.protocol.benchmark import Benchmark, Manual
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.measure import AlignedMasks, Measure
from ray_eval.protocol.metrics import Metrics
from ray_eval.protocol.true_masks import TrueBatch
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import (
    RESTORE,
    Catalogue,
    Images,
    Labels,
    NotInTruth,
    Selection,
    TruthError,
    Wording,
    as_words,
)
from ray_eval.protocol.truth.part import Truth
from ray_eval.scores import images
from ray_eval.scores.frames import region_j
from ray_eval.scores.subsets import CUMULATIVE_IOU, mean_of
from ray_eval.storage import Files, Tree, text

_SPLITS, _SUBSETS = ("train", "val", "test"), ("short", "long")
_TRACK = "0"  # only an image's first text is scored
_TARGET, _VOID = 1, 2


@dataclass(frozen=True)
class _Image:
    name: str
    shapes: bytes
    has_void: bool
    folders = ("",)

    def clips(self, tree: Tree) -> list[Clip]:
        try:
            with tree.stream(f"{self.name}.jpg") as file:
                size = photos.upright_size(file)
        except ValueError as error:
            raise TruthError("images of unknown size", RESTORE, "", [f"{self.name}.jpg"], str(error)) from None
        colours = (_TARGET, _VOID) if self.has_void else (_TARGET,)
        sources = tuple(PaintedPolygons(*size, (self.shapes,), colour) for colour in colours)
        clip = Clip(self.name, self.name, sources, "binary", (Target("", _TRACK),), size=size)
        return [replace(clip, other_masks=(("void", (1,)),)) if self.has_void else clip]


def read(tree: Tree, selection: Selection) -> Catalogue:
    split, root = selection.split or "", folders.find_root(tree, _SPLITS, [selection.split or ""])
    if root and split not in (known := folders.names_in(root)[0]):
        raise folders.unknown_split(split, set(known).intersection(_SPLITS), root.uri)
    folder = (root.subtree(split) if root else tree).loaded([""])
    files, videos, tags, wordings = _annotation_files(folder), [], {}, {}
    fetched = storage.fetch(files.take(slice(at, at + 1)) for at in range(len(files)))
    for file, [data] in zip(files.names, fetched, strict=True):
        if isinstance(data, InputError):
            raise data
        where = folder.where(file)
        name = index_entries.plain_name(file.removesuffix(".json"), where)
        if (name, _TRACK) in tags:
            raise InputError(f"{where} is in its archive twice. Pack the archive again with one copy.")
        entry = text.json_value(_as_utf8(data), where)
        videos.append(_image(name, entry, where))
        tags[name, _TRACK] = ("long" if text.field(entry, "is_sentence", bool, where) else "short",)
        words = text.field(entry, "text", list | str, where)
        wordings[name, _TRACK] = Wording(as_words(words if isinstance(words, str) else next(iter(words), "")))
    labels = Labels(tags, wordings=wordings)
    return Catalogue(
        folder, videos, split if root else None, _SUBSETS, labels, Images(folder, "{video}.jpg", are_turned=True)
    )


def _annotation_files(folder: Tree) -> Files:
    """Return the JSON files, once each is known to have its image, and each image its JSON file."""
    listing = folder.list("")
    names = listing.files.names if listing else []
    jpegs, jsons = ({name.removesuffix(end) for name in names if name.endswith(end)} for end in (".jpg", ".json"))
    if not (listing and jsons):
        raise NotInTruth(
            f"{folder.uri} has no <name>.json files. Give --truth the folder that holds ReasonSeg's splits."
        )
    if lacking := sorted([*(f"{name}.json" for name in jpegs - jsons), *(f"{name}.jpg" for name in jsons - jpegs)]):
        raise InputError(
            f"{folder.uri} lacks {len(lacking)} halves of an image and its JSON: {samples(lacking)}. {RESTORE}"
        )
    return listing.files.take([at for at, name in enumerate(names) if name.endswith(".json")])


def _as_utf8(data: bytes) -> bytes:
    """Some of the download's files are in Windows-1252."""
    with contextlib.suppress(InputError):
        return text.decode(data, "").encode(errors="replace")
    return data.decode("cp1252", "replace").encode()


def _image(name: str, entry: Any, where: str) -> _Image:
    records, colours = [], []
    for number, shape in enumerate(text.field(entry, "shapes", list, where), 1):
        place = f"{where}, shape {number}"
        if (label := text.field(shape, "label", str, place).lower()) != "flag":
            colours.append(_VOID if "ignore" in label else _TARGET)
            try:
                records.append(opencv_polygons.record(colours[-1], text.field(shape, "points", list, place)))
            except ValueError as error:
                raise InputError(f"{place}: in `points`, {error}. Download the data set again.") from None
    return _Image(name, b"".join(records), _VOID in colours)


class _WithoutVoid(Measure):
    def aligned(self, batch: TrueBatch, target: Target, pred: Masks) -> AlignedMasks:
        masks = super().aligned(batch, target, pred)
        # An array of truth may well cover the void too, as 255 does in the official code's.
        return (
            AlignedMasks(*(without(side, batch.named("void")) for side in masks)) if batch.clip.other_masks else masks
        )


REASONSEG = Benchmark(
    "reasonseg",
    Manual(
        "ReasonSeg: queries on images that need reasoning",
        "`<split>/<name>.jpg`, each with its `<name>.json`. Only the JPEG's header is read, for its size as its "
        "EXIF orientation turns it.",
        "Binary `<name>.png`, at the image's size.",
        "Each image is one track, named `0`. Its polygons are drawn as OpenCV 4.8 draws them, from the largest to the "
        "smallest, each over the last. Those labelled `ignore` are void, and are cleared from the prediction. Two "
        "empty masks score IoU 1. The subset `long` has the queries that are sentences, and `short` the others. "
        "Papers call `mean_IoU` gIoU, and `cum_IoU` cIoU.",
        "the LISA evaluator (dvlab-research/LISA, 3cb2d43), whose 32-bit sums differ in about the sixth decimal",
        ours="The predictions' layout. Of two shapes with as many pixels, the earlier in the file is on top.",
        subsets={"short": "queries that are a phrase", "long": "queries that are a sentence"},
    ),
    Truth(read, "val"),
    _WithoutVoid(),
    Metrics(
        lambda frames: {"IoU": region_j(frames)},
        images.track_scores,
        (images.MEAN_IOU, CUMULATIVE_IOU, images.COUNT),
        ("mean_IoU", "cum_IoU", "count"),
        (mean_of("IoU"),),
        noun="image",
    ),
    arrays=ArrayRules(f"{_TRACK}?", "none", _TRACK, one_of=_SUBSETS, other_masks=("void",), single_frame=True),
)
