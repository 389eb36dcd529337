"""The match for scored tracks: each prediction meets every true track of its category. The ranking decides later."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ray_eval.counting.columns import INTERSECTION, PRED_AREA, TRUTH_AREA
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.frame_rows import PROPOSAL, Track
from ray_eval.protocol.match import ByName, FrameColumns, Matched, Measured
from ray_eval.scores.average_precision import MOST_PREDICTIONS, Group, Overlap, ScoredTrack, TrueTrack


class AllPairs(ByName):
    """A true track's rows are those against the prediction that overlaps it best. The details hold every overlap.

    The clip's own target has no masks, and gives the rows of a true track that no prediction overlaps.
    """

    has_proposals = needs_whole_clip = True

    def matched(self, clip: Clip, measured: Measured, columns_of: FrameColumns) -> Matched:
        (_, unmet), *predicted = [(target, np.concatenate(batches)[:, :, 0]) for target, batches in measured]
        instances, frames = clip.details.instances, clip.frames
        truths, predictions = defaultdict(list), defaultdict[int, list[ScoredTrack]](list)
        for instance in instances:
            truths[instance.category].append(TrueTrack(str(instance.id), instance.is_crowd))
        best = [(0.0, unmet[:, source]) for source in range(len(instances))]
        for target, rows in sorted(predicted, key=lambda pair: -pair[0].variant.confidence):
            entry = target.variant
            if len(predictions[entry.category]) == MOST_PREDICTIONS:
                continue
            rows[..., PROPOSAL] = entry.number
            predictions[entry.category].append(scored := _scored_track(entry.confidence, rows))
            for place, common, union in scored.overlaps:
                if common / union > best[target.sources[place]][0]:
                    best[target.sources[place]] = common / union, rows[:, place]
        tracks = [
            Track(clip.video, str(instance.id), frames, rows)
            for instance, (_, rows) in zip(instances, best, strict=True)
            if not instance.is_crowd
        ]
        groups = [(category, truths[category], predictions[category]) for category in sorted({*truths, *predictions})]
        return Matched(tracks, details={"id": clip.details.video_id, "groups": groups})

    def ids_of(self, clip: Clip, target: Target, track: str, proposal: int) -> tuple[int, int] | None:
        if proposal != (target.variant.number if target.variant else 0):
            return None
        return next(((at + 1, 1) for at in target.sources if str(clip.details.instances[at].id) == track), None)


def groups_of(details: Mapping[str, Any]) -> dict[str, dict[int, Group]]:
    """Return the stored details as groups, by video and category. The videos are in the order of their ids."""
    return {
        video: {category: Group.of(*sides) for category, *sides in stored["groups"]}
        for video, stored in sorted(details.items(), key=lambda item: item[1]["id"])
    }


def _scored_track(confidence: float, rows: np.ndarray) -> ScoredTrack:
    """Return a prediction's summary, from its rows by frame and true track."""
    sums = rows[..., [TRUTH_AREA, PRED_AREA, INTERSECTION]].sum(0, np.int64).tolist()
    overlaps = [Overlap(place, common, true + own - common) for place, (true, own, common) in enumerate(sums) if common]
    return ScoredTrack(confidence, sums[0][1] / max(int(np.count_nonzero(rows[:, 0, PRED_AREA])), 1), overlaps)
