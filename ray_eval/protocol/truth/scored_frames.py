"""Which of a clip's frames count. Each rule returns the clip with those frames alone."""

from collections.abc import Callable
from dataclasses import replace

from ray_eval.protocol.clips import Clip

FrameRule = Callable[[Clip], Clip]


def every_frame(clip: Clip) -> Clip:
    return clip


def without_ends(clip: Clip) -> Clip:
    frames = clip.frames
    return replace(clip.take(slice(1, -1)), ends=(frames[0], frames[-1]))


def after_prompts(clip: Clip) -> Clip:
    """Each object is scored on its own frames less the first, which the model was given. One with no other goes."""
    frames = clip.frames
    if not clip.own_frames:
        return replace(clip.take(slice(1, None)), ends=(frames[0], ""))
    later = {owner: joined.partition("/")[2] for owner, joined in clip.own_frames if "/" in joined}
    wanted = {frame for joined in later.values() for frame in joined.split("/")}
    return replace(
        clip.take([at for at, frame in enumerate(frames) if frame in wanted]),
        objects=tuple(later),
        own_frames=tuple(later.items()),
        ends=("" if frames[0] in wanted else frames[0], ""),
    )
