"""Refer-YouTube-VOS and MeViS: a track is an expression, and its truth comes in one of three forms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ray_eval.benchmarks import layout
from ray_eval.benchmarks.accents import list_folder, spellings
from ray_eval.benchmarks.clips import Catalogue, Clip, Selection, Target, TruthError
from ray_eval.benchmarks.frame_names import masks_among, natural_key
from ray_eval.benchmarks.label_video import RESTORE, listed_frames, only_white, refuse_strays, true_frames
from ray_eval.benchmarks.protocol import REFERRING, Benchmark, Manual
from ray_eval.benchmarks.rle_files import open_mask_dict
from ray_eval.errors import InputError
from ray_eval.storage import Tree, text

# The challenge file wins: the older one also lists the test videos.
INDEXES = ("meta_expressions_challenge.json", "meta_expressions.json")
_WITHOUT_TRUTH = "expressions without truth"


@dataclass(frozen=True)
class Expression:
    name: str
    objects: tuple[int, ...] | None = None  # ids in the video's PNG files
    annotations: tuple[str, ...] | None = None  # keys of mask_dict.json


@dataclass(frozen=True)
class ReferredVideo:
    """Without frames or expressions, they are those that the truth has."""

    name: str
    joined_frames: str
    expressions: tuple[Expression, ...]
    in_mask_dict: bool = False

    @property
    def folders(self) -> list[str]:
        if self.in_mask_dict:
            return list(dict.fromkeys(key for expression in self.expressions for key in expression.annotations or ()))
        return spellings(self.name)

    def clips(self, tree: Tree) -> list[Clip]:
        if self.in_mask_dict:
            return [self._from_mask_dict(tree)]
        listing = list_folder(tree, self.name)
        if listing is None:
            targets = tuple(self._target(expression, sources=()) for expression in self.expressions)
            return [Clip(self.name, self.joined_frames, (), "binary", targets, withheld=True)]
        if self.expressions and masks_among(listing.files)[1] and self.expressions[0].name not in listing.folders:
            return [self._from_ids(tree)]
        expressions = self.expressions or [Expression(name) for name in sorted(listing.folders, key=natural_key)]
        if not expressions:
            raise TruthError("no folder per expression, and no meta_expressions.json", RESTORE, self.name)
        self._require(lambda expression: expression.name in listing.folders, "no such folder")
        return [self._from_folder(tree, expression) for expression in expressions]

    def _from_ids(self, tree: Tree) -> Clip:
        self._require(lambda expression: expression.annotations is None, "`anno_id` needs a mask_dict.json")
        self._require(lambda expression: expression.objects is not None, "the key `obj_id` is missing")
        targets = tuple(
            self._target(one, ids=one.objects, sources=(0,) * bool(one.objects)) for one in self.expressions
        )
        objects = tuple(sorted({number for target in targets for number in target.ids}))
        clip = self._clip(tree, self.name, targets)
        if not objects:  # no expression has a target, so the masks give only the frames' sizes
            return clip
        white = len(objects) == 1 and only_white(clip.sources[0], self.name)  # type: ignore[arg-type]
        return replace(clip, values="ids", objects=objects, white_is_object=white)

    def _from_folder(self, tree: Tree, expression: Expression) -> Clip:
        return self._clip(tree, f"{self.name}/{expression.name}", (self._target(expression),))

    def _clip(self, tree: Tree, folder: str, targets: tuple[Target, ...]) -> Clip:
        files, stems = true_frames(tree, folder)
        clip = Clip(self.name, self.joined_frames or "/".join(stems), (files,), "binary", targets)
        if not self.joined_frames:
            refuse_strays(files, stems, folder)
        if len(stems) == 1 and (len(clip) > 1 or not self.joined_frames):
            return replace(clip, withheld=True)
        return replace(clip, sources=(listed_frames(files, stems, clip.frames, folder),))

    def _from_mask_dict(self, tree: Tree) -> Clip:
        self._require(lambda expression: expression.annotations is not None, "the key `anno_id` is missing")
        keys, frames, sources = self.folders, self.joined_frames.count("/") + 1, []
        for key, listing in zip(keys, tree.list_many(keys), strict=True):
            if listing is None or len(listing.files) != frames:
                detail = f"anno_id {key} has {len(listing.files) if listing else 'no'} masks for {frames} frames"
                users = [one.name for one in self.expressions if key in (one.annotations or ())]
                raise TruthError(_WITHOUT_TRUTH, RESTORE, self.name, users, detail)
            sources.append(listing.files)
        targets = (self._target(one, sources=tuple(map(keys.index, one.annotations or ()))) for one in self.expressions)
        return Clip(self.name, self.joined_frames, tuple(sources), "binary", tuple(targets))

    def _target(self, expression: Expression, **truth: Any) -> Target:
        return Target(f"{self.name}/{expression.name}", expression.name, **truth)

    def _require(self, has_truth: Callable[[Expression], bool], detail: str) -> None:
        if lacking := [expression.name for expression in self.expressions if not has_truth(expression)]:
            raise TruthError(_WITHOUT_TRUTH, RESTORE, self.name, lacking, detail)


def read(tree: Tree, selection: Selection) -> Catalogue:
    split = selection.split or ""
    root = layout.find_root(tree, {split, "meta_expressions", "train", "valid", "valid_u", *INDEXES})
    if root is None:
        masks = layout.folder_of_videos(tree, object_folders=True)
        return Catalogue(masks, [ReferredVideo(name, "", ()) for name in layout.every_video(masks)], None)
    index = find_index(root, split)
    is_split_folder = index in INDEXES
    base = root if is_split_folder else root.subtree(split)
    videos = read_index(root, index)
    tests = "meta_expressions/test/meta_expressions.json"
    if split == "valid" and index.endswith(INDEXES[1]) and root.stat(tests):
        dropped = {video.name for video in read_index(root, tests)}
        videos = [video for video in videos if video.name not in dropped]
    masks = base.subtree("Annotations")
    if any(one.annotations is not None for video in videos for one in video.expressions) and base.stat(
        "mask_dict.json"
    ):
        masks = open_mask_dict(base, "mask_dict.json", selection.work)
        videos = [replace(video, in_mask_dict=True) for video in videos]
    return Catalogue(masks, videos, None if is_split_folder else split, images=base.subtree("JPEGImages"))


def find_index(root: Tree, split: str) -> str:
    paths = [f"{folder}/{name}" for name in INDEXES for folder in (split, f"meta_expressions/{split}")]
    index = layout.first_file(root, [*paths, *INDEXES])
    if index is None:
        if known := indexed_splits(root):
            raise layout.unknown_split(split, known, root.uri)
        raise InputError(
            f"{root.uri} has no meta_expressions.json. Put it in {split}/ or in meta_expressions/{split}/."
        )
    return index


def indexed_splits(root: Tree) -> set[str]:
    return {split for at in ("", "meta_expressions") for split in layout.folders_holding(root.subtree(at), INDEXES)}


def read_index(root: Tree, path: str) -> list[ReferredVideo]:
    where, videos = root.where(path), []
    for name, entry in text.field(text.json_value(root.read(path), where), "videos", dict, where).items():
        place = f"{where}, video {name}"
        frames = layout.frame_stems(text.field(entry, "frames", list, place), place)
        listed = text.field(entry, "expressions", dict, place)
        expressions = tuple(_expression(key, text.field(listed, key, dict, place), place) for key in listed)
        videos.append(ReferredVideo(layout.plain_name(name, where), frames, expressions))
    return videos


def _expression(name: str, entry: dict[str, Any], place: str) -> Expression:
    name, place = layout.plain_name(name, place), f"{place}, expression {name}"
    if "anno_id" in entry:
        keys = dict.fromkeys(layout.plain_name(key, place) for key in _several(entry["anno_id"]))
        return Expression(name, annotations=tuple(keys))
    return Expression(name, layout.object_ids(_several(entry["obj_id"]), place) if "obj_id" in entry else None)


def _several(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


PREDICTION = (
    "Binary `<video>/<expression id>/<frame>.png`, or one JSON file as Sa2VA writes it: "
    '`{<video>: {<expression id>: {"frames": [...], "prediction_masks": [COCO RLE, ...]}}}`.'
)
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
    read,
    REFERRING,
    "valid",
    takes_json=True,
    upload_folder="Annotations",
    track_argument=(".+", "the expression's id"),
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
    read,
    REFERRING,
    "valid_u",
    takes_json=True,
    track_argument=(".+", "the expression's id"),
)
