"""The match part: which prediction answers which track."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from ray_eval.counting.columns import PRED_AREA, TRUTH_AREA
from ray_eval.masks.runs import NO_RUNS, Masks
from ray_eval.problems import Problem
from ray_eval.protocol import faults
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.frame_rows import MISSING, PROPOSAL, Track
from ray_eval.scores.frames import Columns

MAX_PROPOSALS = 20

# For each target, its rows batch by batch. A batch's have the shape (frames, objects, candidates, columns).
Measured = Sequence[tuple[Target, Sequence[np.ndarray]]]
FrameColumns = Callable[[np.ndarray], Columns]  # from rows to their columns and scores


@dataclass
class Matched:
    """One model's tracks in one clip."""

    tracks: list[Track]
    rivals: list[str] = field(default_factory=list)  # those whose ids the model could have mixed up
    details: Any = None  # what the metrics need beyond the rows. It is stored as JSON


@dataclass(frozen=True)
class ByName:
    """A predicted id answers the object with that id, and a binary prediction answers the track that it is filed as."""

    ignores_other_ids: bool = False  # or else an id above the highest object's is refused
    has_proposals: ClassVar[bool] = False  # whether each row says which prediction it was given
    needs_whole_clip: ClassVar[bool] = False

    def answers(self, predicted_id: int, objects: Sequence[int] | None) -> bool:
        """Whether the id may answer an object. With `objects` None, those are not known yet."""
        return objects is None or predicted_id in objects

    def refusal(self, predicted_id: int, objects: Sequence[int]) -> Problem | None:
        """Return why an id that answers no object is refused, or None if it is ignored."""
        if self.ignores_other_ids or predicted_id < max(objects):
            return None
        return faults.id_without_object(predicted_id, objects)

    def answering_ids(self, objects: Sequence[int]) -> Sequence[int]:
        """Return the predicted id that each object needs. It is empty if any id may answer any object."""
        return objects

    def pairs(self, clip: Clip, target: Target, pred: Masks) -> np.ndarray:
        """Return the true and the predicted id of each pair to count, in the shape (objects, candidates, 2)."""
        if target.track is not None:
            return np.array([[(target.ids[0] if target.ids else 1, 1)]])
        return np.array([[(label, label)] for label in clip.objects or ()])

    def missing(self, pairs: np.ndarray, pred: Masks, absent: Mapping[int, np.ndarray]) -> tuple[np.ndarray, Masks]:
        """Return which objects lack a prediction in which frames, and the prediction to count.

        `absent` has the frames without a file, by predicted id. Id 0 stands for a file of all objects.
        """
        missing = np.zeros((len(pred), len(pairs)), bool)
        for label, frames in absent.items():
            missing |= frames[:, None] & (pairs[:, 0, 1] == label if label else True)
        return missing, pred

    def matched(self, clip: Clip, measured: Measured, columns_of: FrameColumns) -> Matched:
        by_target = [_tracks(clip, target, np.concatenate(batches)[:, :, 0]) for target, batches in measured]
        tracks = self._scored([track for some in by_target for track in some])
        in_step = clip.values == "ids" and len({joined for _, joined in clip.own_frames}) <= 1
        last = {track.name for track in by_target[-1]} if in_step else set()
        return Matched(tracks, [track.name for track in tracks if track.name in last])

    def ids_of(self, clip: Clip, target: Target, track: str, proposal: int) -> tuple[int, int] | None:
        """Return the true and the predicted id that gave a track's rows; None if the track is not this target's."""
        if target.track is not None:
            return (target.ids[0] if target.ids else 1, 1) if target.track == track else None
        return next(((label, label) for label in clip.objects or () if target.name_of(label) == track), None)

    def _scored(self, tracks: list[Track]) -> list[Track]:
        return tracks


class FromFirstSight(ByName):
    """As by name, but a track starts in the first frame where either mask shows it."""

    needs_whole_clip = True

    def _scored(self, tracks: list[Track]) -> list[Track]:
        # A missing prediction might have shown the object, so it starts the track too: leaving out never pays.
        return [
            track.take(slice(track.rows[:, [TRUTH_AREA, PRED_AREA, MISSING]].any(1).argmax(), None))
            for track in tracks
            if track.rows[:, TRUTH_AREA].any()
        ]


class EachFrame(ByName):
    """An image's phrases stand where a video's frames do, so each frame is a track of the same name."""

    def ids_of(self, clip: Clip, target: Target, track: str, proposal: int) -> tuple[int, int] | None:
        return 1, 1

    def _scored(self, tracks: list[Track]) -> list[Track]:
        return [
            Track(track.video, track.name or frame, [frame], track.rows[at : at + 1])
            for track in tracks
            for at, frame in enumerate(track.frames)
        ]


@dataclass(frozen=True, kw_only=True)
class ByAssignment(ByName):
    """Predicted ids are proposals. Each object gets one for the whole clip, so that the mean of `scores` is highest."""

    scores: tuple[str, ...]
    has_proposals = needs_whole_clip = True

    def answers(self, predicted_id: int, objects: Sequence[int] | None) -> bool:
        return predicted_id <= MAX_PROPOSALS

    def refusal(self, predicted_id: int, objects: Sequence[int]) -> Problem:
        return faults.too_many_proposals(predicted_id, MAX_PROPOSALS)

    def answering_ids(self, objects: Sequence[int]) -> Sequence[int]:
        return ()

    def pairs(self, clip: Clip, target: Target, pred: Masks) -> np.ndarray:
        """The candidates are the proposals up to the batch's highest, and one more that is empty."""
        proposals = range(1, pred.summary().highest.max(initial=0) + 2)
        return np.array([[(label, proposal) for proposal in proposals] for label in clip.objects or ()])

    def missing(self, pairs: np.ndarray, pred: Masks, absent: Mapping[int, np.ndarray]) -> tuple[np.ndarray, Masks]:
        """Any proposal might have been any object's, so one absent file makes the whole frame missing."""
        frames = np.any([np.zeros(len(pred), bool), *absent.values()], 0)
        return frames[:, None], pred.replace(dict.fromkeys(np.flatnonzero(frames).tolist(), NO_RUNS))

    def matched(self, clip: Clip, measured: Measured, columns_of: FrameColumns) -> Matched:
        assigned = [(target, self._assigned(batches, columns_of)) for target, batches in measured]
        return Matched([track for target, rows in assigned for track in _tracks(clip, target, rows)])

    def ids_of(self, clip: Clip, target: Target, track: str, proposal: int) -> tuple[int, int] | None:
        named = super().ids_of(clip, target, track, proposal)
        return named and (named[0], proposal)

    def _assigned(self, batches: Sequence[np.ndarray], columns_of: FrameColumns) -> np.ndarray:
        """Return the rows of each object's proposal, by frame and object."""
        from scipy.optimize import linear_sum_assignment

        proposals, objects = max(rows.shape[2] for rows in batches) - 1, np.arange(batches[0].shape[1])
        candidates, per_frame = np.arange(max(proposals, len(objects))), []
        for rows in batches:
            columns = columns_of(rows.reshape(-1, rows.shape[3]))
            fit = np.sum([columns[name] for name in self.scores], 0).reshape(rows.shape[:3])
            per_frame.append(fit.take(candidates, 2, mode="clip"))
        # Proposals as rows, as the official evaluator has them: that decides ties.
        taken, takers = linear_sum_assignment(-np.concatenate(per_frame).mean(0).T / len(self.scores))
        chosen = taken[np.argsort(takers)]
        assigned = np.concatenate([rows[:, objects, np.minimum(chosen, rows.shape[2] - 1)] for rows in batches])
        assigned[..., PROPOSAL] = np.where(chosen < proposals, chosen + 1, 0)
        return assigned


def _tracks(clip: Clip, target: Target, rows: np.ndarray) -> list[Track]:
    """Return the target's tracks, each on its own frames. `rows` are by frame and object."""
    frames, tracks = clip.frames, []
    for place, label in enumerate([0] if target.track is not None else clip.objects or ()):
        track, own = Track(clip.video, target.name_of(label), frames, rows[:, place]), clip.frames_of(label)
        tracks.append(track if own is None else track.take(np.array([frame in own for frame in frames])))
    return tracks
