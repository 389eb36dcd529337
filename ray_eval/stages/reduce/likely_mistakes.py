"""Results that are probably mistakes, seen from counts that exist anyway. They never change a score."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ray_eval.counting.columns import TRUTH_BOX
from ray_eval.problems import counted, is_or_are, samples
from ray_eval.protocol.frame_rows import Track
from ray_eval.scores.frames import Columns, box_iou
from ray_eval.stages.reduce.user_subsets import UserSubsets, keys_of


def likely_mistakes(tracks: Columns, permuted: Mapping[str, bool]) -> list[str]:
    """Return a warning for each that the sums over all tracks point to."""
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
            f"the ids look permuted in {len(swapped)} of {counted(len(permuted), 'video')} with several objects "
            f"({samples(swapped)}). If they are proposals, an unsupervised benchmark was probably meant."
        )
    return found


def look_permuted(videos: Mapping[str, Sequence[Track]]) -> dict[str, bool]:
    """Return, by video, whether the predicted boxes fit other objects' far better than their own, in a few frames."""
    alike: dict[tuple, dict[str, np.ndarray]] = defaultdict(dict)  # videos of one shape are judged in one go
    for video, tracks in videos.items():
        shared = min(len(track.rows) for track in tracks)
        boxes = np.array([track.rows[-shared :: max(shared // 4, 1), TRUTH_BOX : TRUTH_BOX + 8] for track in tracks])
        alike[boxes.shape][video] = boxes
    verdicts: dict[str, bool] = {}
    for by_video in alike.values():
        edges = np.moveaxis(np.array(list(by_video.values())), 3, 0)  # (8, videos, objects, frames)
        fit = np.nan_to_num(box_iou(edges[:4, :, :, None], edges[4:, :, None])).mean(3)
        best, own = fit.max(2), fit.diagonal(axis1=1, axis2=2)
        verdicts.update(zip(by_video, (((best > 0.5) & (best > own + 0.3)).sum(1) >= 2).tolist(), strict=True))
    return {video: verdicts[video] for video in videos}


def unmatched_tracks(tracks: Columns, users: UserSubsets) -> list[str]:
    """Return a warning of rows in the subsets file that name a scored video, but none of its tracks."""
    if not users.members:
        return []
    videos, keys = set(tracks["video"]), zip(tracks["video"], tracks["track"], strict=True)
    known = {(video, name) for video, track in keys for name in keys_of(track)}
    unknown = [f"{video}/{track}" for video, track in users.members if video in videos and (video, track) not in known]
    unscored = f"{counted(len(unknown), 'track')} that {is_or_are(len(unknown))} not scored"
    return [f"--subsets names {unscored}: {samples(unknown)}"] if unknown else []
