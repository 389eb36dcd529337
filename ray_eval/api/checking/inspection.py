"""The checking task: it reads predictions exactly as scoring would, and notes what they are."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ray_eval.masks import png_writer
from ray_eval.masks.rle_track import list_masks
from ray_eval.masks.runs import Masks
from ray_eval.problems import Problem, Problems
from ray_eval.protocol.clips import Size
from ray_eval.protocol.predictions.paired import ABSENT, PairedClip
from ray_eval.runs.settings import Settings
from ray_eval.stages.measure.batches import Batch, Reading, walk
from ray_eval.stages.measure.predicted_masks import PredictionReader
from ray_eval.storage import join

MODEL = ""
_OVERLAP = Problem("frames whose objects overlap, where the archive keeps the highest id")
_UNSIZED = Problem(
    "empty masks of unknown size", "", "Add the data set's JPEGImages, or write those masks with a size."
)


@dataclass(frozen=True)
class Inspection:
    settings: Settings
    paired_clips: list[PairedClip]
    packs: bool
    optional: bool = False  # frames that are not scored: they are packed if they have no fault, and otherwise left out


@dataclass
class Findings:
    forms: Counter[str] = field(default_factory=Counter)
    sizes: Counter[Size] = field(default_factory=Counter)
    masks: int = 0
    empty_masks: int = 0
    faults: Problems = field(default_factory=Problems)
    warnings: Problems = field(default_factory=Problems)
    protocols: dict[int, str] = field(default_factory=dict)  # a frame that follows each, where there are two
    packed: list[tuple[str, bytes]] = field(default_factory=list)

    def update(self, more: "Findings") -> None:
        """Take in all but the packed files, which go straight into the archive."""
        self.forms.update(more.forms)
        self.sizes.update(more.sizes)
        self.masks += more.masks
        self.empty_masks += more.empty_masks
        self.faults.update(more.faults)
        self.warnings.update(more.warnings)
        self.protocols |= more.protocols


def inspect(task: Inspection) -> Findings:
    found, benchmark = Findings(), task.settings.benchmark
    reader = PredictionReader(task.settings, found.faults, found.warnings, found.forms)
    list_masks(source for paired in task.paired_clips for source in paired.sources)
    for _, batches in walk(task.paired_clips, {MODEL: reader}, benchmark.measure):
        for batch in batches:
            for reading in batch.readings:
                masks, present = reading.masks, reading.masks.sizes.all(1)
                found.sizes.update(map(tuple, masks.sizes[present].tolist()))
                found.masks += int(present.sum())
                found.empty_masks += int((present & (np.diff(masks.starts) == 0)).sum())
                if two_sizes := benchmark.measure.two_sizes:
                    followed = two_sizes.followed(batch.truth.sizes, masks.sizes).tolist()
                    found.protocols.update(zip(followed, batch.frames, strict=True))
                if task.packs and not reader.faults and benchmark.predictions.upload_folder is not None:
                    _pack(reading, batch, benchmark.predictions.upload_folder, task.settings.missing == "empty", found)
                if task.optional:
                    reader.faults = Problems()
    return Findings(packed=found.packed) if task.optional else found


def _pack(reading: Reading, batch: Batch, upload_folder: str, fills_gaps: bool, found: Findings) -> None:
    target, layers, masks = reading.prediction.target, reading.prediction.layers, reading.masks
    sizes = np.where(masks.sizes, masks.sizes, batch.truth.sizes)  # a null has none
    masks = Masks(masks.runs, masks.starts, np.where(sizes, sizes, sizes.max(0)))
    for index, frame in enumerate(batch.frames):
        if not fills_gaps and any(layer.presence[index] == ABSENT for layer in layers):
            continue
        if not masks.sizes[index].all():
            found.faults.add(_UNSIZED, target.folder, [f"{frame}.png"])
            continue
        pixels, overlaps = png_writer.flatten(masks, index, len(layers) > 1)
        if overlaps:
            found.warnings.add(_OVERLAP, target.folder, [f"{frame}.png"])
        data = png_writer.id_png(pixels) if target.track is None else png_writer.binary_png(pixels)
        found.packed.append((join(upload_folder, target.folder, f"{frame}.png"), data))
