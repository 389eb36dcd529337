"""A batch of predicted frames, read by the same rules for every benchmark and every kind of storage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ray_eval.benchmarks.clips import Clip
from ray_eval.errors import InputError
from ray_eval.masks import png, values
from ray_eval.masks.decoded import Decoded, Fault, Faults
from ray_eval.masks.files import BATCH_PIXELS, claimed_pixels, decode
from ray_eval.masks.resize import resize_nearest
from ray_eval.masks.runs import MAX_SIDE, NO_RUNS, VALUE, Masks, overlay
from ray_eval.masks.values import WHITE
from ray_eval.problems import Problems
from ray_eval.runs.settings import Settings
from ray_eval.scores.matching import MAX_PROPOSALS
from ray_eval.stages import faults
from ray_eval.stages.pair.pairing import Prediction, Stream

Contents = Sequence[bytes | InputError]


@dataclass
class PredictionReader:
    """Reads one model's masks. One with a fault is recorded and comes back empty, so that all faults are found."""

    settings: Settings
    faults: Problems = field(default_factory=Problems)
    notes: Problems = field(default_factory=Problems)

    def read(self, prediction: Prediction, fetched: Iterator[Contents], sizes: np.ndarray, clip: Clip) -> Masks:
        """Takes one list from `fetched` for each stream that has files. `sizes` are the truth's, or 0 if unknown.

        A binary prediction's pixels have the value 1. A missing frame has the size 0 x 0.
        """
        layers = []
        for stream in prediction.streams:
            if stream.files:
                binary = prediction.target.track is not None or bool(stream.label)
                masks = self._read_stream(stream, next(fetched), sizes[stream.present], binary, clip)
                layers.append(masks.spread(stream.present))
        return overlay(layers) if layers else Masks.empty(len(sizes))

    def absent(self, prediction: Prediction, clip: Clip, frames: list[str]) -> dict[int, np.ndarray]:
        """The missing frames by object. Where objects are known only now, a lacking folder is noticed only now."""
        absent = {stream.label: ~stream.present for stream in prediction.streams if 0 in stream.presence}
        labels, policy = {stream.label for stream in prediction.streams}, self.settings.missing
        if 0 not in labels and not self.settings.protocol.assigned_by:
            for label in set(clip.objects or ()) - labels:
                absent[label] = np.ones(len(frames), bool)
                folder, names = f"{prediction.target.folder}/{label:03}", [f"{frame}.png" for frame in frames]
                (self.faults if policy == "error" else self.notes).add(faults.missing(policy, True), folder, names)
        return absent

    def _read_stream(self, stream: Stream, contents: Contents, sizes: np.ndarray, binary: bool, clip: Clip) -> Masks:
        assert stream.files is not None
        found = {at: faults.unreadable(error) for at, error in enumerate(contents) if isinstance(error, InputError)}
        files = [b"" if isinstance(content, InputError) else content for content in contents]
        name = stream.files.joined
        if claimed_pixels(files, name) <= 4 * BATCH_PIXELS:
            masks = self._decode(files, name, sizes, binary, found)
        else:  # far larger than the truth, which the batch was cut for
            for at, file in enumerate(files):
                if fault := self._oversized(file, sizes[at]):
                    found[at], files[at] = fault, b""
            alone = [self._decode([file], name, sizes[at : at + 1], binary, found, at) for at, file in enumerate(files)]
            masks = Masks.of([one.runs for one in alone], [one.sizes[0] for one in alone])
        if stream.label:
            masks.runs[:, VALUE] = stream.label
            if clip.objects and stream.label not in clip.objects and not self.settings.protocol.assigned_by:
                self.notes.add_once(faults.ignored_ids([stream.label]), stream.folder)
        elif not binary:
            self.check_ids(masks, clip, stream.folder, found)
        for at, fault in found.items():
            self.faults.add(fault, stream.folder, [stream.files.take([at]).joined.removesuffix(".rle")])
        return masks.replace(dict.fromkeys(found, NO_RUNS))

    def _oversized(self, file: bytes, wanted: np.ndarray) -> Fault | None:
        """By its header: a PNG of a megabyte can take gigabytes to decode, only to be refused for its size."""
        size = png.claimed_size(file)
        is_huge = size[0] * size[1] > max(BATCH_PIXELS, wanted.prod()) and max(size) <= MAX_SIDE
        return (
            faults.wrong_size(size, wanted.tolist()) if is_huge and wanted.all() and not self.settings.resize else None
        )

    def _decode(
        self, files: list[bytes], name: str, sizes: np.ndarray, binary: bool, found: Faults, first: int = 0
    ) -> Masks:
        decoded = decode(files, name)
        masks = self.interpret(decoded, sizes, binary)
        for at, fault in decoded.faults.items():
            found.setdefault(first + at, fault)
        return masks

    def interpret(self, decoded: Decoded, sizes: np.ndarray, binary: bool) -> Masks:
        """Masks of the truth's sizes. What is wrong with their values or sizes is added to the decoded faults."""
        masks = values.as_binary_prediction(decoded, self.settings.threshold) if binary else values.as_ids(decoded)
        wrong = (masks.sizes != sizes).any(1) & masks.sizes.all(1) & sizes.all(1)
        if side := self.settings.protocol.network_side:
            wrong &= (masks.sizes != side).any(1)
        if wrong.any() and self.settings.resize:
            masks = resize_nearest(masks, np.where(wrong[:, None], sizes, masks.sizes))
        else:
            for at in np.flatnonzero(wrong).tolist():
                decoded.faults[at] = faults.wrong_size(masks.sizes[at], sizes[at])
        return masks.replace(dict.fromkeys(decoded.faults, NO_RUNS))

    def check_ids(self, masks: Masks, clip: Clip, folder: str, found: Faults) -> None:
        """Adds to `found` the masks whose ids the benchmark refuses, after reading 255 as a lone object."""
        objects, protocol = clip.objects, self.settings.protocol
        if not objects and not protocol.assigned_by:
            return
        summary, objects = masks.summary(), objects or ()
        highest, single_valued = summary.highest, summary.lowest == summary.highest
        if len(objects) == 1 and (not protocol.white_is_id or objects[0] in (1, WHITE)):
            other, own = (1, WHITE) if objects == (WHITE,) else (WHITE, 1 if protocol.assigned_by else objects[0])
            renamed = np.flatnonzero(single_valued & (highest == other)).tolist()
            for at in renamed:
                masks[at][:, VALUE] = highest[at] = own
            if (clip.white_is_object and not renamed and highest.any()) or (renamed and not clip.white_is_object):
                self.notes.add_once(faults.WHITE_AND_ONE, folder)
        white = single_valued & (highest == WHITE)
        if len(objects) > 1 and WHITE not in objects and white.any() and (white | (highest == 0)).all():
            found |= dict.fromkeys(np.flatnonzero(white).tolist(), faults.white_for_several(objects))
        elif protocol.assigned_by:
            for at in np.flatnonzero(highest > MAX_PROPOSALS).tolist():
                found[at] = faults.too_many_proposals(highest[at])
        elif protocol.other_ids == "refused":
            for at in np.flatnonzero(highest > objects[-1]).tolist():
                found[at] = faults.id_without_object(highest[at], objects)
        elif objects[-1] != len(objects) or highest.max(initial=0) > objects[-1]:
            for label in sorted(set(masks.values()) - set(objects)):
                self.notes.add_once(faults.ignored_ids([label]), folder)
