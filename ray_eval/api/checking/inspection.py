"""The checking task: it reads predictions exactly as scoring would, and notes what they are."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ray_eval.api.checking.withheld import Size
from ray_eval.masks import png_writer
from ray_eval.masks.decoded import Fault
from ray_eval.masks.files import form_of
from ray_eval.masks.runs import Masks
from ray_eval.problems import Problems
from ray_eval.runs.settings import Settings
from ray_eval.stages.measure.batches import walk
from ray_eval.stages.measure.predicted_masks import Contents, PredictionReader
from ray_eval.stages.pair.pairing import PairedClip, Prediction
from ray_eval.storage import join

MODEL = ""
_OVERLAP = Fault("frames whose objects overlap, where the archive keeps the highest id", "", "")


@dataclass(frozen=True)
class Inspection:
    settings: Settings
    paired_clips: list[PairedClip]
    sizes: list[Size | None]
    packs: bool
    optional: bool = False  # frames that are not scored: they are packed if they are sound, and otherwise left out


@dataclass
class Findings:
    forms: Counter[str] = field(default_factory=Counter)
    sizes: Counter[Size] = field(default_factory=Counter)
    masks: int = 0
    empty_masks: int = 0
    faults: Problems = field(default_factory=Problems)
    notes: Problems = field(default_factory=Problems)
    packed: list[tuple[str, bytes]] = field(default_factory=list)

    def update(self, more: "Findings") -> None:
        """All but the packed files, which go straight into the archive."""
        self.forms.update(more.forms)
        self.sizes.update(more.sizes)
        self.masks += more.masks
        self.empty_masks += more.empty_masks
        self.faults.update(more.faults)
        self.notes.update(more.notes)


def inspect(task: Inspection) -> Findings:
    reader = PredictionReader(task.settings)
    found = Findings(faults=reader.faults, notes=reader.notes)
    for (paired, batches), size in zip(walk(task.paired_clips, task.settings.protocol), task.sizes, strict=True):
        for batch in batches:
            sizes = np.full_like(batch.truth.sizes, size) if size else batch.truth.sizes
            for prediction in batch.predictions[MODEL]:
                reader = PredictionReader(task.settings) if task.optional else reader
                masks = reader.read(prediction, _noting(batch.fetched, found), sizes, paired.clip)
                reader.absent(prediction, paired.clip, paired.clip.frames[batch.frames])
                present = masks.sizes.all(1)
                found.sizes.update(map(tuple, masks.sizes[present].tolist()))
                found.masks += int(present.sum())
                found.empty_masks += int((present & (np.diff(masks.starts) == 0)).sum())
                if task.packs and not reader.faults:
                    _pack(masks, prediction, paired.clip.frames[batch.frames], sizes, task, found)
    return Findings(packed=found.packed) if task.optional else found


def _noting(fetched: Iterator[Contents], found: Findings) -> Iterator[Contents]:
    for contents in fetched:
        found.forms.update(form_of(content) for content in contents if isinstance(content, bytes))
        yield contents


def _pack(
    masks: Masks, prediction: Prediction, frames: list[str], sizes: np.ndarray, task: Inspection, found: Findings
) -> None:
    target = prediction.target
    masks = Masks(masks.runs, masks.starts, np.where(masks.sizes, masks.sizes, sizes))  # null RLE has no size
    for index, frame in enumerate(frames):
        if not masks.sizes[index].all() or not all(stream.presence[index] for stream in prediction.streams):
            continue
        pixels, overlaps = png_writer.flatten(masks, index, len(prediction.streams) > 1)
        if overlaps:
            found.notes.add(_OVERLAP, target.folder, [f"{frame}.png"])
        data = png_writer.id_png(pixels) if target.track is None else png_writer.binary_png(pixels)
        found.packed.append((join(task.settings.protocol.upload_folder, target.folder, f"{frame}.png"), data))
