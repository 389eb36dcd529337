"""One video's arrays to its tracks, on the path that files take."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from ray_eval.errors import InputError
from ray_eval.masks.arrays import Arrays
from ray_eval.protocol.array_rules import Addition
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.predictions.paired import PRESENT, PairedClip, PredictedMasks, Prediction
from ray_eval.protocol.truth.catalogue import TruthError
from ray_eval.runs.settings import Settings
from ray_eval.runs.shard_files import track_rows
from ray_eval.scores.frames import Columns
from ray_eval.stages.measure.task import measure
from ray_eval.stages.reduce.shard import join_pieces
from ray_eval.stages.reduce.tracks import reduce_frames

log = logging.getLogger("ray_eval")
_MODEL = ""


@dataclass(frozen=True)
class ScoredVideo:
    added: Addition
    target: Target
    tracks: Columns | None  # None if it has no frame or no object to score
    truth_digest: int


@dataclass(frozen=True)
class ArrayVideo:
    """Both sides of a video, with equally many frames. The first of the `true` masks is the target's."""

    added: Addition
    target: Target
    true: Mapping[str, Arrays]
    predicted: Arrays
    objects: tuple[int, ...]  # those that an index lists

    def scored(self, settings: Settings) -> ScoredVideo:
        clip = self._clip(settings)
        is_void = not len(clip) or (clip.values == "ids" and clip.objects == ())
        tracks, digest = (None, 0) if is_void else _measured(clip, self.predicted, settings)
        if tracks is None:
            log.warning("%s is left out, having no frame or no object to score", clip.video)
        return ScoredVideo(self.added, self.target, tracks, digest)

    def _clip(self, settings: Settings) -> Clip:
        """Return the clip of the scored frames, which are named by their positions in the arrays."""
        video, is_binary, truth = self.added.video, self.target.track, settings.benchmark.truth
        clip = Clip(
            video,
            "/".join(map(str, range(len(self.predicted)))),
            tuple(self.true.values()),
            "binary" if is_binary else "ids",
            (self.target,),
            () if is_binary else self.objects or None,
            other_masks=tuple((name, (at,)) for at, name in enumerate(self.true) if at),
        )
        try:
            return truth.scored_frames(truth.settled(clip)) if len(clip) else clip
        except TruthError as error:
            raise InputError(f"the truth of {video}: {error.kind}: {error.detail}. {error.advice}") from None


def _measured(clip: Clip, predicted: Arrays, settings: Settings) -> tuple[Columns | None, int]:
    """Return a row for each of the clip's tracks, or None if it has none; and a digest of its truth."""
    masks = PredictedMasks(clip.video, predicted.take([*map(int, clip.frames)]), bytes([PRESENT]) * len(clip))
    paired = PairedClip(clip, {_MODEL: (Prediction(clip.targets[0], (masks,)),)})
    faults, [counts] = measure([paired], [_MODEL], settings, "cpu")
    if faults:
        fault, frame = faults[_MODEL].first()
        advice = fault.advice.replace("--threshold ", "threshold=").replace("--resize", "resize=True")
        raise InputError(f"{clip.video}, {frame}: {fault.kind}: {fault.detail}. {advice}")
    tracks, frames, remarks = join_pieces(counts.values(), settings.benchmark)
    for warning in remarks.warnings.messages("the arrays") if tracks else ():
        log.warning("%s", warning)
    return reduce_frames([(track_rows(tracks), frames)], settings.benchmark), remarks.truth_digest
