"""The pictures that the single file holds."""

import logging
from collections.abc import Sequence
from typing import Any

from ray_eval.report.frames import drawing
from ray_eval.report.frames.captions import scores_in_words
from ray_eval.report.frames.masks import MasksChanged
from ray_eval.report.frames.reader import FrameReaders
from ray_eval.report.page.model_frames import ModelFrames

log = logging.getLogger("ray_eval")

_LONGEST_SIDE = 420


def pictures_of(models: Sequence[ModelFrames], room: int, readers: FrameReaders) -> dict[str, list[dict[str, Any]]]:
    """Return the pictures by model's name. Each model gets an equal part of `room` bytes."""
    drawn: dict[str, list[dict[str, Any]]] = {one.ranked.entry.name: [] for one in models}
    for run in dict.fromkeys(one.ranked.entry.run for one in models):
        own = {one.ranked.entry.model: one for one in models if one.ranked.entry.run is run and one.worst}
        reader, unread = readers.of(run), 0
        reader.prepare(own, {frame.video for one in own.values() for frame in one.worst})
        for model, one in own.items():
            left = room // len(models)
            for frame in one.worst:
                try:
                    scene = reader.scene(reader.track(model, frame.video, frame.track), frame.frame)
                except MasksChanged:
                    unread += 1
                    continue
                window = drawing.window_around(scene)
                image = drawing.as_data_uri(drawing.draw(scene, _LONGEST_SIDE, window), scene)
                if (left := left - len(image) * 3 // 4) >= 0:
                    about = {"key": frame.key, "frame": frame.frame, "score": frame.score, "cause": frame.cause}
                    about["caption"] = scores_in_words(scene.track, scene.position)
                    drawn[one.ranked.entry.name].append(about | {"zoomed": window is not None, "image": image})
        if unread:
            log.warning("%d pictures are left out: masks have moved or changed since %s was scored", unread, run.uri)
    return drawn
