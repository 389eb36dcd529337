"""One video of arrays to its tracks' rows, through the same rules and kernels as files."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ray_eval.benchmarks.clips import Clip
from ray_eval.errors import InputError
from ray_eval.masks import values
from ray_eval.masks.arrays import decode_arrays
from ray_eval.masks.runs import Masks
from ray_eval.masks.values import WHITE
from ray_eval.runs.frame_rows import Track
from ray_eval.runs.settings import Settings
from ray_eval.stages.measure.predicted_masks import PredictionReader
from ray_eval.stages.measure.tally import Tally
from ray_eval.stages.measure.true_masks import TrueBatch, objects_among

_BATCH = 16


def count_arrays(clip: Clip, truth: Sequence[Any] | None, pred: Sequence[Any], settings: Settings) -> list[Track]:
    """The clip's frames are named by their positions in the arrays. Its objects are found here, unless it has some."""
    protocol, [target], binary = settings.protocol, clip.targets, clip.values == "binary"
    positions = [int(frame) for frame in clip.frames]
    batches = [positions[first : first + _BATCH] for first in range(0, len(positions), _BATCH)]

    def true_masks(some: Sequence[int]) -> Masks:
        assert truth is not None
        decoded = decode_arrays([truth[at] for at in some], f"the truth of {clip.video}")
        if not binary:
            return decoded.masks
        return values.as_levels(decoded) if protocol.network_side else values.as_binary_truth(decoded)

    if not binary:
        objects, white, first_ids = clip.objects, False, set(true_masks([0]).values()) - {WHITE}
        if protocol.objects == "first frame" and not objects:
            objects = tuple(range(1, max(first_ids, default=0) + 1))
        if not objects or (len(objects) == 1 and not first_ids):
            # As in files, the unscored ends show objects too, unless a track starts at its first scored sight.
            telling = batches if protocol.starts_late else [*batches, [0, len(pred) - 1]]
            shown, white = objects_among({label for some in telling for label in true_masks(some).values()}, protocol)
            objects = objects or (shown if white or protocol.objects == "any frame" else ())
        if not objects:
            return []
        clip = replace(clip, objects=objects, white_is_object=white)
    reader, tally = PredictionReader(settings), Tally(protocol, clip, target)
    for some in batches:
        batch = TrueBatch.of([] if truth is None else [true_masks(some)], len(some), clip, protocol)
        threshold = settings.threshold if binary else None
        decoded = decode_arrays([pred[at] for at in some], f"the prediction of {clip.video}", threshold)
        masks = reader.interpret(decoded, batch.sizes, binary)
        if not binary:
            reader.check_ids(masks, clip, clip.video, decoded.faults)
        for at, fault in decoded.faults.items():
            advice = fault.advice.replace("--threshold ", "threshold=").replace("--resize", "resize=True")
            raise InputError(f"{clip.video}, frame {some[at]}: {fault.kind}: {fault.detail}. {advice}")
        tally.add(batch, masks, {})
    for note in reader.notes.messages("the arrays"):
        logging.getLogger("ray_eval").warning("%s", note)
    return tally.tracks()
