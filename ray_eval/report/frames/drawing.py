"""A scene as a picture: its overlap and its two kinds of wrong pixels, over the video's frame in grey."""

import base64
import io
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from ray_eval.report.frames.reader import Scene

Window = tuple[float, float, float, float]  # left, top, right, bottom

# The page's charts give the causes too_little and too_much these same colours, and use none of the three for anything
# else. They differ in lightness too, so they stay apart in grey and for the colour-blind.
COLOURS = {"overlap": (0, 135, 100), "too little": (240, 212, 66), "too much": (255, 110, 199)}
BACKGROUND, RING = (24, 28, 36), (255, 255, 255)
_PALETTE = np.array([BACKGROUND, COLOURS["too little"], COLOURS["too much"], COLOURS["overlap"]], np.uint8)
_OPACITY, _MOST_ZOOM = 0.68, 5
_TINY_SHARE, _MOST_RINGS = 1 / 2500, 12  # a mask that covers less of the picture is ringed


def draw(scene: Scene, longest_side: int, window: Window | None = None) -> Image.Image:
    """Return the picture of the whole frame, or of a window in shares of its sides. No mask is too small to be seen."""
    height, width = scene.truth.shape
    if not scene.truth.size:
        return Image.new("RGB", (longest_side, longest_side * 9 // 16), BACKGROUND)
    left, top, right, bottom = window or (0, 0, 1, 1)
    box = left * width, top * height, right * width, bottom * height
    scale = longest_side / max(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    all_kinds = scene.truth + 2 * scene.pred.astype(np.uint8)
    kinds = np.array(Image.fromarray(all_kinds).resize(size, Image.Resampling.NEAREST, box))
    rings = []
    for mask in (scene.truth, scene.pred):
        if 0 < np.count_nonzero(mask) < _TINY_SHARE * (box[2] - box[0]) * (box[3] - box[1]):
            sources, points = _places_in_picture(mask, box, size)
            kinds[points[:, 1], points[:, 0]] = all_kinds[sources[:, 1], sources[:, 0]]  # resizing may have skipped it
            rings.append(points)
    picture = Image.fromarray(kinds)
    picture.putpalette(_PALETTE.tobytes())
    picture = picture.convert("RGB")
    if photo := _backdrop(scene, box, size):
        opacity = Image.fromarray((kinds > 0) * np.uint8(255 * _OPACITY))
        picture = Image.composite(picture, photo.point(lambda level: 0.8 * level).convert("RGB"), opacity)
    if rings:
        for ring in _rings_around(np.concatenate(rings), max(longest_side // 32, 8)):
            ImageDraw.Draw(picture).ellipse(ring, outline=RING, width=max(longest_side // 210, 1))
    return picture


def window_around(*scenes: Scene) -> Window | None:
    """Return a part of the frame, of the same shape, around all these scenes' masks; None unless it is much smaller."""
    boxes = []
    for scene in scenes:
        marked = scene.truth | scene.pred
        xs, ys = np.flatnonzero(marked.any(0)), np.flatnonzero(marked.any(1))
        if len(xs):
            boxes.append(np.array([[xs[0], ys[0]], [xs[-1] + 1, ys[-1] + 1]]) / marked.shape[::-1])
    if not boxes:
        return None
    low, high = np.min(boxes, (0, 1)), np.max(boxes, (0, 1))
    share = max(2 * float(np.max(high - low)), 1 / _MOST_ZOOM)
    if share > 0.6:
        return None
    left, top = np.clip((low + high - share) / 2, 0, 1 - share).tolist()
    return left, top, min(left + share, 1), min(top + share, 1)


def as_data_uri(picture: Image.Image, scene: Scene, quality: int = 55) -> str:
    """Return the scene's picture as a WebP file, in a form that a page can hold. Without a photo it is lossless."""
    file = io.BytesIO()
    picture.save(file, "WEBP", lossless=scene.photo is None, quality=quality, method=2)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"


def _places_in_picture(mask: np.ndarray, box: Window, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Return x and y of the mask's pixels that lie in the box: in the frame, and in the picture."""
    sources = np.argwhere(mask)[:, ::-1]
    points = np.floor((sources + 0.5 - box[:2]) / np.subtract(box[2:], box[:2]) * size).astype(int)
    is_inside = ((points >= 0) & (points < size)).all(1)
    return sources[is_inside], points[is_inside]


def _rings_around(points: np.ndarray, radius: int) -> Iterator[Window]:
    """Yield the boxes of circles, each around a cluster of the points."""
    for _ in range(_MOST_RINGS):
        if not len(points):
            return
        is_near = (np.abs(points - points[0]) <= radius).all(1)
        x, y = ((points[is_near].min(0) + points[is_near].max(0)) / 2).tolist()
        yield x - radius, y - radius, x + radius, y + radius
        points = points[~is_near]


def _backdrop(scene: Scene, box: Window, size: tuple[int, int]) -> Image.Image | None:
    """Return the photo in grey, so that the only colours are those that mean something; None if it cannot be read."""
    if scene.photo is None:
        return None
    try:
        image = Image.open(io.BytesIO(scene.photo), formats=["JPEG", "PNG"]).convert("L")
        image = ImageOps.exif_transpose(image) if scene.is_turned else image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    height, width = scene.truth.shape
    return image.resize((width, height)).resize(size, Image.Resampling.BILINEAR, box)
