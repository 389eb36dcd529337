"""The pictures that the single file holds."""

import json
import logging
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import Any

from ray_eval.problems import counted
from ray_eval.report.frames import drawing
from ray_eval.report.frames.captions import caption
from ray_eval.report.frames.masks import MasksChanged
from ray_eval.report.frames.reader import FrameReaders, Scene
from ray_eval.report.frames.stored import StoredTrack
from ray_eval.report.page.model_frames import ModelFrames
from ray_eval.report.page.wanted_frames import WantedFrame

log = logging.getLogger("ray_eval")

Picture = dict[str, Any]

_LARGEST_SIDE, _SMALLEST_SIDE = 854, 420
_SAMPLE, _MOST_THREADS, _WORTH_A_WORD = 16, 4, 500
_TRACKS_HELD = 512
_VIDEOS_TRIED = 8  # before a model of which no mask could be read is given up
_PACKING = 1.03  # a picture's bytes in the page, for each of its JSON


def pictures_of(wanted: Sequence[WantedFrame], needed: int, room: int) -> dict[ModelFrames, list[Picture]]:
    """Return as many of the first as fit into `room` bytes: as large as leaves room for the `needed` first."""
    if len(wanted) >= _WORTH_A_WORD:
        log.info("drawing up to %d pictures. With --serve, each is drawn when it is opened", len(wanted))
    by_model = defaultdict(list)
    with FrameReaders() as readers:
        painter = _Painter(wanted, readers)
        for one, picture in _fitting(painter, wanted, needed, room):
            by_model[one.model].append(picture)
    for uri, count in Counter(one.model.entry.run.uri for one in wanted[:needed] if one in painter.unread).items():
        log.warning("left out: %s, as masks have moved or changed since %s was scored", counted(count, "picture"), uri)
    return by_model


def _fitting(
    painter: "_Painter", wanted: Sequence[WantedFrame], needed: int, room: float
) -> Iterator[tuple[WantedFrame, Picture]]:
    """A sample tells how large a picture is, so that few are drawn in vain."""
    sample = painter.draw(wanted[: min(_SAMPLE, needed // _SAMPLE)], _LARGEST_SIDE).values()
    usual = fmean(map(_size, sample)) if sample else 1
    side = max(int(_LARGEST_SIDE * math.sqrt(min(max(room, 0) / (usual * needed or 1), 1))), _SMALLEST_SIDE)
    while wanted:
        count = max(int(room / usual), _SAMPLE)
        batch, wanted = wanted[:count], wanted[count:]
        drawn = painter.draw(batch, side)
        for one in (one for one in batch if one in drawn):
            if (room := room - _size(drawn[one])) < 0:
                return
            yield one, drawn[one]


def _size(picture: Picture) -> float:
    return _PACKING * len(json.dumps(picture))


class _Painter:
    def __init__(self, wanted: Sequence[WantedFrame], readers: FrameReaders) -> None:
        self._readers, self.unread = readers, set[WantedFrame]()
        self._readable, self._failed_videos = set[ModelFrames](), defaultdict[ModelFrames, set[str]](set)
        for run in dict.fromkeys(one.model.entry.run for one in wanted):
            own = [one for one in wanted if one.model.entry.run is run]
            readers.of(run).prepare({one.model.entry.model for one in own}, {one.key[0] for one in own})

    def draw(self, wanted: Iterable[WantedFrame], side: int) -> dict[WantedFrame, Picture]:
        """Return the pictures of those that can be read. A video's frames are read in a row, as that is quickest."""
        ordered, drawn = sorted(wanted, key=lambda one: (one.key, one.frame)), dict[WantedFrame, Picture]()
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            for start in range(0, len(ordered), _TRACKS_HELD):
                by_frame = self._tracks_by_frame(ordered[start : start + _TRACKS_HELD])
                for some in pool.map(lambda alike: self._draw_alike(alike, side), by_frame):
                    drawn |= some
        finally:
            pool.shutdown(cancel_futures=True)
        return drawn

    def _tracks_by_frame(self, wanted: Sequence[WantedFrame]) -> list[dict[WantedFrame, StoredTrack]]:
        """They are looked up model by model, or each would mean decoding a shard."""
        by_frame: dict[object, dict[WantedFrame, StoredTrack]] = {(one.key, one.frame): {} for one in wanted}
        for one in sorted(wanted, key=lambda one: one.model.entry.name):
            entry = one.model.entry
            if self._is_given_up(one.model):
                self.unread.add(one)
            else:
                by_frame[one.key, one.frame][one] = self._readers.of(entry.run).track(entry.model, one.key[0], one.name)
        return list(by_frame.values())

    def _is_given_up(self, model: ModelFrames) -> bool:
        return model not in self._readable and len(self._failed_videos[model]) >= _VIDEOS_TRIED

    def _draw_alike(self, tracks: Mapping[WantedFrame, StoredTrack], side: int) -> dict[WantedFrame, Picture]:
        """Models' pictures of one frame stand side by side, so they show the same part of it."""
        scenes = {one: scene for one, track in tracks.items() if (scene := self._scene(one, track))}
        window = drawing.window_around(*scenes.values())
        return {
            one: {
                "key": (one.key[0], one.name),
                "frame": one.frame,
                "caption": caption(scene.track, scene.position, one.name),
                "zoomed": window is not None,
                "image": _image(scene, side, window),
            }
            for one, scene in scenes.items()
        }

    def _scene(self, wanted: WantedFrame, track: StoredTrack) -> Scene | None:
        try:
            scene = self._readers.of(wanted.model.entry.run).scene(track, wanted.frame)
        except MasksChanged:
            self._failed_videos[wanted.model].add(track.video)
            self.unread.add(wanted)
            return None
        self._readable.add(wanted.model)
        return scene


def _image(scene: Scene, side: int, window: drawing.Window | None) -> str:
    """A small frame is not blown up further than its marks need."""
    return drawing.as_data_uri(drawing.draw(scene, min(side, max(*scene.truth.shape, _SMALLEST_SIDE)), window), scene)
