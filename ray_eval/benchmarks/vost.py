"""VOST: objects that are cut, broken or otherwise transformed, judged by the last quarter of each video."""

from dataclasses import replace

from ray_eval.benchmarks import davis
from ray_eval.protocol.benchmark import Benchmark, Manual, SubsetScores
from ray_eval.protocol.match import ByName
from ray_eval.protocol.measure import Measure
from ray_eval.protocol.metrics import ALL, Metrics, never_visible
from ray_eval.protocol.truth.catalogue import Catalogue, Selection
from ray_eval.protocol.truth.objects import in_first_frame
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.truth.png_folders import video_of_ids
from ray_eval.protocol.truth.scored_frames import without_ends
from ray_eval.scores import j_and_f
from ray_eval.scores.frames import Columns, region_j, rows_of
from ray_eval.scores.subsets import mean_of
from ray_eval.scores.tracks import Tracks
from ray_eval.storage import Tree

_SCORES = (*j_and_f.statistics_of("J_tr"), *j_and_f.statistics_of("J"))
_OFFICIAL_NAMES = {
    "J-Mean": "J",
    "J-Recall": "J_recall",
    "J-Decay": "J_decay",
    "J_last-Mean": "J_tr",
    "J_last-Recall": "J_tr_recall",
    "J_last-Decay": "J_tr_decay",
}


def read(tree: Tree, selection: Selection) -> Catalogue:
    found, listed = davis.find_videos(tree, selection.split, "Annotations", ("ImageSets",), "JPEGImages")
    return replace(found, videos=[video_of_ids(name) for name in listed])


def frame_scores(frames: Columns) -> Columns:
    return {"J": region_j(frames)}


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
    late, last_quarters = tracks.tails(3 * tracks.lengths // 4)
    return (
        j_and_f.statistics("J_tr", frames["J"][late], last_quarters)
        | j_and_f.statistics("J", frames["J"], tracks)
        | j_and_f.diagnostics(frames, tracks)
    )


def _official_files(tracks: Columns, scores: SubsetScores, split: str) -> dict[str, bytes]:
    overall = {heading: scores[ALL][name] for heading, name in _OFFICIAL_NAMES.items()}
    rows = [(f"{video}_{track}", *values) for video, track, *values in rows_of(tracks, "video", "track", "J", "J_tr")]
    return davis.result_files(split, overall, ["J-Mean", "J_last-Mean"], rows)


VOST = Benchmark(
    "vost",
    Manual(
        "VOST: objects under transformation",
        "`Annotations/<video>/<frame>.png` with object ids. `ImageSets/<split>.txt` lists the videos.",
        "`<video>/<frame>.png` with the same ids. A higher id is ignored, with a warning.",
        "Frames and objects are as in davis17, and there is no F. `J_tr` is J over the last quarter of the scored "
        "frames; the official files call it J_last. The truth marks ambiguous pixels with 255, but the official code "
        "never uses them, so they are background here too.",
        "the VOST evaluator (TRI-ML/VOST, fe27457)",
    ),
    Truth(read, "val", in_first_frame, without_ends),
    Measure(),
    Metrics(
        frame_scores,
        track_scores,
        (*_SCORES, *j_and_f.DIAGNOSTICS),
        tuple(score.name for score in _SCORES),
        (mean_of("J"),),
        warnings=never_visible,
    ),
    match=ByName(ignores_other_ids=True),
    official=_official_files,
)
