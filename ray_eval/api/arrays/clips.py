"""A video that arrives in clips. Its frames are kept, compressed, since most rules need all of them at once."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ray_eval.api.arrays.video import ArrayVideo
from ray_eval.errors import InputError
from ray_eval.masks.arrays import PackedArrays, PackedMask
from ray_eval.protocol.array_rules import Addition, ArrayRules


class _Frame(NamedTuple):
    true: tuple[PackedMask, ...]
    predicted: PackedMask


@dataclass(frozen=True)
class VideoInClips:
    described: ArrayVideo  # by all its clips, without any frame
    frames: dict[int, _Frame]  # by position in the video

    @classmethod
    def of(cls, clip: ArrayVideo, start: int) -> "VideoInClips":
        *true, predicted = (side.packed() for side in (*clip.true.values(), clip.predicted))
        frames = {start + at: _Frame(tuple(side[at] for side in true), mask) for at, mask in enumerate(predicted)}
        return cls(_with_frames(clip, []), frames)

    def joined(self, later: "VideoInClips", rules: ArrayRules) -> "VideoInClips":
        """Return the frames, objects and subsets of both. Where both have a frame, the later one's stands."""
        added = _united(self.described.added, later.described.added, rules)
        objects = tuple(sorted({*self.described.objects, *later.described.objects}))
        described = replace(later.described, added=added, target=rules.target(added), objects=objects)
        return VideoInClips(described, self.frames | later.frames)

    def contradicts(self, other: "VideoInClips") -> bool:
        """Return whether a frame that both have differs in its truth."""
        return any(self.frames[at].true != frame.true for at, frame in other.frames.items() if at in self.frames)

    def whole(self) -> ArrayVideo:
        """Return the video. Raises InputError if there is a gap before its last clip."""
        for position in (position for position in range(len(self.frames)) if position not in self.frames):
            raise InputError(
                f"{self.described.added.video}: no clip holds frame {position}. Add all clips, or merge the other "
                "evaluators, before asking for scores; `start` counts frames from 0."
            )
        return _with_frames(self.described, [self.frames[position] for position in range(len(self.frames))])


def _united(one: Addition, other: Addition, rules: ArrayRules) -> Addition:
    """Return what two clips say of their video, whichever came first. Raises InputError if they contradict."""
    agreed: dict[str, Any] = {}
    for name in ("row", "seconds", "declined"):
        given = {getattr(one, name), getattr(other, name)} - {None}
        if len(given) > 1:
            raise InputError(f"{one.video}: its clips differ in `{name}`. Give each the whole video's value.")
        agreed[name] = next(iter(given), None)
    if one.subsets == other.subsets:
        return replace(one, **agreed)
    subsets = sorted({*one.subsets, *other.subsets}, key=lambda name: (name not in rules.one_of, name))
    return replace(one, subsets=tuple(subsets), **agreed)


def _with_frames(video: ArrayVideo, frames: list[_Frame]) -> ArrayVideo:
    true = {
        name: PackedArrays.holding([frame.true[side] for frame in frames], masks.where)
        for side, (name, masks) in enumerate(video.true.items())
    }
    predicted = PackedArrays.holding([frame.predicted for frame in frames], video.predicted.where)
    return replace(video, true=true, predicted=predicted)
