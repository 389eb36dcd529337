"""Any two folders, by the rules of vos-benchmark and the SA-V evaluator."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ray_eval.benchmarks.options import ALL_FRAMES
from ray_eval.benchmarks.vos.truth import OBJECT_DIGITS, read
from ray_eval.counting import Disk
from ray_eval.masks.decoded import Decoded
from ray_eval.masks.values import WHITE
from ray_eval.problems import Problem, counted, samples
from ray_eval.protocol import rle_files
from ray_eval.protocol.array_rules import ArrayRules
from ray_eval.protocol.benchmark import Benchmark, Manual, SubsetScores
from ray_eval.protocol.clips import White
from ray_eval.protocol.match import FromFirstSight
from ray_eval.protocol.measure import Measure
from ray_eval.protocol.metrics import ALL, J_AND_F
from ray_eval.protocol.truth.objects import in_scored_frames
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.truth.scored_frames import every_frame, without_ends
from ray_eval.protocol.truth.soundness import with_smoothed_edges
from ray_eval.scores.frames import Columns, rows_of
from ray_eval.storage import text


class _OneObjectEach(Measure):
    """No rule says what several values in an object's own folder mean."""

    def doubts(self, decoded: Decoded) -> dict[int, Problem]:
        summary = decoded.masks.summary()
        advice = "Give each object a folder of binary masks, or each video one folder of ids."
        for at in np.flatnonzero(summary.lowest != summary.highest).tolist():
            detail = f"values from {summary.lowest[at]} to {summary.highest[at]}"
            decoded.faults[at] = Problem("masks of one object that have several values", detail, advice)
        decoded.faults.update(with_smoothed_edges(decoded.masks))
        return {}


def _warnings(tracks: Columns) -> list[str]:
    objects = Counter(tracks["video"])
    videos = [video for video, track in rows_of(tracks, "video", "track") if track == str(WHITE) and objects[video] > 1]
    warning = (
        f"255 is scored as an object beside other ids in {counted(len(videos), 'video')} ({samples(videos)}), "
        "by vos's rule. "
        "If it marks pixels to ignore, pass --void 255."
    )
    return [warning] if videos else []


def _with_all_frames(benchmark: Benchmark, given: bool) -> Benchmark:
    """Return the benchmark with its ends scored, so that a video of one frame is an image."""
    return replace(benchmark, truth=replace(benchmark.truth, scored_frames=every_frame, may_be_withheld=False))


def _official_files(tracks: Columns, scores: SubsetScores, split: str) -> dict[str, bytes]:
    """Return the table as vos-benchmark pads it, with ids of three digits."""
    overall, names = "Global score", ("J&F", "J", "F")
    width = max(map(len, [overall, *tracks["video"]]))
    rows = [["sequence".ljust(width), "obj", *(f" {name:>4}" for name in names)]]
    rows.append([overall.ljust(width), "   ", *(f" {100 * (scores[ALL][name] or 0):.1f}" for name in names)])
    for video, track, *values in rows_of(tracks, "video", "track", *names):
        label = track.zfill(OBJECT_DIGITS) if track.isdigit() else track
        rows.append([video.ljust(width), label, *(f" {100 * value:4.1f}" for value in values)])
    return {"results.csv": text.csv_bytes(rows)}


VOS = Benchmark(
    "vos",
    Manual(
        "Any two folders of masks: your own data, SA-V, MOSEv1 and the like",
        "`<video>/<frame>.png` with any ids (255 is one), or binary `<video>/<object>/<frame>.png`. The ids may "
        "lie in a subfolder such as `<video>/masks/`, and a single video's folder will do. One JSON file in "
        "YouTube-VIS's form works too: a video is named by its files' folder, and an object by its annotation's id.",
        "The same layout. Frames that the truth lacks are ignored.",
        "The first and last true frames are not scored, unless `--all-frames` is given. The objects are those in the "
        "scored true frames. Each is scored from the first frame in which either mask shows it, unlike in davis17.",
        "vos-benchmark 0.1.0 and the SA-V evaluator (facebookresearch/sam2, 2b90b9f)",
    ),
    Truth(read, None, in_scored_frames, without_ends, White.ID, open=rle_files.open_file_or_tree),
    _OneObjectEach(Disk.DAVIS),
    replace(J_AND_F, warnings=_warnings),
    match=FromFirstSight(ignores_other_ids=True),
    arrays=ArrayRules(".*", "an object's name for binary masks, or none for ids"),
    official=_official_files,
    options={ALL_FRAMES.name: _with_all_frames},
)
