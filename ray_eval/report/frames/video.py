"""Pictures to an MP4 file, through whichever OpenCV is installed."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ray_eval.errors import InputError, RayEvalError

FRAMES_PER_SECOND = 10
_CODECS = "avc1", "mp4v"  # browsers play only the first, H.264, which the builds on PyPI cannot write
_INSTALL = "Install it with `pip install 'ray-eval[video]'`, or give --out a .png file for one frame."


def require_opencv() -> Any:
    """Return the module cv2."""
    try:
        import cv2
    except ImportError as error:
        raise InputError(f"a video needs OpenCV, which cannot be imported: {error}. {_INSTALL}") from None
    return cv2


def as_mp4(pictures: Iterator[Image.Image]) -> bytes:
    """Return the file. There is at least one picture, and all have one size."""
    cv2, first = require_opencv(), next(pictures)
    with tempfile.TemporaryDirectory(prefix="ray-eval-") as folder:
        path, written = os.path.join(folder, "track.mp4"), 0
        with _without_stderr():
            codes = (cv2.VideoWriter.fourcc(*codec) for codec in _CODECS)
            writers = (cv2.VideoWriter(path, code, FRAMES_PER_SECOND, first.size) for code in codes)
            writer = next((writer for writer in writers if writer.isOpened()), None)
        if writer is None:
            raise InputError(f"this build of OpenCV cannot write MP4 files, so uninstall it. {_INSTALL}")
        try:
            for picture in itertools.chain([first], pictures):
                writer.write(cv2.cvtColor(np.asarray(picture), cv2.COLOR_RGB2BGR))
                written += 1
        finally:
            writer.release()
        if _frames_in(cv2, path) != written:  # OpenCV does not say when a write fails
            raise RayEvalError(f"OpenCV did not write the whole video in {folder}. Set TMPDIR to a folder with room.")
        return Path(path).read_bytes()


def _frames_in(cv2: Any, path: str) -> int:
    capture = cv2.VideoCapture(path)
    count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    capture.release()
    return count


@contextlib.contextmanager
def _without_stderr() -> Iterator[None]:
    """FFmpeg prints errors, past Python, for each codec that it lacks."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
