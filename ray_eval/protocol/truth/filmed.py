"""Which frames a video has as JPEG files. Where only some have true masks, that shows how frames are numbered."""

from dataclasses import replace

from ray_eval.errors import InputError, SetupError
from ray_eval.protocol.clips import Clip, Numbering
from ray_eval.protocol.frame_names import frame_numbers, natural_key
from ray_eval.protocol.truth.catalogue import Images


def jpegs_of(video: str, images: Images) -> list[str]:
    """Return the files' names in time order."""
    try:
        [(_, names)] = images.tree.names_many([images.folder_of(video)])
    except SetupError:
        raise
    except InputError:  # Access may be granted to the masks alone.
        return []
    return sorted((name for name in names if name.lower().endswith((".jpg", ".jpeg"))), key=natural_key)


def numbering_of(stems: list[str]) -> Numbering | None:
    """Return None unless each name has a number."""
    numbers = [number for number in frame_numbers(stems) if number is not None]
    return Numbering(min(numbers), max(numbers), len(numbers)) if stems and len(numbers) == len(stems) else None


def with_filmed(clips: list[Clip], images: Images) -> list[Clip]:
    """Return one video's clips, knowing its JPEG frames if their own have gaps. Without gaps, their ends say enough."""
    own = numbering_of(clips[0].frames) if clips and not clips[0].withheld else None
    if own is None or not own.has_gaps:
        return clips
    filmed = numbering_of([name.rpartition(".")[0] for name in jpegs_of(clips[0].video, images)])
    return [replace(clip, filmed=filmed) for clip in clips]
