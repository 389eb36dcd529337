"""Any scored frame of any run, on demand:

    with FrameReaders() as readers:
        reader = readers.of(run)
        reader.prepare(models, videos)  # optional, and far quicker where many videos follow
        scene = reader.scene(reader.track(model, video, track), frame)
        image = drawing.as_data_uri(drawing.draw(scene, 480), scene)

Frames of one model and video are quickest in a row. Any thread may ask.
"""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ray_eval.report.frames.masks import RunMasks
from ray_eval.report.frames.stored import StoredTrack, StoredTracks
from ray_eval.runs.run import Run, manifest_with
from ray_eval.scores.subsets import Score

_NO_PIXELS = np.zeros((0, 0), bool)


@dataclass(frozen=True, eq=False)
class Scene:
    """One frame of one model's track, with its pixels exactly as they were counted."""

    track: StoredTrack
    position: int  # among the track's frames
    truth: np.ndarray
    pred: np.ndarray
    photo: bytes | None
    is_turned: bool = False  # the masks fit the photo as its EXIF orientation turns it

    @property
    def frame(self) -> str:
        return self.track.frames[self.position]

    @property
    def scores(self) -> dict[Score, float | None]:
        return self.track.scores_at(self.position)

    @property
    def cause(self) -> str | None:
        return self.track.cause_at(self.position)


class FrameReader:
    """The frames of one run."""

    def __init__(self, run: Run) -> None:
        manifest = manifest_with(run, run.scores)
        self._tracks = StoredTracks(run, manifest)
        self._masks = RunMasks(run, manifest, self._tracks.videos)

    def close(self) -> None:
        self._masks.close()

    def prepare(self, models: Collection[str], videos: Collection[str] | None = None) -> None:
        """Do now what the first frames of these models and videos would wait for. By default, of all videos."""
        for model in models:
            self._tracks.prepare(model)
        self._masks.prepare(models, self._tracks.videos if videos is None else videos)

    def track(self, model: str, video: str, name: str | None) -> StoredTrack:
        """Return a track by its name, or the model's final one on a subject. It reads no mask. Raises NotInRun."""
        return self._tracks.find(model, video, name)

    def counterpart(self, track: StoredTrack, model: str) -> StoredTrack:
        """Return the track of this run's model that answers another model's. Raises NotInRun."""
        return self._tracks.counterpart(track, model)

    def scene(self, track: StoredTrack, frame: str) -> Scene:
        """Return a frame of one of this run's tracks. Raises NotInRun or MasksChanged."""
        position = track.position_of(frame)
        if track.is_unread[position]:
            return Scene(track, position, _NO_PIXELS, _NO_PIXELS, None)
        pixels = self._masks.pixels(track, position)
        return Scene(track, position, *pixels, *self._masks.photo(track.video, track.frames[position]))


class FrameReaders(contextlib.ExitStack):
    """A reader for each run that is asked for. Leaving the context closes them."""

    def __init__(self) -> None:
        super().__init__()
        self._readers: dict[Run, FrameReader] = {}

    def of(self, run: Run) -> FrameReader:
        if run not in self._readers:
            self._readers[run] = self.enter_context(contextlib.closing(FrameReader(run)))
        return self._readers[run]
