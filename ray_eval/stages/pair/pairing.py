"""Which predicted file belongs to which true frame. Pairs are made by name or number, never by position."""

import hashlib
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ray_eval.benchmarks.accents import composed, list_folder
from ray_eval.benchmarks.clips import Clip, Target
from ray_eval.benchmarks.frame_names import masks_among
from ray_eval.problems import Problems
from ray_eval.runs.settings import Settings
from ray_eval.scores.matching import MAX_PROPOSALS
from ray_eval.stages import faults
from ray_eval.stages.pair.dumps import Dump
from ray_eval.stages.pair.frame_matching import Places, match_frames, match_names, places_by_name
from ray_eval.stages.pair.outlines import ShardOutline, outline_of
from ray_eval.storage import Files, Tree, join


@dataclass(frozen=True)
class Stream:
    """One folder's masks for a clip. With a `label`, they are binary masks of that id."""

    folder: str
    files: Files | None  # of the frames that are present
    presence: bytes  # 1 or 0 for each frame
    label: int = 0

    @property
    def present(self) -> np.ndarray:
        return np.frombuffer(self.presence, bool)

    def take(self, frames: slice) -> "Stream":
        if frames.start == 0 and frames.stop >= len(self.presence):
            return self
        some = slice(self.presence.count(1, 0, frames.start), self.presence.count(1, 0, frames.stop))
        return Stream(self.folder, self.files and self.files.take(some), self.presence[frames], self.label)


@dataclass(frozen=True)
class Prediction:
    target: Target
    streams: tuple[Stream, ...]

    def take(self, frames: slice) -> "Prediction":
        return Prediction(self.target, tuple(stream.take(frames) for stream in self.streams))


@dataclass(frozen=True)
class PairedClip:
    """A clip, and its predictions by model."""

    clip: Clip
    predictions: dict[str, tuple[Prediction, ...]]

    def take(self, frames: slice) -> "PairedClip":
        if frames.start == 0 and frames.stop >= len(self.clip):
            return self
        taken = {model: tuple(one.take(frames) for one in some) for model, some in self.predictions.items()}
        return PairedClip(self.clip.take(frames), taken)


@dataclass
class Pairs:
    """One model's predictions for each of some clips, with a digest of their files."""

    predictions: list[tuple[Prediction, ...]] = field(default_factory=list)
    stamps: list[bytes] = field(default_factory=list)
    faults: Problems = field(default_factory=Problems)
    notes: Problems = field(default_factory=Problems)
    any_match: bool = False  # whether any file is named like a true frame


def pair(clips: Sequence[Clip], dump: Dump, settings: Settings) -> Pairs:
    """Return the dump's predictions for the clips, which are of whole videos."""
    videos = [list(same_video) for _, same_video in itertools.groupby(clips, lambda clip: clip.video)]
    outline = ShardOutline.of([outline_of(video, settings.protocol) for video in videos])
    pairer = _Pairer(dump.tree.loaded(dump.folders(outline)), settings)
    pairs = pairer.pairs
    for video in videos:
        found = [tuple(pairer.find(clip, target) for target in dump.targets(clip)) for clip in video]
        if settings.missing == "skip" and any(0 in s.presence for some in found for p in some for s in p.streams):
            found = [tuple(map(_all_missing, predictions)) for predictions in found]
        pairs.predictions += found
    pairs.stamps = [_stamp(predictions) for predictions in pairs.predictions]
    if dump.rounds and dump.rounds.timings is not None:
        _require_times(clips, pairs, dump.rounds.timings)
    return pairs


def _all_missing(prediction: Prediction) -> Prediction:
    nothing = bytes(len(prediction.streams[0].presence))
    return replace(prediction, streams=(Stream(prediction.target.folder, None, nothing),))


def _stamp(predictions: tuple[Prediction, ...]) -> bytes:
    digest = hashlib.blake2b(digest_size=16)
    for prediction in predictions:
        for stream in prediction.streams:
            digest.update(ascii((prediction.target.prefix, stream.folder, stream.label)).encode() + stream.presence)
            digest.update(stream.files.fingerprint() if stream.files else b"")
    return digest.digest()


def _require_times(clips: Sequence[Clip], pairs: Pairs, timings: dict[str, list[float]]) -> None:
    for clip, predictions in zip(clips, pairs.predictions, strict=True):
        for prediction in predictions:
            start, round_name, _ = prediction.target.prefix.split("/")
            times = timings.get(f"{composed(clip.video)}/{start}", [0.0])
            if math.isnan(times[int(round_name.removeprefix("round_")) - 1]) and prediction.streams[0].files:
                pairs.faults.add(faults.UNTIMED, prediction.target.folder)


@dataclass(frozen=True)
class _Folder:
    files: Files | None
    stems: list[str]
    numbered: dict[int, list[str]]  # subfolders by the id in their name


class _Pairer:
    def __init__(self, tree: Tree, settings: Settings) -> None:
        self.pairs = Pairs()
        self._tree, self._settings, self._protocol = tree, settings, settings.protocol
        self._by_name: Places = {}
        self._root: _Folder | None = None

    def find(self, clip: Clip, target: Target) -> Prediction:
        folder = self._list(target.folder)
        if target.track is not None or not folder.numbered:
            return Prediction(target, (self._stream(clip, target.folder, folder),))
        inner = {label: self._list(join(target.folder, names[0])) for label, names in folder.numbered.items()}
        labels = sorted(label for label, found in inner.items() if found.stems)
        if labels and folder.stems:
            self.pairs.faults.add(faults.TWO_LAYOUTS, target.folder)
        if folder.stems or not labels:
            return Prediction(target, (self._stream(clip, target.folder, folder),))
        streams = [
            self._stream(clip, join(target.folder, folder.numbered[label][0]), inner[label], label)
            for label in labels
            if self._is_wanted(label, clip, target.folder, folder.numbered[label])
        ]
        if not self._protocol.assigned_by:
            lacking = [label for label in clip.objects or () if label not in labels]
            nothing = _Folder(None, [], {})
            streams += [self._stream(clip, f"{target.folder}/{label:03}", nothing, label) for label in lacking]
        return Prediction(target, tuple(streams) or (Stream(target.folder, None, bytes(len(clip))),))

    def _is_wanted(self, label: int, clip: Clip, parent: str, names: list[str]) -> bool:
        objects, proposals = clip.objects, self._protocol.assigned_by
        if len(names) > 1:
            self.pairs.faults.add(faults.TWO_FOLDERS, parent, names)
        elif not 0 < label < 1 << 16:
            self.pairs.faults.add(faults.NOT_AN_ID, parent, names)
        elif proposals and label > MAX_PROPOSALS:
            self.pairs.faults.add(faults.too_many_proposals(label), parent, names)
        elif proposals or objects is None or label in objects:
            return True
        elif self._protocol.other_ids == "refused":
            self.pairs.faults.add(faults.id_without_object(label, objects), parent, names)
        else:
            self.pairs.notes.add(faults.ignored_ids([label]), parent, names)
        return False

    def _list(self, path: str) -> _Folder:
        if not path and self._root:
            return self._root
        listing = list_folder(self._tree, path)
        if listing is None:
            return _Folder(None, [], {})
        numbered = defaultdict(list)
        for name in listing.folders:
            if name.isascii() and name.isdigit():
                numbered[int(name)].append(name)
        folder = _Folder(*masks_among(listing.files), numbered)
        if not path:  # every image's phrases are in this one
            self._root, self._by_name = folder, places_by_name(folder.stems)
        return folder

    def _stream(self, clip: Clip, path: str, folder: _Folder, label: int = 0) -> Stream:
        frames, every = clip.frames, [*clip.ends[:1], *clip.frames, *clip.ends[1:]]
        if folder.files and folder.stems in (every, frames):
            self.pairs.any_match = True
            files = folder.files if folder.stems == frames else folder.files.take(slice(1, -1))
            return Stream(path, files, b"\1" * len(frames), label)
        found = self._match(path, folder, every)[slice(1, -1) if clip.ends else slice(None)]
        if absent := [f"{frame}.png" for frame, places in zip(frames, found, strict=True) if not places]:
            problems = self.pairs.faults if self._settings.missing == "error" else self.pairs.notes
            problems.add(faults.missing(self._settings.missing, not folder.stems and bool(path)), path, absent)
        if folder.files is None or len(absent) == len(frames):
            return Stream(path, None, bytes(len(frames)), label)
        for places in (places for places in found if len(places) > 1):
            self.pairs.faults.add(faults.TWO_FILES, path, folder.files.take(places).names)
        return Stream(
            path, folder.files.take([places[0] for places in found if places]), bytes(map(bool, found)), label
        )

    def _match(self, path: str, folder: _Folder, frames: list[str]) -> list[list[int]]:
        found, shifted = match_frames(frames, folder.stems) if path else (match_names(frames, self._by_name), [])
        if folder.files and shifted:
            fault = replace(faults.SHIFTED, detail=f"the true frames go from {frames[0]} to {frames[-1]}")
            self.pairs.faults.add(fault, path, folder.files.take(shifted).names)
        self.pairs.any_match |= any(found)
        return found
