"""Pictures of the worst frames."""

import base64
import io
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from ray_eval.report.page.masks import Scene, scenes
from ray_eval.report.page.model_frames import ModelFrames

log = logging.getLogger("ray_eval")

# From Okabe and Ito's palette. They also differ in lightness, so they stay apart in grey.
COLOURS = {"hit": (0, 114, 178), "missed": (240, 228, 66), "extra": (213, 94, 0)}
_BACKGROUND = (24, 28, 36)
_LONGEST_SIDE, _MOST_ZOOM = 420, 5
_OPACITY = 0.62


def pictures_of(models: Sequence[ModelFrames], room: int) -> dict[str, list[dict[str, Any]]]:
    """Return the pictures by model's name. Each model gets an equal part of `room` bytes."""
    drawn: dict[str, list[dict[str, Any]]] = {one.ranked.entry.name: [] for one in models}
    for run in dict.fromkeys(one.ranked.entry.run for one in models):
        own = {one.ranked.entry.model: one for one in models if one.ranked.entry.run is run}
        left, unread = dict.fromkeys(own, room // len(models)), sum(len(one.worst) for one in own.values())
        for scene in scenes(run, {model: one.worst for model, one in own.items()}):
            data, zoomed = draw(scene)
            left[scene.model] -= len(data)
            unread -= 1
            if left[scene.model] >= 0:
                frame, image = scene.frame, f"data:image/webp;base64,{base64.b64encode(data).decode()}"
                about = {"key": frame.key, "frame": frame.frame, "score": frame.score, "cause": frame.cause}
                drawn[own[scene.model].ranked.entry.name].append(about | {"zoomed": zoomed, "image": image})
        if unread:
            log.warning("%d pictures are left out: masks have moved or changed since %s was scored", unread, run.uri)
    return drawn


def draw(scene: Scene) -> tuple[bytes, bool]:
    """Return a WebP file, and whether it shows only part of the frame."""
    height, width = scene.truth.shape
    box = _window(scene.truth | scene.pred)
    scale = _LONGEST_SIDE / max(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    kinds = Image.fromarray(scene.truth + 2 * scene.pred.astype(np.uint8)).resize(size, Image.Resampling.NEAREST, box)
    palette = np.array([_BACKGROUND, COLOURS["missed"], COLOURS["extra"], COLOURS["hit"]], np.uint8)
    pixels, photo = palette[np.asarray(kinds)], _backdrop(scene, (width, height), box, size)
    if photo is not None:
        marked = np.asarray(kinds)[..., None] > 0
        pixels = np.where(marked, _OPACITY * pixels + (1 - _OPACITY) * photo, 0.8 * photo).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "WEBP", lossless=photo is None, quality=55, method=3)
    return file.getvalue(), box != (0, 0, width, height)


def _window(marked: np.ndarray) -> tuple[float, float, float, float]:
    """Return the whole frame; or where little of it is marked, a part of the same shape around that."""
    height, width = marked.shape
    xs, ys = np.flatnonzero(marked.any(0)), np.flatnonzero(marked.any(1))
    share = max(2 * (np.ptp(xs) + 1) / width, 2 * (np.ptp(ys) + 1) / height, 1 / _MOST_ZOOM)
    if share > 0.6:
        return 0, 0, width, height
    left = float(np.clip((xs[0] + xs[-1] + 1 - share * width) / 2, 0, (1 - share) * width))
    top = float(np.clip((ys[0] + ys[-1] + 1 - share * height) / 2, 0, (1 - share) * height))
    return left, top, min(left + share * width, width), min(top + share * height, height)


def _backdrop(
    scene: Scene, frame: tuple[int, int], box: tuple[float, float, float, float], size: tuple[int, int]
) -> np.ndarray | None:
    """Return the photo in grey, so that the only colours are those that mean something; None if it cannot be read."""
    if scene.photo is None:
        return None
    try:
        image = Image.open(io.BytesIO(scene.photo), formats=["JPEG", "PNG"]).convert("L")
        image = ImageOps.exif_transpose(image) if scene.is_turned else image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return np.asarray(image.resize(frame).resize(size, Image.Resampling.BILINEAR, box))[..., None]
