"""MOSEv2: semi-supervised and unsupervised."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from ray_eval.counting import Disk
from ray_eval.protocol import index_entries
from ray_eval.protocol.benchmark import Benchmark, Manual, SubsetScores
from ray_eval.protocol.match import ByAssignment, ByName
from ray_eval.protocol.measure import Measure
from ray_eval.protocol.metrics import ALL, J_AND_F, Metrics, never_visible
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, Selection
from ray_eval.protocol.truth.objects import in_any_frame
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.truth.png_folders import PngVideo, video_of_ids
from ray_eval.protocol.truth.scored_frames import without_ends
from ray_eval.scores import j_and_f
from ray_eval.scores.frames import Columns, boundary_f, rows_of
from ray_eval.scores.subsets import mean_of
from ray_eval.scores.tracks import Tracks
from ray_eval.storage import Tree, text

_EVALUATOR = "the MOSEv2 evaluator (henghuiding/MOSE-api, 241977a)"
_OFFICIAL_NAMES = {
    "J&F_new": "J&Fdot",
    "J": "J",
    "F_new": "Fdot",
    "disappear_J&F_new": "J&Fdot_d",
    "reappear_J&F_new": "J&Fdot_r",
    "F": "F",
    "J&F": "J&F",
}


def read(tree: Tree, selection: Selection) -> Catalogue:
    split = selection.split or ""
    root = folders.find_root(tree, {split, "train", "valid", "Annotations"}, [f"meta_{split}.json"]) or tree
    known = folders.folders_holding(root, {"Annotations"})
    if known and split not in known:
        raise folders.unknown_split(split, known, root.uri)
    base = root.subtree(split) if known else root
    masks, images = folders.folder_of_videos(base), Images(base.subtree("JPEGImages"))
    meta = folders.first_file(root, [f"meta_{split}.json", f"{split}/meta.json" if known else "meta.json"])
    if meta is None:
        masks, names = folders.videos_in(masks)
        return Catalogue(masks, [*map(video_of_ids, names)], split if known else None, images=images)
    where = root.where(meta)
    entries = text.field(text.json_value(root.read(meta), where), "videos", dict, where)
    videos = [
        _video(index_entries.plain_name(name, where), entry, f"{where}, video {name}")
        for name, entry in entries.items()
    ]
    return Catalogue(masks, videos, None if meta == "meta.json" else split, images=images)


def _video(name: str, entry: Any, place: str) -> PngVideo:
    objects = index_entries.object_ids(list(text.field(entry, "objects", list | dict, place)), place)
    frames = index_entries.frame_stems(text.field(entry, "frames", list, place), place) if "frames" in entry else ""
    return replace(video_of_ids(name), objects=objects, joined_frames=frames)


def frame_scores(frames: Columns) -> Columns:
    """J has one added to both sides of its fraction."""
    j = (frames["intersection"] + 1) / (frames["union"] + 1) * ~frames["missing"]
    return {"J": j, "F": boundary_f(frames), "Fdot": boundary_f(frames, "matched_dot")}


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
    scores, fdot = j_and_f.track_scores(frames, tracks), tracks.mean(frames["Fdot"])
    absences, returns = tracks.episodes((frames["J"] + frames["Fdot"]) / 2, frames["truth_area"] == 0)
    return {"J&Fdot": (scores["J"] + fdot) / 2, "Fdot": fdot, "J&Fdot_d": absences, "J&Fdot_r": returns} | scores


def official_files(tracks: Columns, scores: SubsetScores, split: str) -> dict[str, bytes]:
    overall = {name: _percent(scores[ALL][ours]) for name, ours in _OFFICIAL_NAMES.items()}
    by_track = {
        f"{video}_{track}": dict(zip(_OFFICIAL_NAMES, map(_percent, values), strict=True))
        for video, track, *values in rows_of(tracks, "video", "track", *_OFFICIAL_NAMES.values())
    }
    values = [np.nan if value is None else value for value in overall.values()]
    lines = [f"{name}: {value}\n" for name, value in zip(overall, values, strict=True)]
    lines.append(f"Copy-Paste: {','.join(f'{value:.1f}' for value in values)}\n")
    return {"scores.txt": "".join(lines).encode(), "metrics.json": json.dumps(by_track, indent=4).encode()}


def _percent(value: float | None) -> float | None:
    return None if value is None or np.isnan(value) else round(100 * value, 2)


METRICS = Metrics(
    frame_scores,
    track_scores,
    (*map(mean_of, ("J&Fdot", "Fdot", "J&Fdot_d", "J&Fdot_r")), *j_and_f.SCORES),
    ("J&Fdot", "J", "Fdot", "J&Fdot_d", "J&Fdot_r", "F", "J&F"),
    J_AND_F.curves,
)
MOSEV2 = Benchmark(
    "mosev2",
    Manual(
        "MOSEv2, with mask, box or point prompts",
        "`<split>/Annotations/<video>/<frame>.png` with ids. `meta_<split>.json` or `<split>/meta.json` lists the "
        "objects; without it, they are the ids in the truth. The public `valid` split has first frames only: "
        "use `ray-eval check --pack` for its server, or score `train`.",
        "`<video>/<frame>.png` with the same ids. Ids that are no object are ignored, with a warning.",
        "The first and last frames are not scored. J is (I + 1) / (U + 1). `Fdot` narrows the tolerance for small "
        "objects to a tenth of the root of their area. Large objects are matched with the official code's off-centre "
        "disk. `J&Fdot_d` and `J&Fdot_r` average over a track's disappearances and reappearances.",
        _EVALUATOR,
    ),
    Truth(read, "valid", in_any_frame, without_ends),
    Measure(Disk.MOSE),
    METRICS,
    match=ByName(ignores_other_ids=True),
    official=official_files,
)
MOSEV2_UNSUPERVISED = Benchmark(
    "mosev2-unsupervised",
    Manual(
        "MOSEv2 with up to 20 proposals per video",
        "As mosev2.",
        "`<video>/<frame>.png` with proposal ids 1 to 20.",
        "The formulas of mosev2, on every frame. Proposals are assigned as in davis17-unsupervised, by J&Fdot.",
        f"the formulas of {_EVALUATOR}",
        ours="The whole protocol, after the paper: no official program exists.",
    ),
    Truth(read, "valid", in_any_frame),
    Measure(Disk.MOSE),
    replace(METRICS, warnings=never_visible),
    match=ByAssignment(scores=("J", "Fdot")),
    official=official_files,
)
