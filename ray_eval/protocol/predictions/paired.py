"""A clip's predictions, once each frame has its file."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from ray_eval.masks.arrays import Arrays
from ray_eval.problems import Problems
from ray_eval.protocol.clips import Clip, MaskSource, Target
from ray_eval.storage import Files

ABSENT, PRESENT, NOT_NEEDED = range(3)  # the last is for a frame that is not its object's


@dataclass(frozen=True)
class PredictedMasks:
    """One folder's masks for a clip. With a `label`, they are binary masks of that id."""

    folder: str
    source: Files | Arrays | None  # of the frames that are present
    presence: bytes  # for each frame
    label: int = 0

    def frames_that_are(self, state: int) -> np.ndarray:
        return np.frombuffer(self.presence, np.uint8) == state

    def take(self, frames: slice) -> "PredictedMasks":
        if frames.start == 0 and frames.stop >= len(self.presence):
            return self
        some = slice(self.presence.count(PRESENT, 0, frames.start), self.presence.count(PRESENT, 0, frames.stop))
        return PredictedMasks(self.folder, self.source and self.source.take(some), self.presence[frames], self.label)


@dataclass(frozen=True)
class Prediction:
    """A target's masks: one layer, or one for each object's folder."""

    target: Target
    layers: tuple[PredictedMasks, ...]

    @classmethod
    def absent(cls, target: Target, frames: int) -> "Prediction":
        return cls(target, (PredictedMasks(target.folder, None, bytes([ABSENT]) * frames),))

    @property
    def is_whole(self) -> bool:
        return not any(ABSENT in layer.presence for layer in self.layers)

    @property
    def is_binary(self) -> bool:
        return self.target.track is not None or any(layer.label for layer in self.layers)

    def take(self, frames: slice) -> "Prediction":
        return Prediction(self.target, tuple(layer.take(frames) for layer in self.layers))


@dataclass(frozen=True)
class PairedClip:
    """A clip, and its predictions by model."""

    clip: Clip
    predictions: dict[str, tuple[Prediction, ...]]

    @property
    def sources(self) -> list[MaskSource]:
        """The true ones, and then each model's in turn."""
        layers = (layer for some in self.predictions.values() for prediction in some for layer in prediction.layers)
        return [*self.clip.sources, *(layer.source for layer in layers if layer.source)]

    def take(self, frames: slice) -> "PairedClip":
        if frames.start == 0 and frames.stop >= len(self.clip):
            return self
        taken = {model: tuple(one.take(frames) for one in some) for model, some in self.predictions.items()}
        return PairedClip(self.clip.take(frames), taken)


@dataclass
class Pairs:
    """One model's predictions for each of some clips."""

    predictions: list[tuple[Prediction, ...]] = field(default_factory=list)
    faults: Problems = field(default_factory=Problems)
    warnings: Problems = field(default_factory=Problems)
    any_match: bool = False  # whether any file is named like a true frame

    def digest(self) -> bytes:
        """Return a digest of which files answer which frames, and of their sizes and times."""
        digest = hashlib.blake2b(digest_size=16)
        for prediction in (one for some in self.predictions for one in some):
            for layer in prediction.layers:
                digest.update(ascii((prediction.target.variant, layer.folder, layer.label)).encode() + layer.presence)
                digest.update(layer.source.fingerprint() if isinstance(layer.source, Files) else b"")
        return digest.digest()
