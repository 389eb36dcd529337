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
    if not len(clip):
        return clip
    if not clip.own_frames:
        return replace(clip.take(slice(1, None)), ends=(clip.frames[0], ""))
    later = tuple((owner, joined.partition("/")[2]) for owner, joined in clip.own_frames if "/" in joined)
    return on_own_frames(replace(clip, own_frames=later))


def on_own_frames(clip: Clip, also: str | None = None) -> Clip:
    """Only the objects that have frames of their own are scored, on those. The frame `also` is kept in any case."""
    frames = clip.frames
    wanted = {also, *(frame for _, joined in clip.own_frames for frame in joined.split("/"))}
    return replace(
        clip.take([at for at, frame in enumerate(frames) if frame in wanted]),
        with_unscored=clip.joined_frames if len(wanted - {None}) < len(frames) else "",
        objects=tuple(owner for owner, _ in clip.own_frames),
        ends=("" if frames[0] in wanted else frames[0], "" if frames[-1] in wanted else frames[-1]),
    )
