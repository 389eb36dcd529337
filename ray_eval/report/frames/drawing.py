"""A scene as a picture: its overlap and its two kinds of wrong pixels, over the video's frame in grey."""

import base64
import io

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
    kinds, specks = _kinds_in_picture(scene, box, size)
    picture = Image.fromarray(kinds)
    picture.putpalette(_PALETTE.tobytes())
    picture = picture.convert("RGB")
    if photo := _backdrop(scene, box, size):
        opacity = Image.fromarray((kinds > 0) * np.uint8(255 * _OPACITY))
        picture = Image.composite(picture, photo.point(lambda level: 0.8 * level).convert("RGB"), opacity)
    _ring(picture, specks, kinds)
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
    if scene.photo is None:
        picture.save(file, "WEBP", lossless=True, quality=0, method=0)  # the least effort: these are small anyway
    else:
        picture.save(file, "WEBP", quality=quality, method=2)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"


def _kinds_in_picture(scene: Scene, box: Window, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's place in the palette, and x and y of the pixels of any tiny mask."""
    in_frame = scene.truth + 2 * scene.pred.astype(np.uint8)
    kinds = np.array(Image.fromarray(in_frame).resize(size, Image.Resampling.NEAREST, box))
    scales, specks = size / np.subtract(box[2:], box[:2]), [np.zeros((0, 2), int)]
    for bit, mask in ((1, scene.truth), (2, scene.pred)):
        due = np.count_nonzero(mask) * scales.prod()
        is_tiny = 0 < due < _TINY_SHARE * kinds.size
        if is_tiny or np.count_nonzero(kinds & bit) < due / 2:  # resizing skips rows and columns, and thin masks too
            sources = np.argwhere(mask)[:, ::-1]
            points = np.floor((sources + 0.5 - box[:2]) * scales).astype(int)
            is_inside = ((points >= 0) & (points < size)).all(1)
            sources, points = sources[is_inside], points[is_inside]
            kinds[points[:, 1], points[:, 0]] = in_frame[sources[:, 1], sources[:, 0]]
            if is_tiny:
                specks.append(points)
    return kinds, np.concatenate(specks)


def _ring(picture: Image.Image, points: np.ndarray, kinds: np.ndarray) -> None:
    """Draw a ring around each cluster of the points, lined with the colour that most of them have."""
    pen, radius, line = ImageDraw.Draw(picture), max(max(picture.size) // 32, 8), max(max(picture.size) // 420, 1)
    for _ in range(_MOST_RINGS):
        if not len(points):
            return
        is_near = (np.abs(points - points[0]) <= radius).all(1)
        near, points = points[is_near], points[~is_near]
        x, y = ((near.min(0) + near.max(0)) / 2).tolist()
        circle = x - radius, y - radius, x + radius, y + radius
        commonest = np.bincount(kinds[near[:, 1], near[:, 0]]).argmax()
        pen.ellipse(circle, outline=tuple(_PALETTE[commonest].tolist()), width=3 * line)
        pen.ellipse(circle, outline=RING, width=line)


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
