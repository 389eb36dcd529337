"""Ref-DAVIS17, under the two protocols that papers use. Each object has four expressions."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ray_eval.benchmarks import davis, referring
from ray_eval.errors import InputError
from ray_eval.protocol.accents import composed, spellings
from ray_eval.protocol.array_rules import Addition, ArrayRules
from ray_eval.protocol.benchmark import Benchmark, Manual, SubsetScores
from ray_eval.protocol.clips import Clip, Target, White
from ray_eval.protocol.match import ByAssignment
from ray_eval.protocol.metrics import J_AND_F, SubsetRules
from ray_eval.protocol.predictions.layout import Dump, Layout
from ray_eval.protocol.predictions.outlines import ShardOutline, TruthOutline
from ray_eval.protocol.predictions.roots import NoMasksFound
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, Labels, NotInTruth, Selection, Wording
from ray_eval.protocol.truth.expressions import Expression, ReferredVideo, wordings_of
from ray_eval.protocol.truth.objects import in_first_frame
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.truth.png_folders import PngVideo, video_of_ids
from ray_eval.scores.frames import Columns
from ray_eval.storage import Tree, join, text

_SUBSETS = tuple(f"anno_{k}" for k in range(4))
_TEXT_FOLDER = "davis_text_annotations"
_TEXT_FILES = [f"Davis17_annot{n}{view}.txt" for n in (1, 2) for view in ("", "_full_video")]
_ROOT_MARKERS = {*davis.ROOT_MARKERS, _TEXT_FOLDER, "meta_expressions", "meta_expressions.json"}
_MEANINGS = {
    **davis.ATTRIBUTES,
    "anno_0": "the first annotator's expressions, from the first frame",
    "anno_1": "the first annotator's expressions, from the whole video",
    "anno_2": "the second annotator's expressions, from the first frame",
    "anno_3": "the second annotator's expressions, from the whole video",
}
_MISSPELT = {"clasic-car": "classic-car", "dog-scale": "dogs-scale", "motor-bike": "motorbike"}


@dataclass(frozen=True)
class UndescribedVideo:
    """Where only the masks are given, each object of the first frame has its four expressions."""

    name: str

    @property
    def folders(self) -> list[str]:
        return spellings(self.name)

    def clips(self, tree: Tree) -> list[Clip]:
        objects = in_first_frame(video_of_ids(self.name).clips(tree)[0]).objects or ()
        expressions = tuple(map(_expression, range(4 * max(len(objects), 1))))
        return ReferredVideo(self.name, "", expressions).clips(tree)


class AnnotatorArrays(ArrayRules):
    def target(self, added: Addition) -> Target:
        return replace(super().target(added), track=None, variant=added.track)


class ByTextFileDump(Dump):
    """Its four folders are named after the files of expressions."""

    def targets(self, clip: Clip) -> tuple[Target, ...]:
        return tuple(replace(target, folder=_by_text_file(target.folder)) for target in clip.targets)

    def folders(self, shard: ShardOutline) -> list[str]:
        return [*map(_by_text_file, shard.folders)]


class AnnotatorLayout(Layout):
    has_variants = True

    def locate(self, tree: Tree, truth: TruthOutline, work: str) -> Dump:
        try:
            return super().locate(tree, truth, work)
        except NoMasksFound:
            with contextlib.suppress(NoMasksFound):
                search = replace(self.search(truth), expected=[*map(_by_text_file, _SUBSETS)])
                return ByTextFileDump(search.root_in(tree, work))
            raise


def _by_text_file(folder: str) -> str:
    annotator, _, video = folder.partition("/")
    return join(_TEXT_FILES[_SUBSETS.index(annotator)].removesuffix(".txt"), video)


def read_merged(tree: Tree, selection: Selection) -> Catalogue:
    found, names = davis.find_videos(tree, selection.split, "Annotations_unsupervised")
    videos = [PngVideo(name, name, tuple(Target(f"{k}/{name}", variant=k) for k in _SUBSETS)) for name in names]
    found = replace(found, videos=videos, subsets=_SUBSETS)
    try:
        expressions = _expressions_beside(tree, selection.split or "")
    except InputError as error:  # no score rests on them here
        return replace(found, warnings=[f"the tracks get no `text`, as the expressions cannot be read: {error}"])
    wordings = {
        (name, f"{_SUBSETS[number % 4]}/{number // 4 + 1}"): Wording(words)
        for name in names
        for number, words in expressions.get(composed(name), {}).items()
    }
    return replace(found, labels=Labels(wordings=wordings))


def _expressions_beside(tree: Tree, split: str) -> dict[str, dict[int, str]]:
    """Return the words of each video's expressions by their number; none if the truth is masks alone."""
    root = folders.find_root(tree, _ROOT_MARKERS, [_TEXT_FOLDER])
    if root is None:
        return {}
    if _TEXT_FOLDER in folders.names_in(root)[0]:
        return _read_text_files(root.subtree(_TEXT_FOLDER))
    index = _converted_index(root, split)
    videos = _converted_videos(root, index) if index else []
    return {composed(video.name): {int(one.name): one.text for one in video.expressions} for video in videos}


def read_expressions(tree: Tree, selection: Selection) -> Catalogue:
    root = folders.find_root(tree, _ROOT_MARKERS, [_TEXT_FOLDER])
    if root is None:
        found, names = davis.find_videos(tree, selection.split, "Annotations")
        return replace(found, videos=[*map(UndescribedVideo, names)], subsets=_SUBSETS)
    present, _ = folders.names_in(root)
    is_prepared = "meta_expressions" in present and "Annotations" not in present  # as ReferFormer leaves the folder
    if _TEXT_FOLDER not in present or is_prepared:
        return _read_converted(root, selection.split or "", "Annotations" in present)
    found, names = davis.find_videos(root, selection.split, "Annotations")
    expressions = _read_text_files(root.subtree(_TEXT_FOLDER))
    videos = [_video(name, expressions.get(composed(name), {}), root.subtree(_TEXT_FOLDER)) for name in names]
    return replace(found, videos=videos, subsets=_SUBSETS, labels=Labels(wordings=wordings_of(videos)))


def _video(name: str, texts: Mapping[int, str], folder: Tree) -> ReferredVideo:
    """An object that one of the files describes must be in all four."""
    wanted = {number // 4 * 4 + k for number in texts or [0] for k in range(4)}
    for number in sorted(wanted - texts.keys()):
        where = folder.where(_TEXT_FILES[number % 4])
        raise InputError(f"{where} has no expression for object {number // 4 + 1} of {name}. Copy the file again.")
    return ReferredVideo(name, "", tuple(_expression(number, texts[number]) for number in sorted(texts)))


def _expression(number: int, words: str = "") -> Expression:
    return Expression(str(number), (number // 4 + 1,), text=words)


def _read_text_files(folder: Tree) -> dict[str, dict[int, str]]:
    """Return the words of each video's expressions, by their number."""
    expressions: dict[str, dict[int, str]] = defaultdict(dict)
    for k, name in enumerate(_TEXT_FILES):
        data = folder.read(name)
        try:
            content = text.decode(data, name)
        except InputError:
            content = data.decode("latin-1")  # as two of the files are published
        for number, line in enumerate(re.split(r"\r\n?|\n", content), 1):
            if found := re.match(r"\s*(\S+)\s+([1-9][0-9]{0,3})\s+(\S.*)", line):
                video, words = _MISSPELT.get(found[1], composed(found[1])), found[3].strip()
                expressions[video][4 * (int(found[2]) - 1) + k] = words.removeprefix('"').removesuffix('"').strip()
            elif line.strip():
                raise InputError(f'{folder.where(name)}, line {number}: expected <video> <id> "<text>". Correct it.')
    return expressions


def _read_converted(root: Tree, split: str, davis_layout: bool) -> Catalogue:
    """Read meta_expressions.json as ReferFormer's conversion writes it."""
    index = _converted_index(root, split)
    if index is None:
        if known := referring.indexed_splits(root):
            raise folders.unknown_split(split, known, root.uri)
        raise NotInTruth(
            f"{root.uri} has neither {_TEXT_FOLDER}/ nor a meta_expressions.json. "
            "Give --truth the data set's root, with the expressions unpacked there."
        )
    videos = _converted_videos(root, index)
    base = root if davis_layout else root.subtree(index.rpartition("/")[0].removeprefix("meta_expressions/"))
    images = Images(base.subtree("JPEGImages/480p" if davis_layout else "JPEGImages"))
    masks = folders.folder_of_videos(base.subtree("Annotations"))
    return Catalogue(masks, videos, split, _SUBSETS, Labels(wordings=wordings_of(videos)), images)


def _converted_index(root: Tree, split: str) -> str | None:
    """Return its path, if there is one. The conversion calls the validation split `valid`."""
    splits = [split, "valid"] if split == "val" else [split]
    places = [prefix + name for name in splits for prefix in ("", "meta_expressions/")]
    return folders.first_file(root, [join(at, name) for name in referring.INDEXES[1:] for at in (*places, "")])


def _converted_videos(root: Tree, index: str) -> list[ReferredVideo]:
    videos = referring.read_index(root, index)
    for at, video in enumerate(videos):
        if odd := [one.name for one in video.expressions if not re.fullmatch("[0-9]{1,4}", one.name)]:
            raise InputError(
                f"{root.where(index)}, video {video.name}: the expression id {odd[0]} is no number. Correct it."
            )
        chosen = (
            one if one.objects else replace(_expression(int(one.name), one.text), name=one.name)
            for one in video.expressions
        )
        videos[at] = replace(video, expressions=tuple(chosen))
    return videos


def _by_annotator(tracks: Columns) -> list[str]:
    return [name.partition("/")[0] for name in tracks["track"]]


def _by_expression(tracks: Columns) -> list[str]:
    return [_SUBSETS[int(name) % 4] for name in tracks["track"]]


def _official_files(tracks: Columns, scores: SubsetScores, split: str) -> dict[str, bytes]:
    return {name: data for k in _SUBSETS for name, data in davis.official_files(tracks, scores, split, k).items()}


REF_DAVIS17 = Benchmark(
    "ref-davis17",
    Manual(
        "Ref-DAVIS17 with merged masks, as ReferFormer and SAMWISE score it",
        "As davis17-unsupervised. Where the expressions of ref-davis17-expressions lie beside it, each track's `text` "
        "is the expression for the object with its id. The expressions were written for davis17's objects, so a video "
        "whose unsupervised truth numbers its objects otherwise shows the wrong words. No score depends on them.",
        "`anno_<k>/<video>/<frame>.png` with object ids, for k from 0 to 3. The four folders may also be named "
        "after the files of expressions: `Davis17_annot1`, `Davis17_annot1_full_video`, `Davis17_annot2` and "
        "`Davis17_annot2_full_video`.",
        "Each folder is scored as davis17-unsupervised, so swapping two objects costs nothing. The subsets are "
        "`anno_0` to `anno_3`, and `all` is their mean (its `cum_IoU` pools all four). Merged masks scored without "
        "matching, as in SynthRef and RefVOS, are plain davis17.",
        f"{davis.EVALUATOR}, run as ReferFormer runs it",
        subsets=_MEANINGS,
    ),
    Truth(read_merged, "val", in_first_frame, white=White.VOID),
    davis.MEASURE,
    replace(J_AND_F, subsets=SubsetRules(derived=_by_annotator)),
    AnnotatorLayout(),
    match=ByAssignment(scores=("J", "F")),
    arrays=AnnotatorArrays("anno_[0-3]", "the annotator, anno_0 to anno_3"),
    official=_official_files,
)
REF_DAVIS17_EXPRESSIONS = Benchmark(
    "ref-davis17-expressions",
    Manual(
        "Ref-DAVIS17 with one mask per expression, as VISA and Sa2VA score it",
        "As davis17, with the four files of `davis_text_annotations/`, or a converted `meta_expressions.json`. "
        "Given the folder of videos alone, each object of a first frame has its four expressions.",
        f"{referring.PREDICTION} The id is 4 * (object - 1) + k, where k counts annot1, annot1_full_video, annot2 "
        "and annot2_full_video from 0.",
        "Scored as ref-ytvos, with the subsets `anno_0` to `anno_3`. Its numbers differ from those of ref-davis17.",
        f"J and F per frame of {davis.EVALUATOR}",
        ours="Taking the truth from `Annotations/480p`: those projects ship it as a pickle, which is never loaded.",
        subsets=_MEANINGS,
    ),
    Truth(read_expressions, "val"),
    davis.MEASURE,
    replace(referring.METRICS, subsets=SubsetRules(derived=_by_expression)),
    Layout(takes_json=True),
    arrays=ArrayRules("[0-9]+", "the expression's id, a number"),
)
