"""Measuring a phrase: every true track against every prediction, and all the truth against all that is claimed."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ray_eval.benchmarks.saco_veval import cgf1, hota
from ray_eval.benchmarks.saco_veval.overlaps import Overlaps
from ray_eval.benchmarks.saco_veval.phrases import Phrase
from ray_eval.counting.columns import INTERSECTION, PRED_AREA, TRUTH_AREA
from ray_eval.masks.flat_runs import FlatRuns
from ray_eval.masks.runs import VALUE, Masks, overlay
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.frame_rows import Track
from ray_eval.protocol.instances.annotations import Instance
from ray_eval.protocol.instances.measure import TrackMeasure, blank_rows, count_pair
from ray_eval.protocol.match import ByName, FrameColumns, Matched, Measured
from ray_eval.protocol.measure import AlignedMasks
from ray_eval.protocol.true_masks import TrueBatch
from ray_eval.scores.average_precision import MOST_PREDICTIONS, Overlap, ScoredTrack, TrueTrack

_UNION = 65_535  # the id under which each side of a picture also holds the union of its tracks


class WithUnions(TrackMeasure):
    """The true union is of all the phrase's tracks, and the predicted one of those that cgF1 keeps."""

    def track_rows(
        self, target: Target, truths: Sequence[FlatRuns], predicted: Iterator[FlatRuns], nothing: FlatRuns
    ) -> np.ndarray:
        """The union comes last on both sides. A track's area is in its row against the other side's union."""
        entries, claimed = target.variant.entries if target.variant else (), nothing
        rows = blank_rows(target, nothing, len(truths) + 1, len(entries) + 1)
        for place, truth in enumerate(truths):
            rows[:, place, -1, TRUTH_AREA] = truth.areas
        for at, (entry, pred) in enumerate(zip(entries, predicted, strict=True)):
            rows[:, -1, at, PRED_AREA] = pred.areas
            for place, truth in enumerate(truths):
                rows[:, place, at, INTERSECTION] = truth.common_areas(pred)
            if entry.confidence >= cgf1.LEAST_CONFIDENCE:
                claimed = claimed.union(pred)
        count_pair(functools.reduce(FlatRuns.union, truths, nothing), claimed, rows[:, -1, -1])
        return rows

    def aligned(self, batch: TrueBatch, target: Target, pred: Masks) -> AlignedMasks:
        truth, pred = super().aligned(batch, target, pred)
        is_kept = np.array([False, *(entry.confidence >= cgf1.LEAST_CONFIDENCE for entry in target.variant.entries)])
        truth_with_union = batch.shaped((_UNION, target.sources), lambda: _with_union(truth, truth))
        return AlignedMasks(truth_with_union, _with_union(pred, pred.keep(is_kept[pred.runs[:, VALUE]])))


def _with_union(masks: Masks, united: Masks) -> Masks:
    runs = united.runs.copy()
    runs[:, VALUE] = _UNION
    return overlay([masks, Masks(runs, united.starts, united.sizes)])


class ByPhrase(ByName):
    """A phrase's rows are those of its two unions. The details hold all that its scores need."""

    needs_whole_clip = True

    def matched(self, clip: Clip, measured: Measured, columns_of: FrameColumns) -> Matched:
        frames, tracks, phrases = clip.frames, [], {}
        for target, batches in measured:
            if target.variant is None:  # the clip's own target, which only says where the video's entries lie
                continue
            name = str(target.variant.category)
            tracks.append(Track(clip.video, name, frames, np.concatenate([rows[:, -1, -1] for rows in batches])))
            overlaps = Overlaps(
                np.concatenate([rows[:, :-1, -1, TRUTH_AREA] for rows in batches], dtype=np.int64),
                np.concatenate([rows[:, -1, :-1, PRED_AREA] for rows in batches], dtype=np.int64),
                np.concatenate([rows[:, :-1, :-1, INTERSECTION] for rows in batches], dtype=np.int64),
            )
            phrases[name] = _summary(target.variant, [clip.details.instances[at] for at in target.sources], overlaps)
        return Matched(tracks, details={"id": clip.details.video_id, "phrases": phrases})

    def ids_of(self, clip: Clip, target: Target, track: str, proposal: int) -> tuple[int, int] | None:
        return (_UNION, _UNION) if target.track == track else None


def _summary(phrase: Phrase, truths: Sequence[Instance], overlaps: Overlaps) -> dict[str, Any]:
    """Return what is stored of one phrase in one video."""
    confidences = np.array([entry.confidence for entry in phrase.entries])
    is_crowd = np.array([one.is_crowd for one in truths], bool)
    return {
        "text": phrase.text,
        "is_listed": phrase.is_listed,
        "group": ([TrueTrack(str(one.id), one.is_crowd) for one in truths], _ranked(confidences, overlaps)),
        cgf1.COUNTS: cgf1.counts(overlaps.of_tracks(~is_crowd, confidences >= cgf1.LEAST_CONFIDENCE)),
        hota.SUMS: _hota_sums(phrase, truths, overlaps, confidences > hota.CONFIDENCE_TO_EXCEED),
    }


def _ranked(confidences: np.ndarray, overlaps: Overlaps) -> list[ScoredTrack]:
    """Return the predictions that AP ranks. Their sizes play no part here."""
    common, union = (by_truth.T.tolist() for by_truth in overlaps.track_ious())
    ranked = []
    for at in np.argsort(-confidences, kind="stable")[:MOST_PREDICTIONS].tolist():
        own = [Overlap(truth, shared, union[at][truth]) for truth, shared in enumerate(common[at]) if shared]
        ranked.append(ScoredTrack(float(confidences[at]), 0, own))
    return ranked


def _hota_sums(phrase: Phrase, truths: Sequence[Instance], overlaps: Overlaps, is_kept: np.ndarray) -> list[float]:
    """A prediction that does not state where it is present is so wherever its mask is not empty."""
    true_present, predicted_present = np.zeros(overlaps.true_areas.shape, bool), overlaps.predicted_areas > 0
    for at, instance in enumerate(truths):
        true_present[:, at] = _flags(instance.present)
    for at, entry in enumerate(phrase.entries):
        if entry.present:
            predicted_present[:, at] = _flags(entry.present)
    kept = overlaps.of_tracks(np.ones(len(truths), bool), is_kept)
    return hota.sums(kept, true_present, predicted_present[:, is_kept])


def _flags(digits: str) -> np.ndarray:
    return np.frombuffer(digits.encode(), "S1") == b"1"
