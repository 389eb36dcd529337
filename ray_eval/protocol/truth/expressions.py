"""A video whose tracks are expressions. Their truth is ids in PNG files, a folder for each, or RLE in a mask_dict."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from ray_eval.problems import counted
from ray_eval.protocol import index_entries
from ray_eval.protocol.accents import list_folder, spellings
from ray_eval.protocol.clips import Clip, Target, TrackKey
from ray_eval.protocol.frame_names import masks_among, natural_key
from ray_eval.protocol.truth.catalogue import RESTORE, TruthError, Wording, as_words
from ray_eval.protocol.truth.png_folders import are_first_masks, listed_frames, refuse_strays, true_frames
from ray_eval.storage import Tree, text

_WITHOUT_TRUTH = "expressions without truth"


@dataclass(frozen=True)
class Expression:
    name: str
    objects: tuple[int, ...] | None = None  # ids in the video's PNG files
    annotations: tuple[str, ...] | None = None  # keys of mask_dict.json
    text: str = ""

    @property
    def wording(self) -> Wording:
        targets = self.objects if self.annotations is None else self.annotations
        return Wording(self.text, None if targets is None else len(targets))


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
        files, stems = true_frames(tree, self.name)
        if len(stems) <= self.joined_frames.count("/") and (len(stems) == 1 or are_first_masks(files, self.name)):
            targets = tuple(map(self._target, self.expressions))
            return Clip(self.name, self.joined_frames, (files,), "binary", targets, withheld=True)
        self._require(lambda expression: expression.annotations is None, "`anno_id` needs a mask_dict.json")
        self._require(lambda expression: expression.objects is not None, "the key `obj_id` is missing")
        targets = tuple(
            self._target(one, ids=one.objects, sources=(0,) if one.objects else ()) for one in self.expressions
        )
        objects = tuple(sorted({number for target in targets for number in target.ids}))
        clip = self._clip(tree, self.name, targets)
        # If no expression has a target, the masks give only the frames' sizes.
        return replace(clip, values="ids", objects=objects) if objects else clip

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
                masks = counted(len(listing.files), "mask") if listing else "no masks"
                detail = f"anno_id {key} has {masks} for {counted(frames, 'frame')}"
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


def wordings_of(videos: Iterable[ReferredVideo]) -> dict[TrackKey, Wording]:
    return {(video.name, one.name): one.wording for video in videos for one in video.expressions}


def listed_video(name: str, entry: Any, where: str) -> ReferredVideo:
    place = f"{where}, video {name}"
    frames = index_entries.frame_stems(text.field(entry, "frames", list, place), place)
    listed = text.field(entry, "expressions", dict, place)
    expressions = tuple(_expression(key, text.field(listed, key, dict, place), place) for key in listed)
    return ReferredVideo(name, frames, expressions)


def _expression(name: str, entry: dict[str, Any], place: str) -> Expression:
    name, place = index_entries.plain_name(name, place), f"{place}, expression {name}"
    words = as_words(entry.get("exp"))
    if "anno_id" in entry:
        keys = dict.fromkeys(index_entries.plain_name(key, place) for key in _several(entry["anno_id"]))
        return Expression(name, annotations=tuple(keys), text=words)
    objects = index_entries.object_ids(_several(entry["obj_id"]), place) if "obj_id" in entry else None
    return Expression(name, objects, text=words)


def _several(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
