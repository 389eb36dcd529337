"""SA-Co/VEval's files, its manual and its parts."""

import math
import re

from ray_eval.benchmarks.saco_veval import cgf1, hota
from ray_eval.benchmarks.saco_veval.match import ByPhrase, WithUnions
from ray_eval.benchmarks.saco_veval.phrases import MOST_TRACKS, PhraseDump, clips_with_phrases
from ray_eval.benchmarks.saco_veval.subsets import RANKED_SCORES, PhraseRules
from ray_eval.protocol import rle_files
from ray_eval.protocol.benchmark import Benchmark, Manual, SubsetScores
from ray_eval.protocol.instances import ranking
from ray_eval.protocol.instances.annotations import read_annotations
from ray_eval.protocol.instances.results import ResultsLayout
from ray_eval.protocol.metrics import ALL, Metrics
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, ListedVideo, NotInTruth, Selection
from ray_eval.protocol.truth.part import Truth
from ray_eval.scores.frames import Columns, rows_of
from ray_eval.scores.subsets import mean_of
from ray_eval.scores.tracks import Tracks
from ray_eval.storage import Tree, join, text

_FILE, _FOLDER = re.compile(r"saco_veval_(\w+)\.json"), "annotation"
_FRAMES = {
    "sav": "media/saco_sav/JPEGImages_24fps",
    "yt1b": "media/saco_yt1b/JPEGImages_6fps",
    "smartglasses": "media/saco_sg/JPEGImages_6fps",
}
_OFFICIAL_NAMES = {
    "AP": "mAP_50_95",
    "phrase_AP": "phrase_ap_50_95",
    "phrase_AP50": "phrase_ap_50",
    "phrase_AP75": "phrase_ap_75",
    **{score.name: f"all_phrase_{score.name.removeprefix('p')}" for score in hota.SCORES},
    "IL_MCC": "demo_ilmcc_50_95",
    "pmF1": "demo_positive_micro_f1_50_95",
    "pmF1_50": "demo_positive_micro_f1_50",
    "pmF1_75": "demo_positive_micro_f1_75",
    "cgF1": "demo_cgf1_micro_50_95",
    "cgF1_50": "demo_cgf1_micro_50",
    "cgF1_75": "demo_cgf1_micro_75",
}
_OFFICIAL_COLUMNS = {
    **{name: f"mask_{name.removeprefix('p')}" for name in ("pHOTA", "pDetA", "pAssA")},
    **{name: f"mask_{name}_50_95" for name in ("TP", "FP", "FN", "F1")},
}


def read(tree: Tree, selection: Selection) -> Catalogue:
    """A file that is named as the truth is scored whole. If it has its published name, that says its split."""
    if rle_files.is_json_file(tree):
        named = _FILE.fullmatch(tree.uri.rpartition("/")[2])
        root, path, split, images = tree, "", named[1] if named else None, None
    else:
        split = selection.split or ""
        root, path = _file_of(split, tree)
        images = Images(root.subtree(_FRAMES.get(split.partition("_")[0], "media")))
    file = read_annotations(root, path, selection.work)
    videos = [ListedVideo([clip]) for clip in clips_with_phrases(file)]
    return Catalogue(file.tree, videos, split, images=images, known=file.known, warnings=file.warnings)


def _file_of(split: str, tree: Tree) -> tuple[Tree, str]:
    """Return the data set's root, and the path of the split's file."""
    name = f"saco_veval_{split}.json"
    published = (f"saco_veval_{source}_{part}.json" for source in _FRAMES for part in ("val", "test"))
    root = folders.find_root(tree, {name, _FOLDER, *published})
    if root is None:
        raise NotInTruth(f"{tree.uri} has no {name}. Give --truth that file.")
    folder = _FOLDER if _FOLDER in folders.names_in(root)[0] else ""
    splits = [found[1] for file in folders.names_in(root, folder)[1] if (found := _FILE.fullmatch(file))]
    if split not in splits:
        raise folders.unknown_split(split, splits, root.where(folder))
    return root, join(folder, name)


def _track_scores(frames: Columns, tracks: Tracks) -> Columns:
    return {"J": tracks.mean(frames["J"])}


def _nothing_found(phrases: Columns) -> list[str]:
    if phrases["intersection"].any() or not phrases["truth_area"].any():
        return []
    return [
        f"no prediction with a score of {cgf1.LEAST_CONFIDENCE} or more overlaps a true track of its phrase. "
        "Are the masks empty, the scores on another scale, or the category ids another's?"
    ]


def _official_files(phrases: Columns, scores: SubsetScores, split: str) -> dict[str, bytes]:
    """As in the official file, an AP without a value is -1, and a phrase without a HOTA lacks those keys."""
    overall = {
        f"video_mask_{official}": -1 if scores[ALL][name] is None else scores[ALL][name]
        for name, official in _OFFICIAL_NAMES.items()
    }
    by_phrase = [
        {"video_id": video, "category_id": int(track)}
        | {key: value for key, value in zip(_OFFICIAL_COLUMNS.values(), values, strict=True) if not math.isnan(value)}
        for video, track, *values in rows_of(phrases, "video_id", "track", *_OFFICIAL_COLUMNS)
    ]
    content = text.json_bytes({"dataset_results": overall, "video_np_results": by_phrase})
    return {f"saco_veval_{split}_eval_res.json": content}


SACO_VEVAL = Benchmark(
    "saco-veval",
    Manual(
        "SA-Co/VEval: all the tracks of a noun phrase, or none where it does not apply",
        "`saco_veval_<split>.json`, also under `annotation/`. The splits are `sav`, `yt1b` and `smartglasses`, each "
        "with `_val` or `_test`. `--truth` may name the file itself. It is laid out as for `ytvis`, with phrases as "
        "categories, and `video_np_pairs` lists the phrases that are asked of each video.",
        "One JSON file as for `ytvis`. pHOTA takes a track to be absent where its mask is null, its entry in `areas` "
        "is 0 or null, or its entry in `bboxes` is null or four zeros.",
        "A phrase is scored in a video if it is asked, annotated or predicted there. `cgF1` is `IL_MCC` times `pmF1`, "
        "from the predictions with a score of 0.5 or more. `IL_MCC` is the correlation between a phrase having true "
        "tracks and having predictions. `pmF1` is the F1 of whole tracks in the phrases that have true ones, at ten "
        "thresholds of IoU from 0.5 to 0.95. `pHOTA` is HOTA with each phrase of each video as a sequence, from the "
        "predictions with a score above 0.5. `AP` is that of `ytvis`, and `phrase_AP` ranks all phrases as one "
        "category. All use masks: the official program's box scores, OWTA and TETA are not computed.",
        "the SA-Co/VEval evaluator (facebookresearch/sam3, 99d02f2), and the results published with its example",
        ours="A track is a phrase in a video, named by its category id. Its frames, with their J and their pictures, "
        "set the union of its true masks against that of the predictions which cgF1 keeps. Without both `areas` and "
        "`bboxes`, a prediction is absent where its mask is empty. Predicted phrases that were never asked get a "
        f"warning. Tracks of the wrong length or size are refused, as are more than {MOST_TRACKS} for one phrase in "
        "one video.",
    ),
    Truth(read, "sav_val", open=rle_files.open_file_or_tree),
    WithUnions(),
    Metrics(
        ranking.frame_scores,
        _track_scores,
        (*cgf1.SCORES, *hota.SCORES, *RANKED_SCORES),
        ("cgF1", "IL_MCC", "pmF1", "pHOTA", "pDetA", "pAssA", "AP", "phrase_AP"),
        (mean_of("J"),),
        subsets=PhraseRules(),
        warnings=_nothing_found,
    ),
    ResultsLayout(dump=PhraseDump),
    ByPhrase(),
    arrays=None,
    official=_official_files,
)
