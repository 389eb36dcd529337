"""What can be known of a video whose true masks are not public: its frames and its size."""

import io
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from ray_eval import storage
from ray_eval.masks.png import decode_pngs
from ray_eval.masks.values import WHITE
from ray_eval.protocol.accents import list_folder
from ray_eval.protocol.clips import Clip, Size
from ray_eval.protocol.frame_names import frame_numbers, masks_among, natural_key
from ray_eval.protocol.predictions.layout import Dump
from ray_eval.protocol.truth.catalogue import Images
from ray_eval.protocol.truth.filmed import jpegs_of
from ray_eval.storage import Files, Tree, join


def complete(clips: Sequence[Clip], images: Images | None, dump: Dump) -> tuple[list[Clip], list[str]]:
    """Return the clips with their frames and sizes; and the videos whose frames were taken from the dump itself."""
    completed, guessed = [], []
    for clip in clips:
        if clip.withheld and not clip.size:
            jpegs = jpegs_of(clip.video, images) if images else []
            size = _mask_size(clip.sources[0]) if clip.sources and isinstance(clip.sources[0], Files) else None
            if size is None and images and jpegs:
                size = _image_size(images.tree.read(join(images.folder_of(clip.video), jpegs[0])))
            frames = clip.frames
            is_unlisted = len(frames) <= 1 or not clip.lacks_masks
            if is_unlisted and jpegs:
                frames = [name.rpartition(".")[0] for name in jpegs]
            elif is_unlisted and clip.sources:
                frames = _from_dump(frames[0], dump.tree, dump.targets(clip)[0].folder)
                guessed.append(clip.video)
            clip = replace(clip, joined_frames="/".join(frames), sources=(), size=size)
            clip = replace(clip, objects=known_objects(clip), white_is_object=False)
        completed.append(clip)
    return completed, guessed


def known_objects(clip: Clip) -> tuple[int, ...]:
    """Return those that can be named without reading every true frame."""
    return clip.objects or tuple(label for label in clip.end_ids if label != WHITE)


def _from_dump(first: str, tree: Tree, folder: str) -> list[str]:
    """Return frames evenly spaced from the true first to the dump's last, so that gaps show. All are named alike."""
    listing = list_folder(tree, folder)
    if listing and listing.folders and not masks_among(listing.files)[1]:
        listing = list_folder(tree, f"{folder}/{listing.folders[0]}")
    stems = masks_among(listing.files)[1] if listing else []
    if not (named := re.fullmatch(r"(.*?)([0-9]{1,18})([^0-9]*)", first)):
        return list(dict.fromkeys([first, *sorted(stems, key=natural_key)]))
    start = int(named[2])
    later = [number - start for number in frame_numbers(stems) if number and number > start]
    even = range(0, max(later, default=0) + 1, math.gcd(*later) or 1)
    steps = even if len(even) <= 10 * len(later) else [0, *sorted({*later})]
    return [f"{named[1]}{start + step:0{len(named[2])}}{named[3]}" for step in steps]


def _mask_size(files: Files) -> Size | None:
    [[content]] = storage.fetch([files.take([0])])
    height, width = decode_pngs([content if isinstance(content, bytes) else b""]).masks.sizes[0].tolist()
    return (height, width) if height else None


def _image_size(data: bytes) -> Size | None:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data)) as image:
            return image.height, image.width
    except (OSError, Image.DecompressionBombError):
        return None
