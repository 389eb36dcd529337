"""What the viewer is sent for one frame: for each model a picture and its caption, or why there is none."""

from collections.abc import Sequence
from typing import Any

from ray_eval.errors import RayEvalError
from ray_eval.report.comparison.contests import Entry
from ray_eval.report.frames import drawing
from ray_eval.report.frames.captions import caption
from ray_eval.report.frames.reader import FrameReader, FrameReaders, Scene
from ray_eval.report.frames.stored import NotInRun

_SMALLEST_SIDE, _LARGEST_SIDE, _QUALITY = 840, 1280, 80


class Panels:
    """It knows the page's models and no others."""

    def __init__(self, entries: Sequence[Entry], readers: FrameReaders) -> None:
        self._readers = {(entry.run.uri, entry.model): readers.of(entry.run) for entry in entries}
        for run in dict.fromkeys(entry.run for entry in entries):
            readers.of(run).prepare([entry.model for entry in entries if entry.run is run])

    def of(self, sides: Sequence[tuple[str, str, str]], video: str, frame: str, zoom: bool) -> list[dict[str, Any]]:
        """Return a panel for each run's URI, model and track. Raises NotInRun for an unknown model."""
        if not all((run, model) in self._readers for run, model, _ in sides):
            raise NotInRun("This report has no such model.")
        found = [(_scene(self._readers[run, model], model, video, track, frame), track) for run, model, track in sides]
        window = drawing.window_around(*(one for one, _ in found if isinstance(one, Scene))) if zoom else None
        return [_panel(one, track, window) if isinstance(one, Scene) else {"problem": one} for one, track in found]


def _scene(reader: FrameReader, model: str, video: str, track: str, frame: str) -> Scene | str:
    """Return the scene, or why it cannot be shown. The other model's may still be."""
    try:
        return reader.scene(reader.track(model, video, track), frame)
    except RayEvalError as error:
        return str(error)


def _panel(scene: Scene, track: str, window: drawing.Window | None) -> dict[str, Any]:
    side = min(max(*scene.truth.shape, _SMALLEST_SIDE), _LARGEST_SIDE)
    image = drawing.as_data_uri(drawing.draw(scene, side, window), scene, _QUALITY)
    return {"image": image, "caption": caption(scene.track, scene.position, track), "zoomed": window is not None}
