"""Long-RVOS: expressions in long videos, whose truth has a file only where the object is seen."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ray_eval.benchmarks import referring
from ray_eval.errors import InputError
from ray_eval.protocol import index_entries
from ray_eval.protocol.accents import spellings
from ray_eval.protocol.benchmark import Benchmark, Manual, SubsetScores
from ray_eval.protocol.clips import Clip, Target, TrackKey
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, Labels, Selection, Wording, as_words
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.truth.png_folders import first_size, frames_with_gaps
from ray_eval.scores import j_and_f
from ray_eval.scores.frames import Columns, ratio, select
from ray_eval.scores.subsets import mean_of
from ray_eval.scores.tracks import Tracks
from ray_eval.storage import Tree, text

_INDEX = "meta_expressions.json"
_SUBSETS = {"static": "static", "dynamic": "dynamic", "static+dynamic": "hybrid"}  # by an expression's type


@dataclass(frozen=True)
class LongVideo:
    name: str
    joined_frames: str
    expressions: dict[str, list[str]]  # their ids, by their object's

    @property
    def folders(self) -> list[str]:
        return spellings(self.name)

    def clips(self, tree: Tree) -> list[Clip]:
        """Return a clip for each object. One that is never seen has no source."""
        if not self.expressions:  # a clip without targets, so that the video is named as left out
            return [Clip(self.name, self.joined_frames, (), "binary", ())]
        frames = self.joined_frames.split("/")
        masks = {key: frames_with_gaps(tree, f"{self.name}/{key}", frames) for key in self.expressions}
        sizes = (first_size(source.files, f"{self.name}/{key}") for key, source in masks.items() if source)
        size, clips = next(sizes, None), []
        for key, source in masks.items():
            targets = tuple(
                Target(f"{self.name}/{name}", name, sources=(0,) if source else ()) for name in self.expressions[key]
            )
            sources = (source,) if source else ()
            withheld = not size or bool(source and len(source.files) == 1 < len(frames))
            clips.append(Clip(self.name, self.joined_frames, sources, "binary", targets, withheld=withheld, size=size))
        return clips


def read(tree: Tree, selection: Selection) -> Catalogue:
    base, split = folders.split_folder(tree, selection.split, [_INDEX])
    where, videos, tags, wordings = base.where(_INDEX), [], dict[TrackKey, tuple[str, ...]](), {}
    for key, entry in text.field(text.json_value(base.read(_INDEX), where), "videos", dict, where).items():
        video, by_object = index_entries.plain_name(key, where), defaultdict(list)
        place = f"{where}, video {video}"
        frames = index_entries.frame_stems(text.field(entry, "frames", list, place), place)
        for name, expression in text.field(entry, "expressions", dict, place).items():
            place = f"{where}, video {video}, expression {index_entries.plain_name(name, where)}"
            if (kind := text.field(expression, "type", str, place)) not in _SUBSETS:
                raise InputError(f"{place}: `type` cannot be {kind!r:.40}. It is one of: {', '.join(_SUBSETS)}.")
            by_object[index_entries.plain_name(text.field(expression, "obj_id", str | int, place), place)].append(name)
            tags[video, name], wordings[video, name] = (_SUBSETS[kind],), Wording(as_words(expression.get("exp")), 1)
        videos.append(LongVideo(video, frames, dict(by_object)))
    labels, images = Labels(tags, wordings=wordings), Images(base.subtree("JPEGImages"))
    return Catalogue(base.subtree("Annotations"), videos, split, [*_SUBSETS.values()], labels, images)


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
    shown, predicted = frames["truth_area"] > 0, frames["pred_area"] > 0
    both, either = shown & predicted, tracks.sum(shown | predicted | frames["missing"])
    return j_and_f.track_scores(frames, tracks) | {
        "tIoU": ratio(tracks.sum(both), either, 1),
        "vIoU": ratio(tracks.sum(np.where(both, frames["J"], 0)), either, 1),
    }


def _official_files(tracks: Columns, scores: SubsetScores, split: str) -> dict[str, bytes]:
    files = {}
    for subset in _SUBSETS.values():
        own = select(tracks, np.array([subset in tags for tags in tracks["subsets"]]))
        files[f"{subset}_{split}.json"] = referring.lists_by_expression(own, "J", "F", "tIoU", "vIoU")
    return files


LONG_RVOS = Benchmark(
    "long-rvos",
    Manual(
        "Long-RVOS: expressions in videos of minutes",
        "`<split>/meta_expressions.json`, and binary `<split>/Annotations/<video>/<obj_id>/<frame>.png`. A frame "
        "without a file is empty.",
        referring.PREDICTION,
        "Every listed frame is scored. Of the frames in which either mask shows something, `tIoU` is the share in "
        "which both do, and `vIoU` is their mean J. The subsets `static`, `dynamic` and `hybrid` follow each "
        "expression's `type`.",
        "the Long-RVOS evaluator (iSEE-Laboratory/Long_RVOS, 447682a)",
        ours="A video without any true file is refused. A missing predicted frame is an error unless `--missing` says "
        "otherwise; the official code takes it as empty.",
        subsets={
            "static": "expressions about looks and place",
            "dynamic": "expressions about motion and change",
            "hybrid": "expressions about both looks and motion",
        },
    ),
    Truth(read, "valid"),
    referring.MEVIS.measure,
    replace(
        referring.METRICS,
        track_scores=track_scores,
        scores=(*j_and_f.SCORES, mean_of("tIoU"), mean_of("vIoU")),
        shown=("J&F", "J", "F", "tIoU", "vIoU"),
    ),
    referring.MEVIS.predictions,
    arrays=referring.ARRAYS,
    official=_official_files,
)
