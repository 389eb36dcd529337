"""Which predicted file belongs to which true frame. Pairs are made by name or number, never by position."""

from collections import defaultdict
from dataclasses import dataclass, replace

from ray_eval.protocol import faults
from ray_eval.protocol.accents import list_folder
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.frame_names import masks_among
from ray_eval.protocol.match import ByName
from ray_eval.protocol.predictions.frame_matching import Places, match_frames, match_names, places_by_name
from ray_eval.protocol.predictions.paired import ABSENT, NOT_NEEDED, PRESENT, Pairs, PredictedMasks, Prediction
from ray_eval.storage import Files, Tree, join


@dataclass(frozen=True)
class _Folder:
    files: Files | None
    stems: list[str]
    numbered: dict[int, list[str]]  # subfolders by the id in their name


_NO_FOLDER = _Folder(None, [], {})


class Pairer:
    """Finds predictions in a tree, and records in `pairs` what is wrong. `missing` is the user's policy."""

    def __init__(self, tree: Tree, match: ByName, missing: str) -> None:
        self.pairs = Pairs()
        self._tree, self._match, self.missing = tree, match, missing
        self._by_name: Places = {}
        self._root: _Folder | None = None

    def find(self, clip: Clip, target: Target) -> Prediction:
        """Return the target's masks: the files in its folder, or for ids those in a subfolder for each object."""
        folder = self._list(target.folder)
        numbered = folder.numbered if target.track is None else {}
        inner = {label: self._list(join(target.folder, names[0])) for label, names in numbered.items()}
        labels = sorted(label for label, found in inner.items() if found.stems)
        if labels and folder.stems:
            self.pairs.faults.add(faults.TWO_LAYOUTS, target.folder)
        if folder.stems or not labels:
            return Prediction(target, (self._masks(clip, target.folder, folder),))
        layers = [
            self._masks(clip, join(target.folder, numbered[label][0]), inner[label], label)
            for label in labels
            if self._is_wanted(label, clip, target.folder, numbered[label])
        ]
        lacking = [label for label in self._match.answering_ids(clip.objects or ()) if label not in labels]
        layers += [self._masks(clip, f"{target.folder}/{label:03}", _NO_FOLDER, label) for label in lacking]
        return Prediction(target, tuple(layers)) if layers else Prediction.absent(target, len(clip))

    def names_wanted(self, clip: Clip, path: str, stems: list[str]) -> list[str]:
        """Return the names that the clip's frames go by in a folder that has these stems."""
        return clip.frames

    def _is_wanted(self, label: int, clip: Clip, parent: str, names: list[str]) -> bool:
        if len(names) > 1:
            self.pairs.faults.add(faults.TWO_FOLDERS, parent, names)
        elif not 0 < label < 1 << 16:
            self.pairs.faults.add(faults.NOT_AN_ID, parent, names)
        elif self._match.answers(label, clip.objects):
            return True
        elif refusal := self._match.refusal(label, clip.objects or (0,)):
            self.pairs.faults.add(refusal, parent, names)
        else:
            self.pairs.warnings.add(faults.ignored_ids([label]), parent, names)
        return False

    def _list(self, path: str) -> _Folder:
        if not path and self._root:
            return self._root
        listing = list_folder(self._tree, path)
        if listing is None:
            return _NO_FOLDER
        numbered = defaultdict(list)
        for name in listing.folders:
            if name.isascii() and name.isdigit():
                numbered[int(name)].append(name)
        folder = _Folder(*masks_among(listing.files), numbered)
        if not path:  # every clip's files are in this one
            self._root, self._by_name = folder, places_by_name(folder.stems)
        return folder

    def _masks(self, clip: Clip, path: str, folder: _Folder, label: int = 0) -> PredictedMasks:
        frames, (first, last) = self.names_wanted(clip, path, folder.stems), clip.ends
        every = [name for name in (first, *frames, last) if name]
        scored = slice(1 if first else 0, -1 if last else None)
        if folder.files and folder.stems in (every, frames):
            self.pairs.any_match = True
            files = folder.files if folder.stems == frames else folder.files.take(scored)
            return PredictedMasks(path, files, bytes([PRESENT]) * len(frames), label)
        found, own = self._positions(path, folder, every)[scored], clip.frames_of(label)
        presence = bytes(
            PRESENT if places else ABSENT if own is None or frame in own else NOT_NEEDED
            for frame, places in zip(frames, found, strict=True)
        )
        if absent := [f"{frame}.png" for frame, state in zip(frames, presence, strict=True) if state == ABSENT]:
            problems = self.pairs.faults if self.missing == "error" else self.pairs.warnings
            problems.add(faults.missing(self.missing, not folder.stems and bool(path)), path, absent)
        if folder.files is None or PRESENT not in presence:
            return PredictedMasks(path, None, presence, label)
        for places in (places for places in found if len(places) > 1):
            self.pairs.faults.add(faults.TWO_FILES, path, folder.files.take(places).names)
        return PredictedMasks(path, folder.files.take([places[0] for places in found if places]), presence, label)

    def _positions(self, path: str, folder: _Folder, frames: list[str]) -> list[list[int]]:
        """Return, for each frame, the positions in the folder of the files that claim to be it."""
        found, shifted = match_frames(frames, folder.stems) if path else (match_names(frames, self._by_name), [])
        if folder.files and shifted:
            fault = replace(faults.SHIFTED, detail=f"the true frames go from {frames[0]} to {frames[-1]}")
            self.pairs.faults.add(fault, path, folder.files.take(shifted).names)
        self.pairs.any_match |= any(found)
        return found
