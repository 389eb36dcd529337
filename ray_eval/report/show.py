"""`ray-eval show`: one frame as a PNG file, or a track as a video."""

import contextlib
import io
from collections.abc import Sequence

from PIL import Image, PngImagePlugin

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.report.comparison.sources import open_sources
from ray_eval.report.frames.captions import scores_in_words
from ray_eval.report.frames.reader import FrameReader
from ray_eval.report.frames.sheet import Sheet
from ray_eval.report.frames.stored import StoredTrack
from ray_eval.report.frames.video import as_mp4, require_opencv
from ray_eval.runs.run import Run


def show(run: str, model: str, video: str, track: str | None, frame: str | None, against: str | None, out: str) -> str:
    """Write the file, and return a line that says what it shows and where it is."""
    uri = storage.absolute(out)
    is_video = _is_video(uri, frame)
    with contextlib.closing(FrameReader(_one_run(run))) as reader:
        own = reader.track(model, video, track)
        tracks = [own] if against is None else [own, reader.counterpart(own, against)]
        position = own.worst_position() if frame is None else own.position_of(frame)
        sheet = Sheet(tracks, (int(own.columns["height"].max()), int(own.columns["width"].max())))

        def draw(frame: str) -> Image.Image:
            return sheet.draw(frame, [reader.scene(one, frame) if frame in one.frames else None for one in tracks])

        if is_video:
            storage.write(uri, as_mp4(map(draw, own.frames)))
            shown = f"{len(own.frames)} frames" if len(own.frames) > 1 else "its one frame"
        else:
            name = own.frames[position]
            storage.write(uri, _as_png(draw(name), tracks, name))
            is_chosen = frame is None and len(own.frames) > 1
            shown = f"frame {name}{', its worst' if is_chosen else ''} ({scores_in_words(own, position)})"
    return f"{own.video}/{own.name}, {shown}\nwritten to {uri}"


def _is_video(uri: str, frame: str | None) -> bool:
    """Return whether a video is asked for. What cannot be written is refused before any mask is read."""
    if uri.lower().endswith(".png"):
        return False
    if not uri.lower().endswith(".mp4"):
        raise InputError(f"--out cannot be {uri}. Give a .png file for one frame, or an .mp4 file for the track.")
    if frame is not None:
        raise InputError(f"{uri} would hold the whole track. Drop --frame, or give --out a .png file.")
    require_opencv()
    return True


def _one_run(folder: str) -> Run:
    runs = [source.run for source in open_sources([folder]) if source.run]
    if len(runs) > 1:
        raise InputError("\n  ".join([f"{folder} is a job. Name one of its runs:", *(run.uri for run in runs)]))
    return runs[0]


def _as_png(sheet: Image.Image, tracks: Sequence[StoredTrack], frame: str) -> bytes:
    """Return the file. Its metadata has the words in full, whichever fonts there were."""
    own, about, file = tracks[0], PngImagePlugin.PngInfo(), io.BytesIO()
    scores = [f"{one.model}: {scores_in_words(one, one.frames.index(frame))}" for one in tracks if frame in one.frames]
    about.add_itxt("Title", f"{own.video}/{own.name} · frame {frame}")
    about.add_itxt("Description", "\n".join(filter(None, [own.text, *scores])))
    sheet.save(file, "PNG", pnginfo=about)
    return file.getvalue()
