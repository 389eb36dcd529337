"""One target's counts through a clip, from batches of masks to rows by track."""

import numpy as np

from ray_eval.benchmarks import Benchmark
from ray_eval.benchmarks.clips import Clip, Target
from ray_eval.counting import COLUMNS, count
from ray_eval.counting.columns import PRED_AREA, TRUTH_AREA
from ray_eval.masks.runs import VALUE, Masks, without
from ray_eval.runs.frame_rows import ROW, Track, columns_of
from ray_eval.scores.matching import assign
from ray_eval.stages.measure.true_masks import TrueBatch

# Places in a ROW.
_SIZE, _MISSING, _HAS_TRUTH, _PROPOSAL = slice(len(COLUMNS), len(COLUMNS) + 2), -3, -2, -1


class Tally:
    def __init__(self, protocol: Benchmark, clip: Clip, target: Target, device: str = "cpu") -> None:
        self._protocol, self._clip, self._target, self._device = protocol, clip, target, device
        self._objects = list(clip.objects or ()) if target.track is None else [1]
        # Each is (frames, objects, candidates, ROW). An object's only candidate is its own id, unless there are
        # proposals: then they are those up to the batch's highest, and one more that is empty.
        self._blocks: list[np.ndarray] = []

    def add(self, truth: TrueBatch, pred: Masks, absent: dict[int, np.ndarray]) -> None:
        """`absent` says which frames are missing, by object id; id 0 stands for all objects."""
        protocol, objects = self._protocol, self._objects
        true_masks, value = truth.masks_for(self._target)
        sizes = np.where(truth.sizes, truth.sizes, pred.sizes)
        if side := protocol.network_side:
            small = (pred.sizes == side).all(1) & (sizes != side).any(1)
            true_masks = truth.shrunk(self._target, small, side)
            sizes = np.where(small[:, None], side, np.where(sizes, sizes, sizes.max(0) if sizes.any() else side))
        if self._target.track is not None:
            pairs = np.array([[[value, 1]]])
        elif protocol.assigned_by:
            proposals = range(1, pred.runs[:, VALUE].max(initial=0) + 2)
            pairs = np.array([[(label, proposal) for proposal in proposals] for label in objects])
        else:
            pairs = np.array([[(label, label)] for label in objects])
        missing = np.zeros((len(sizes), len(objects)), bool)
        for label, frames in absent.items():
            missing |= frames[:, None] & (np.equal(objects, label) if label and not protocol.assigned_by else True)
        if protocol.assigned_by and missing.any():
            pred = pred.replace(dict.fromkeys(np.flatnonzero(missing[:, 0]).tolist(), pred.runs[:0]))
        pred = without(pred, truth.void) if truth.void else pred
        true_masks = Masks(true_masks.runs, true_masks.starts, sizes)
        counts = count(true_masks, pred, pairs.reshape(-1, 2), protocol.scoring.tolerance, self._device)
        block = np.zeros((len(sizes), *pairs.shape[:2], len(ROW)), np.int32)
        block[..., : len(COLUMNS)] = counts.reshape(*block.shape[:3], len(COLUMNS))
        block[..., _SIZE], block[..., _MISSING] = sizes[:, None, None], missing[..., None]
        block[..., _HAS_TRUTH] = bool(self._target.sources)
        self._blocks.append(block)

    def tracks(self) -> list[Track]:
        video, target, frames = self._clip.video, self._target, self._clip.frames
        rows = self._assigned() if self._protocol.assigned_by else np.concatenate(self._blocks)[:, :, 0]
        if self._protocol.frames_are_tracks:
            return [Track(video, frame, [frame], row) for frame, row in zip(frames, rows, strict=True)]
        names = [target.track] if target.track is not None else [f"{target.prefix}{n}" for n in self._objects]
        tracks = [Track(video, name, frames, rows[:, index]) for index, name in enumerate(names)]
        return [*filter(None, map(_from_first_sight, tracks))] if self._protocol.starts_late else tracks

    def _assigned(self) -> np.ndarray:
        proposals = max(block.shape[2] for block in self._blocks) - 1
        candidates, objects = np.arange(max(proposals, len(self._objects))), np.arange(len(self._objects))
        per_frame = []
        for block in self._blocks:
            scores = columns_of(block.reshape(-1, len(ROW)), self._protocol)
            both = (scores["J"] + scores[str(self._protocol.assigned_by)]).reshape(block.shape[:3])
            per_frame.append(both.take(candidates, 2, mode="clip"))
        chosen = assign(np.concatenate(per_frame).mean(0) / 2)
        rows = np.concatenate([block[:, objects, np.minimum(chosen, block.shape[2] - 1)] for block in self._blocks])
        rows[..., _PROPOSAL] = np.where(chosen < proposals, chosen + 1, 0)
        return rows


def _from_first_sight(track: Track) -> Track | None:
    """A missing prediction might have shown the object, so it starts the track too: leaving out never pays."""
    if not track.rows[:, TRUTH_AREA].any():
        return None
    first = int(track.rows[:, [TRUTH_AREA, PRED_AREA, _MISSING]].any(1).argmax())
    return Track(track.video, track.name, track.frames[first:], track.rows[first:])


def is_missing(tracks: list[Track]) -> bool:
    return any(track.rows[:, _MISSING].any() for track in tracks)
