"""Cutting clips into pieces of about equal work, one for each measuring task. No stored result depends on the cut."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ray_eval.protocol.clips import Clip
from ray_eval.protocol.match import ByName


class FrameRange(NamedTuple):
    clip: int  # its position among the clips
    frames: slice


class Piece(NamedTuple):
    ranges: list[FrameRange]
    masks: int  # predicted ones, per model


def cut(clips: Sequence[Clip], match: ByName, masks_wanted: int) -> list[Piece]:
    """Return the pieces in order. A long clip is cut by frame range, unless it can only be judged whole."""
    pieces, ranges, masks = [], list[FrameRange](), 0
    for index, clip in enumerate(clips):
        frames = len(clip)
        needed_whole = match.needs_whole_clip or clip.objects is None
        step = frames if needed_whole else math.ceil(frames / math.ceil(frames * len(clip.targets) / masks_wanted))
        for start in range(0, frames, step):
            stop = min(start + step, frames)
            size = (stop - start) * len(clip.targets)
            if ranges and masks + size / 2 > masks_wanted:
                pieces.append(Piece(ranges, masks))
                ranges, masks = [], 0
            ranges.append(FrameRange(index, slice(start, stop)))
            masks += size
    return [*pieces, Piece(ranges, masks)]
