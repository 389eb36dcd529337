"""Users' text on a picture: in a font that has its letters, and in lines that fit."""

import bisect
import functools
import logging
import shutil
import subprocess
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from PIL import ImageFont, features

from ray_eval.report.terminal import printable

log = logging.getLogger("ray_eval")

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# Pillow looks for these in the system's folders. Its own font has little beyond ASCII.
_USUAL_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf", "msyh.ttc", "malgun.ttf", "Nirmala.ttf")
_NO_LETTER = "\U0010ffff"  # what every font draws its box for
_MOST_LETTERS = 1000


class Lettering(NamedTuple):
    lines: list[str]
    font: Font


@functools.lru_cache(maxsize=256)
def lettering(text: str, size: int, width: int, most_lines: int = 1) -> Lettering:
    """Return the text in lines of this width. Letters that no one font has are spelt as codes, with a warning."""
    text = printable(unicodedata.normalize("NFC", " ".join(text.split())))
    text = text if len(text) <= _MOST_LETTERS else text[: _MOST_LETTERS // 2] + text[-_MOST_LETTERS // 2 :]
    font, lacking = _best_font(frozenset(letter for letter in text if not letter.isascii()), size)
    if lacking:
        letters = "".join(sorted(lacking))
        _warn_once(f"no font was found for {letters}, so the picture has their codes. Install one, such as Noto.")
        text = "".join(ascii(letter)[1:-1] if letter in lacking else letter for letter in text)
    if {"R", "AL"} & set(map(unicodedata.bidirectional, text)) and not features.check("raqm"):
        _warn_once("right-to-left text is drawn backwards. Install the system's FriBiDi library, which Pillow needs.")
    lines = list(_wrapped(text, font, width))
    if len(lines) > most_lines:  # the end stays: that is where names of checkpoints differ
        end = text[-_fitting(text[::-1], font, width / 2) :]
        start = lines[most_lines - 1][: _fitting(lines[most_lines - 1], font, width / 2 - size)]
        lines[most_lines - 1 :] = [f"{start}...{end}"]
    return Lettering(lines, font)


@functools.cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


@functools.lru_cache(maxsize=64)
def _best_font(letters: frozenset[str], size: int) -> tuple[Font, set[str]]:
    """Return the font that lacks the fewest of the letters, and those that it lacks."""
    tried = []
    for font in _fonts(letters, size):
        box = _glyph(font, _NO_LETTER)
        tried.append((font, lacking := {letter for letter in letters if _glyph(font, letter) == box}))
        if not lacking:
            break
    return min(tried, key=lambda one: len(one[1]))


def _fonts(letters: frozenset[str], size: int) -> Iterator[Font]:
    for name in _font_files(letters):
        try:
            yield ImageFont.truetype(name, size)
        except OSError:
            continue
    yield ImageFont.load_default(size)


def _font_files(letters: frozenset[str]) -> Iterator[str]:
    """Yield the usual fonts, and then the one that fontconfig chooses for these letters."""
    yield from _USUAL_FONTS
    if program := shutil.which("fc-match"):
        pattern = "sans:charset=20-7e " + " ".join(f"{ord(letter):x}" for letter in sorted(letters))
        found = subprocess.run([program, "--format=%{file}", pattern], capture_output=True, text=True, check=False)
        yield found.stdout


def _glyph(font: Font, letter: str) -> bytes:
    return bytes(font.getmask(letter))


def _wrapped(text: str, font: Font, width: int) -> Iterator[str]:
    """Yield lines that break at spaces, or anywhere in a script or a name that has none."""
    while text:
        end = _fitting(text, font, width)
        if end < len(text) and (space := text.rfind(" ", end // 2, end + 1)) > 0:
            end = space
        yield text[:end]
        text = text[end:].lstrip()


def _fitting(text: str, font: Font, width: float) -> int:
    """Return how many of the first letters fit, and at least one."""
    return max(bisect.bisect(range(1, len(text) + 1), width, key=lambda length: font.getlength(text[:length])), 1)
