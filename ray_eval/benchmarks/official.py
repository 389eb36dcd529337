"""The result files that official evaluators write, for scripts that read those."""

from collections.abc import Iterator

import numpy as np

from ray_eval.benchmarks.protocol import SubsetScores
from ray_eval.scores.frames import Columns
from ray_eval.storage.text import csv_bytes, json_bytes

_DAVIS_NAMES = {
    "J&F-Mean": "J&F",
    "J-Mean": "J",
    "J-Recall": "J_recall",
    "J-Decay": "J_decay",
    "F-Mean": "F",
    "F-Recall": "F_recall",
    "F-Decay": "F_decay",
}
_MOSE_NAMES = {
    "J&F_new": "J&Fdot",
    "J": "J",
    "F_new": "Fdot",
    "disappear_J&F_new": "J&Fdot_d",
    "reappear_J&F_new": "J&Fdot_r",
    "F": "F",
    "J&F": "J&F",
}


def davis_files(tracks: Columns, scores: SubsetScores, split: str, subset: str = "all") -> dict[str, bytes]:
    folder = "" if subset == "all" else f"{subset}/"
    overall = [_DAVIS_NAMES, [f"{scores[subset][name]:.3f}" for name in _DAVIS_NAMES.values()]]
    rows = [
        [f"{video}_{track.removeprefix(folder)}", f"{j:.3f}", f"{f:.3f}"]
        for video, track, j, f in _rows(tracks, "J", "F")
        if track.startswith(folder)
    ]
    return {
        f"{folder}global_results-{split}.csv": csv_bytes(overall),
        f"{folder}per-sequence_results-{split}.csv": csv_bytes([["Sequence", "J-Mean", "F-Mean"], *rows]),
    }


def mose_files(tracks: Columns, scores: SubsetScores, split: str) -> dict[str, bytes]:
    overall = {name: _percent(scores["all"][ours]) for name, ours in _MOSE_NAMES.items()}
    by_track = {
        f"{video}_{track}": dict(zip(_MOSE_NAMES, map(_percent, values), strict=True))
        for video, track, *values in _rows(tracks, *_MOSE_NAMES.values())
    }
    lines = [f"{name}: {'null' if value is None else f'{value:.2f}'}\n" for name, value in overall.items()]
    return {"scores.txt": "".join(lines).encode(), "metrics.json": json_bytes(by_track)}


def vos_files(tracks: Columns, scores: SubsetScores, split: str) -> dict[str, bytes]:
    names = ("J&F", "J", "F")
    rows = [("Global score", "", *(scores["all"][name] for name in names)), *_rows(tracks, *names)]
    cells = [[video, track, *(f"{100 * value:.1f}" for value in values)] for video, track, *values in rows]
    return {"results.csv": csv_bytes([["sequence", "obj", *names], *cells])}


def _rows(tracks: Columns, *names: str) -> Iterator[tuple]:
    return zip(*(tracks[name].tolist() for name in ("video", "track", *names)), strict=True)


def _percent(value: float | None) -> float | None:
    return None if value is None or np.isnan(value) else round(100 * value, 2)
