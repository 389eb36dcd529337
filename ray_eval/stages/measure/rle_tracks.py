"""The path from clips to rows for a `TrackMeasure`. It reads each RLE as it stands, and turns none into rows of pixels.

A track with anything wrong, or of another size, takes `walk` instead, which records the fault or resizes it.
A video's true tracks are held together, and the predicted ones come one at a time.
"""

import contextlib
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import deflate
import numpy as np

from ray_eval.errors import InputError
from ray_eval.execution import stop_if_cancelled
from ray_eval.masks.flat_runs import FlatRuns
from ray_eval.masks.rle_track import RleTrack, texts_of
from ray_eval.protocol import faults
from ray_eval.protocol.clips import Clip, MaskSource
from ray_eval.protocol.instances.measure import TrackMeasure
from ray_eval.protocol.match import Measured
from ray_eval.protocol.predictions.paired import PairedClip, PredictedMasks, Prediction
from ray_eval.stages.measure.batches import walk
from ray_eval.stages.measure.predicted_masks import PredictionReader
from ray_eval.storage.files import Content


def measure_tracks(
    paired_clips: Sequence[PairedClip], readers: Mapping[str, PredictionReader], measure: TrackMeasure
) -> Iterator[tuple[Clip, int, dict[str, Measured]]]:
    """Yield each clip, a digest of its true pixels, and each model's rows. `readers` get the models' faults."""
    tracks = (one for paired in paired_clips for one in paired.sources if isinstance(one, RleTrack))
    with contextlib.closing(texts_of(tracks)) as texts:
        for paired in paired_clips:
            video = _Video(paired.clip, texts, measure)
            measured: dict[str, Measured] = {
                model: [(one.target, [video.rows(one, readers[model])]) for one in predictions]
                for model, predictions in paired.predictions.items()
            }
            yield paired.clip, video.truth_digest(), measured


class _Video:
    """A clip's true tracks, and its predictions' rows. It takes their `texts` in the order of `PairedClip.sources`."""

    def __init__(self, clip: Clip, texts: Iterator[Content], measure: TrackMeasure) -> None:
        assert clip.size
        self._clip, self._size, self._texts, self._measure = clip, clip.size, texts, measure
        self._nothing = FlatRuns.empty(len(clip), clip.size)
        self._truths = [self._true_track(source) for source in clip.sources]

    def rows(self, prediction: Prediction, reader: PredictionReader) -> np.ndarray:
        stop_if_cancelled()
        truths = [self._truths[source] for source in prediction.target.sources]
        predicted = (self._predicted_track(prediction, layer, reader) for layer in prediction.layers if layer.source)
        return self._measure.track_rows(prediction.target, truths, predicted, self._nothing)

    def truth_digest(self) -> int:
        """Return a digest of the true pixels, however their RLE is spelt."""
        digest = zlib.crc32(self._clip.video.encode(errors="replace"))
        for truth in self._truths:
            digest = deflate.crc32(truth.edges[: truth.starts[-1]], deflate.crc32(truth.starts, digest))
        return digest * 0x9E3779B97F4A7C15  # odd, and so as telling; but it reaches the digits that a signature shows

    def _true_track(self, source: MaskSource) -> FlatRuns:
        text = next(self._texts) if isinstance(source, RleTrack) else b""
        if isinstance(text, InputError):
            raise text
        if track := FlatRuns.of_text(text, len(self._nothing), self._size):
            return track
        alone = PairedClip(replace(self._clip, sources=(source,)), {})
        batches = (batch for _, batches in walk([alone], {}, self._measure) for batch in batches)
        return FlatRuns.of_rows((batch.truth.sources[0] for batch in batches), self._size)

    def _predicted_track(self, prediction: Prediction, layer: PredictedMasks, reader: PredictionReader) -> FlatRuns:
        text = next(self._texts) if isinstance(layer.source, RleTrack) else b""
        if isinstance(text, InputError):
            reader.faults.add(faults.unreadable(text), layer.folder)
            return self._nothing
        if track := FlatRuns.of_text(text, len(self._nothing), self._size):
            return track
        alone = PairedClip(replace(self._clip, sources=()), {"": (replace(prediction, layers=(layer,)),)})
        batches = (batch for _, batches in walk([alone], {"": reader}, self._measure) for batch in batches)
        return FlatRuns.of_rows((reading.masks for batch in batches for reading in batch.readings), self._size)
