"""One frame as `ray-eval show` draws it: the models side by side, with the track's words and the frame's scores."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageOps

from ray_eval.report.frames import drawing
from ray_eval.report.frames.captions import scores_in_words
from ray_eval.report.frames.lettering import lettering
from ray_eval.report.frames.reader import Scene
from ray_eval.report.frames.stored import StoredTrack

_PAPER, _INK, _SOFT = (10, 12, 17), (255, 255, 255), (176, 186, 202)
_SMALLEST_SIDE, _LARGEST_SIDE, _NARROWEST_PANEL = 640, 1280, 480
_GAP, _LARGE, _SMALL, _LEADING = 12, 20, 16, 1.4


class Sheet:
    """The layout for the tracks of one or two models. All their frames come out the same size, with even sides."""

    def __init__(self, tracks: Sequence[StoredTrack], frame_size: tuple[int, int]) -> None:
        """`frame_size` is the height and width of a true frame."""
        height, width = frame_size if all(frame_size) else (9, 16)
        self._tracks = tracks
        self._side = min(max(height, width, _SMALLEST_SIDE), _LARGEST_SIDE)
        scale = self._side / max(height, width)
        self._panel = max(round(width * scale), _NARROWEST_PANEL), max(round(height * scale), 1)
        self._width = _even(_GAP + len(tracks) * (self._panel[0] + _GAP))

    def draw(self, frame: str, scenes: Sequence[Scene | None]) -> Image.Image:
        """Return the sheet of a frame. A scene is None where its model was not scored on that frame."""
        first, room = self._tracks[0], self._width - 2 * _GAP
        lines = len(lettering(first.text, _LARGE, room, 4).lines)
        top = _GAP + _line(_LARGE) * lines + _line(_SMALL) + _GAP // 2
        pictures_top = top + _line(_LARGE) + _line(_SMALL) + _GAP // 2
        bottom = pictures_top + self._panel[1] + _GAP // 2
        sheet = Image.new("RGB", (self._width, _even(bottom + _line(_SMALL) + _GAP // 2)), _PAPER)
        pen = ImageDraw.Draw(sheet)
        _write(pen, (_GAP, _GAP), f"{first.video}/{first.name} · frame {frame}", _SMALL, room, _SOFT)
        _write(pen, (_GAP, _GAP + _line(_SMALL)), first.text, _LARGE, room, _INK, 4)
        for side, (track, scene) in enumerate(zip(self._tracks, scenes, strict=True)):
            left, width = _GAP + side * (self._panel[0] + _GAP), self._panel[0]
            name = track.model if track.name == first.name else f"{track.model} ({track.name})"
            scores = scores_in_words(track, scene.position) if scene else "not scored on this frame"
            _write(pen, (left, top), name, _LARGE, width, _INK)
            _write(pen, (left, top + _line(_LARGE)), scores, _SMALL, width, _INK)
            if scene:
                picture = drawing.draw(scene, self._side)
                fitted = ImageOps.pad(picture, self._panel, Image.Resampling.NEAREST, _PAPER)
                sheet.paste(fitted, (left, pictures_top))
        _legend(pen, bottom, room)
        return sheet


def _legend(pen: ImageDraw.ImageDraw, top: int, room: int) -> None:
    left = _GAP
    for name, colour in drawing.COLOURS.items():
        pen.rectangle((left, top + 3, left + _SMALL - 4, top + _SMALL - 1), colour)
        _write(pen, (left + _SMALL + 2, top), name, _SMALL, room, _SOFT)
        left += 3 * _SMALL + round(lettering(name, _SMALL, room).font.getlength(name))


def _write(
    pen: ImageDraw.ImageDraw,
    at: tuple[int, int],
    text: str,
    size: int,
    width: int,
    colour: tuple[int, int, int],
    most_lines: int = 1,
) -> None:
    lines, font = lettering(text, size, width, most_lines)
    for number, line in enumerate(lines):
        pen.text((at[0], at[1] + number * _line(size)), line, colour, font)


def _line(size: int) -> int:
    return round(size * _LEADING)


def _even(length: int) -> int:
    """Video codecs cut off an odd row or column."""
    return length + length % 2
