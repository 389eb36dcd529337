"""A batch of predicted frames, read by the same rules for every benchmark, from files or from arrays."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ray_eval.errors import InputError
from ray_eval.masks import claims, values
from ray_eval.masks.decoded import Decoded
from ray_eval.masks.files import BATCH_PIXELS, claimed_pixels, decode, form_of
from ray_eval.masks.limits import MAX_SIDE
from ray_eval.masks.resize import resize_nearest
from ray_eval.masks.runs import NO_RUNS, VALUE, Masks, overlay
from ray_eval.masks.values import WHITE
from ray_eval.problems import Problem, Problems
from ray_eval.protocol import faults
from ray_eval.protocol.clips import Clip, White
from ray_eval.protocol.predictions.paired import ABSENT, PRESENT, PredictedMasks, Prediction
from ray_eval.protocol.true_masks import TrueBatch
from ray_eval.runs.settings import Settings
from ray_eval.storage import Files

Contents = Sequence[bytes | InputError]
Faults = dict[int, Problem]  # by position in the batch


@dataclass
class PredictionReader:
    """Reads one model's masks. One with a fault is recorded and comes back empty, so that all faults are found."""

    settings: Settings
    faults: Problems = field(default_factory=Problems)
    warnings: Problems = field(default_factory=Problems)
    forms: Counter[str] | None = None  # if given, it counts the files by their encoding

    def __post_init__(self) -> None:
        self._match, self._other_size = self.settings.benchmark.match, self.settings.benchmark.measure.other_size

    def read(self, prediction: Prediction, fetched: Iterator[Contents], truth: TrueBatch) -> Masks:
        """Return the masks, taking one list from `fetched` for each layer that has files.

        A binary prediction's pixels have the value 1. A missing frame has the size 0 x 0.
        """
        layers = []
        for layer in prediction.layers:
            if layer.source:
                present, binary = layer.frames_that_are(PRESENT), prediction.is_binary
                layers.append(
                    self._read_layer(layer, fetched, truth.sizes[present], binary, truth.clip).spread(present)
                )
        return overlay(layers) if layers else Masks.empty(len(truth.sizes))

    def absent(self, prediction: Prediction, clip: Clip, frames: list[str]) -> dict[int, np.ndarray]:
        """Return the missing frames by object. Where objects are known only now, so is the lack of a folder."""
        absent = {layer.label: layer.frames_that_are(ABSENT) for layer in prediction.layers if ABSENT in layer.presence}
        labels, policy = {layer.label for layer in prediction.layers}, self.settings.missing
        for label in set(self._match.answering_ids(clip.objects or ())) - labels if 0 not in labels else ():
            absent[label] = np.ones(len(frames), bool)
            folder, names = f"{prediction.target.folder}/{label:03}", [f"{frame}.png" for frame in frames]
            (self.faults if policy == "error" else self.warnings).add(faults.missing(policy, True), folder, names)
        return absent

    def _read_layer(
        self, layer: PredictedMasks, fetched: Iterator[Contents], sizes: np.ndarray, binary: bool, clip: Clip
    ) -> Masks:
        source, found = layer.source, Faults()
        assert source is not None
        if isinstance(source, Files):
            masks = self._read_files(source.joined, next(fetched), sizes, binary, found)
        else:
            masks = self._interpreted(source.decode(), sizes, binary, found)
        if layer.label:
            masks.fill(layer.label)
            if clip.objects and not self._match.answers(layer.label, clip.objects):
                self.warnings.add_once(faults.ignored_ids([layer.label]), layer.folder)
        elif not binary:
            masks = masks.keep(masks.runs[:, VALUE] != clip.void) if clip.void else masks
            self._check_ids(masks, clip, layer.folder, found)
        for at, fault in found.items():
            self.faults.add(fault, layer.folder, [source.take([at]).names[0].removesuffix(".rle")])
        return masks.replace(dict.fromkeys(found, NO_RUNS))

    def _read_files(self, name: str, contents: Contents, sizes: np.ndarray, binary: bool, found: Faults) -> Masks:
        """`name` ends as the files' names do. What is wrong is added to `found`."""
        found |= {at: faults.unreadable(error) for at, error in enumerate(contents) if isinstance(error, InputError)}
        files = [b"" if isinstance(content, InputError) else content for content in contents]
        if self.forms is not None:
            self.forms.update(form_of(content, name) for content in contents if isinstance(content, bytes))
        if claimed_pixels(files, name) <= 4 * BATCH_PIXELS:
            return self._interpreted(decode(files, name), sizes, binary, found)
        alone = []  # they are far larger than the truth, which the batch was cut for
        for at, file in enumerate(files):
            if fault := self._oversized(file, sizes[at]):
                found[at], file = fault, b""
            alone.append(self._interpreted(decode([file], name), sizes[at : at + 1], binary, found, at))
        return Masks.of([one.runs for one in alone], [one.sizes[0] for one in alone])

    def _oversized(self, file: bytes, wanted: np.ndarray) -> Problem | None:
        """Judges by the header: a file of a megabyte can take gigabytes to decode, only to be refused for its size."""
        size = claims.claimed_size(file)
        if claims.is_out_of_scale(size, wanted.tolist()):
            truth = f", but the truth is {wanted[1]} x {wanted[0]}" if wanted.all() else ""
            advice = "Save them at the truth's size: they are too large even for --resize."
            return Problem("masks of an enormous size", f"{size[1]} x {size[0]}{truth}", advice)
        is_huge = size[0] * size[1] > max(BATCH_PIXELS, wanted.prod()) and max(size) <= MAX_SIDE
        if is_huge and wanted.all() and not self.settings.resize:
            return faults.wrong_size(size, wanted.tolist())
        return None

    def _interpreted(self, decoded: Decoded, sizes: np.ndarray, binary: bool, found: Faults, first: int = 0) -> Masks:
        """Return masks of the truth's sizes. What is wrong with them is added to `found`, from position `first` on."""
        masks = values.as_binary_prediction(decoded, self.settings.threshold) if binary else values.as_ids(decoded)
        wrong = (masks.sizes != sizes).any(1) & masks.sizes.all(1) & sizes.all(1)
        if self._other_size:
            wrong &= (masks.sizes != self._other_size).any(1)
        if wrong.any() and self.settings.resize:
            masks = resize_nearest(masks, np.where(wrong[:, None], sizes, masks.sizes))
        else:
            for at in np.flatnonzero(wrong).tolist():
                decoded.faults[at] = faults.wrong_size(masks.sizes[at], sizes[at])
        for at, fault in decoded.faults.items():
            found.setdefault(first + at, fault)
        return masks.replace(dict.fromkeys(decoded.faults, NO_RUNS))

    def _check_ids(self, masks: Masks, clip: Clip, folder: str, found: Faults) -> None:
        """Add to `found` the masks whose ids the benchmark refuses, after reading 255 as a lone object."""
        objects, match = clip.objects or (), self._match
        if not objects and not match.has_proposals:
            return
        summary = masks.summary()
        highest, single_valued = summary.highest, summary.lowest == summary.highest
        if len(objects) == 1 and (clip.white is not White.ID or objects[0] in (1, WHITE)):
            [own] = match.answering_ids(objects) or [1]
            renamed = np.flatnonzero(single_valued & (highest == (1 if own == WHITE else WHITE))).tolist()
            if renamed and len(renamed) == np.count_nonzero(highest):
                masks.fill(own)
            else:
                for at in renamed:
                    masks[at][:, VALUE] = own
            highest[renamed] = own
            if (clip.white_is_object and not renamed and highest.any()) or (renamed and not clip.white_is_object):
                self.warnings.add_once(faults.WHITE_AND_ONE, folder)
        white = single_valued & (highest == WHITE)
        if len(objects) > 1 and WHITE not in objects and white.any() and (white | (highest == 0)).all():
            found |= dict.fromkeys(np.flatnonzero(white).tolist(), faults.white_for_several(objects))
        elif not all(match.answers(label, objects) for label in range(1, highest.max(initial=0) + 1)):
            for label in (label for label in masks.values() if not match.answers(label, objects)):
                if refusal := match.refusal(label, objects):
                    found |= dict.fromkeys(np.flatnonzero(highest == label).tolist(), refusal)
                else:
                    self.warnings.add_once(faults.ignored_ids([label]), folder)
