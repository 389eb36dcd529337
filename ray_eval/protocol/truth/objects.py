"""Which ids are a video's objects. Each rule takes a clip of ids whose index lists none, from files or from arrays."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ray_eval.masks.arrays import Arrays
from ray_eval.masks.values import WHITE, as_ids
from ray_eval.protocol.clips import Clip, White
from ray_eval.protocol.truth.catalogue import TruthError
from ray_eval.protocol.truth.png_folders import decode_first
from ray_eval.storage import Files

ObjectRule = Callable[[Clip], Clip]


def in_first_frame(clip: Clip) -> Clip:
    """Return the clip with the objects 1 up to its first frame's highest id, as DAVIS has it."""
    source = _source_of(clip)
    ids = next(ids_by_frame(source, clip.video)) - {WHITE}
    highest = max(ids, default=0)
    if highest - len(ids) > WHITE:
        advice = "Every id up to the highest would be an object. Number them from 1, or use the benchmark vos."
        raise TruthError("first frames with ids far apart", advice, clip.video, source.take([0]).names, f"id {highest}")
    white = not highest and _is_only_white(clip)
    return replace(clip, objects=tuple(range(1, max(highest, white) + 1)), white_is_object=white)


def in_any_frame(clip: Clip) -> Clip:
    """Return the clip with the ids of its two ends. The other frames are decoded only when they are measured."""
    source = _source_of(clip)
    ids = set[int]().union(*ids_by_frame(source.take([0, len(source) - 1]), clip.video))
    return replace(clip, end_ids=tuple(sorted(ids)))


def in_scored_frames(clip: Clip) -> Clip:
    """Return the clip as it is: its objects are found when it is measured."""
    return clip


def as_listed(clip: Clip) -> Clip:
    """Return a clip whose index lists the objects, knowing whether a lone one is drawn as 255."""
    is_lone = len(clip.objects or ()) == 1 and clip.white is not White.ID and bool(clip.sources)
    return replace(clip, white_is_object=is_lone and _is_only_white(clip))


def among(clip: Clip, shown: set[int]) -> Clip:
    """Return a clip whose objects were left open, now that its scored frames are known to show these ids."""
    ids = shown.union(clip.end_ids)
    if clip.white is White.ID:
        return replace(clip, objects=tuple(sorted(ids)))
    if ids == {WHITE}:
        return replace(clip, objects=(1,), white_is_object=True)
    return replace(clip, objects=tuple(sorted(ids - {WHITE})))


def ids_by_frame(source: Files | Arrays, folder: str) -> Iterator[set[int]]:
    for index in range(len(source)):
        one = source.take([index])
        decoded = decode_first(source, index) if isinstance(source, Files) else source.take([index]).decode()
        ids = as_ids(decoded).values()
        for fault in decoded.faults.values():
            raise TruthError(fault.kind, fault.advice, folder, one.names, fault.detail)
        yield set(ids)


def _source_of(clip: Clip) -> Files | Arrays:
    assert isinstance(clip.sources[0], Files | Arrays)
    return clip.sources[0]


def _is_only_white(clip: Clip) -> bool:
    """Whether 255 is the video's only id. Usually the first frame settles it."""
    seen: set[int] = set()
    for ids in ids_by_frame(_source_of(clip), clip.video):
        seen |= ids
        if seen - {WHITE}:
            return False
    return bool(seen)
