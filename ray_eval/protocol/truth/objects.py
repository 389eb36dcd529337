"""Which ids are a video's objects. Each rule takes a clip of ids whose index lists none, from files or from arrays."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ray_eval.masks.arrays import Arrays
from ray_eval.masks.values import WHITE
from ray_eval.protocol.clips import Clip, White
from ray_eval.protocol.truth.catalogue import TruthError
from ray_eval.protocol.truth.png_folders import ids_by_frame
from ray_eval.storage import Files

ObjectRule = Callable[[Clip], Clip]


def in_first_frame(clip: Clip) -> Clip:
    """Return the clip with the objects 1 up to its first frame's highest id, as DAVIS has it."""
    source = _source_of(clip)
    ids = next(ids_by_frame(source, clip.video)) - {WHITE, clip.void}
    highest = max(ids, default=0)
    if highest - len(ids) > WHITE:
        advice = "Every id up to the highest would be an object. Number them from 1, or use the benchmark vos."
        raise TruthError("first frames with ids far apart", advice, clip.video, source.take([0]).names, f"id {highest}")
    white = not highest and _is_only_white(clip)
    return replace(clip, objects=_without_void(clip, range(1, max(highest, white) + 1)), white_is_object=white)


def in_any_frame(clip: Clip) -> Clip:
    """Return the clip with the ids of its two ends. The other frames are decoded only when they are measured."""
    source = _source_of(clip)
    ids = set[int]().union(*ids_by_frame(source.take([0, len(source) - 1]), clip.video))
    return replace(clip, end_ids=_without_void(clip, ids))


def in_scored_frames(clip: Clip) -> Clip:
    """Return the clip as it is: its objects are found when it is measured."""
    return clip


def as_listed(clip: Clip) -> Clip:
    """Return a clip whose index lists the objects, knowing whether a lone one is drawn as 255."""
    if clip.void in (clip.objects or ()):
        own_frames = tuple(own for own in clip.own_frames if own[0] != clip.void)
        clip = replace(clip, objects=_without_void(clip, clip.objects or ()), own_frames=own_frames)
    is_lone = len(clip.objects or ()) == 1 and clip.white is not White.ID and bool(clip.sources)
    return replace(clip, white_is_object=is_lone and _is_only_white(clip))


def among(clip: Clip, shown: set[int]) -> Clip:
    """Return a clip whose objects were left open, now that its scored frames are known to show these ids."""
    ids = shown.union(clip.end_ids) - {clip.void}
    if clip.white is White.ID:
        return replace(clip, objects=tuple(sorted(ids)))
    if ids == {WHITE}:
        return replace(clip, objects=(1,), white_is_object=True)
    return replace(clip, objects=tuple(sorted(ids - {WHITE})))


def _without_void(clip: Clip, ids: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(label for label in ids if label != clip.void))


def _source_of(clip: Clip) -> Files | Arrays:
    assert isinstance(clip.sources[0], Files | Arrays)
    return clip.sources[0]


def _is_only_white(clip: Clip) -> bool:
    """Whether 255 is the video's only id. Usually the first frame settles it."""
    seen: set[int] = set()
    for ids in ids_by_frame(_source_of(clip), clip.video):
        seen |= ids - {clip.void}
        if seen - {WHITE}:
            return False
    return bool(seen)
