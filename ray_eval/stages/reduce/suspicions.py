"""Results that are probably mistakes, seen from counts that exist anyway. They never change a score."""

from collections.abc import Mapping

import numpy as np

from ray_eval.benchmarks import Benchmark
from ray_eval.counting.columns import TRUTH_BOX
from ray_eval.problems import samples
from ray_eval.runs.frame_rows import Track
from ray_eval.scores.frames import Columns, box_iou
from ray_eval.stages.reduce.user_subsets import UserSubsets, keys_of


def suspicions(tracks: Columns, permuted: Mapping[str, bool], protocol: Benchmark) -> list[str]:
    truth, pred, common, union, pixels = (
        int(tracks[name].sum()) for name in ("truth_area", "pred_area", "intersection", "union", "pixels")
    )
    found = []
    if truth and common == union:
        found.append("every predicted mask is identical to the truth. Are --truth and --pred the same files?")
    if truth and not pred:
        found.append("every predicted mask is empty. Were they saved as fractions below 1, or in the alpha channel?")
    if pred > pixels / 2 > truth and common < truth / 2:
        found.append("the masks look inverted: they cover most of the frame, and miss the object. Is 0 the object?")
    swapped = [video for video, is_permuted in permuted.items() if is_permuted]
    if swapped and len(swapped) >= len(permuted) / 3:
        found.append(
            f"the ids look permuted in {len(swapped)} of {len(permuted)} videos with several objects "
            f"({samples(swapped)}). If they are proposals, an unsupervised benchmark was probably meant."
        )
    # Objects run up to the highest id, so a truth of 0 and 128 has 127 that an empty prediction gets right.
    if "J&F" in tracks and protocol.other_ids == "refused" and (unseen := tracks["truth_area"] == 0).any():
        names = [
            f"{video}/{track}" for video, track in zip(tracks["video"][unseen], tracks["track"][unseen], strict=True)
        ]
        found.append(f"the truth of {len(names)} tracks is empty in every scored frame: {samples(names)}")
    return found


def looks_permuted(tracks: list[Track]) -> bool:
    """Whether the predicted boxes fit other objects' far better than their own, in a few frames."""
    shared = min(len(track.rows) for track in tracks)
    boxes = np.stack([track.rows[-shared :: max(shared // 4, 1), TRUTH_BOX : TRUTH_BOX + 8].T for track in tracks], 1)
    fit = np.nan_to_num(box_iou(boxes[:4, :, None], boxes[4:, None])).mean(2)
    return bool(np.sum((fit.max(1) > 0.5) & (fit.max(1) > fit.diagonal() + 0.3)) >= 2)


def unmatched_tracks(tracks: Columns, users: UserSubsets) -> list[str]:
    """Rows of the subsets file that name a scored video, but none of its tracks."""
    if not users.members:
        return []
    videos, keys = set(tracks["video"]), zip(tracks["video"], tracks["track"], strict=True)
    known = {(video, name) for video, track in keys for name in keys_of(track)}
    unknown = [f"{video}/{track}" for video, track in users.members if video in videos and (video, track) not in known]
    return [f"--subsets names {len(unknown)} tracks that are not scored: {samples(unknown)}"] * bool(unknown)
