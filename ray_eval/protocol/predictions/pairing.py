"""Which predicted file belongs to which true frame. Pairs are made by name or number, never by position."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ray_eval.problems import samples
from ray_eval.protocol import faults
from ray_eval.protocol.accents import list_folder
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.frame_names import frame_numbers, masks_among
from ray_eval.protocol.mask_folders import holding_masks, is_for_masks
from ray_eval.protocol.match import ByName
from ray_eval.protocol.predictions.frame_matching import (
    Places,
    is_counted_off,
    is_one_off,
    match_frames,
    match_names,
    places_by_name,
)
from ray_eval.protocol.predictions.paired import ABSENT, NOT_NEEDED, PRESENT, Pairs, PredictedMasks, Prediction
from ray_eval.protocol.truth.filmed import numbering_of
from ray_eval.storage import Files, Listing, Tree, join


@dataclass(frozen=True)
class _Folder:
    files: Files | None
    stems: list[str]
    numbered: dict[int, list[str]]  # subfolders by the id in their name
    named: Sequence[str] = ()  # the other subfolders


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
        path, folder = self._folder_of(clip, target)
        numbered = folder.numbered if target.track is None else {}
        inner = {label: self._list(join(path, names[0])) for label, names in numbered.items()}
        labels = sorted(label for label, found in inner.items() if found.stems)
        if labels and folder.stems:
            self.pairs.faults.add(faults.TWO_LAYOUTS, path)
        if folder.stems or not labels:
            return Prediction(target, (self._masks(clip, path, folder),))
        layers = [
            self._masks(clip, join(path, numbered[label][0]), inner[label], label)
            for label in labels
            if self._is_wanted(label, clip, path, numbered[label])
        ]
        lacking = [label for label in self._match.answering_ids(clip.objects or ()) if label not in labels]
        layers += [self._masks(clip, f"{path}/{label:03}", _NO_FOLDER, label) for label in lacking]
        return Prediction(target, tuple(layers)) if layers else Prediction.absent(target, len(clip))

    def note_surplus(self, video: str, used: Sequence[str]) -> None:
        """Warn of a video's other folders, if some that it needs are absent: its tracks may be numbered otherwise."""
        names = {folder.removeprefix(f"{video}/") for folder in used if folder.startswith(f"{video}/")}
        listing = self.listing(video) if names else None
        if listing and names.difference(listing.folders) and (surplus := set(listing.folders) - names):
            self.pairs.warnings.add(faults.NO_TRACK, video, sorted(surplus))

    def names_wanted(self, clip: Clip, path: str, stems: list[str]) -> list[str]:
        """Return the names that the clip's frames go by in a folder that has these stems."""
        return clip.frames

    def listing(self, path: str) -> Listing | None:
        return list_folder(self._tree, path)

    def _folder_of(self, clip: Clip, target: Target) -> tuple[str, _Folder]:
        """Return the target's folder; or the one that has its number with other padding; or its `masks/`."""
        path, folder = target.folder, self._list(target.folder)
        parent, _, name = path.rpartition("/")
        if folder is _NO_FOLDER and parent == clip.video and name.isascii() and name.isdigit():
            alike = self._list(parent).numbered.get(int(name), [])
            path = join(parent, alike[0]) if len(alike) == 1 else path
            folder = self._list(path)
        if not path or folder.stems or folder.numbered or not (inner := holding_masks(self._tree, path, folder.named)):
            return path, folder
        inner = [*filter(is_for_masks, inner)] or inner
        if len(inner) > 1:
            self.pairs.faults.add(faults.TWO_MASK_FOLDERS, path, inner)
        return join(path, inner[0]), self._list(join(path, inner[0]))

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
        listing = self.listing(path)
        if listing is None:
            return _NO_FOLDER
        numbered, named = defaultdict(list), []
        for name in listing.folders:
            if name.isascii() and name.isdigit():
                numbered[int(name)].append(name)
            else:
                named.append(name)
        folder = _Folder(*masks_among(listing.files), numbered, named)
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
        if path and folder.files:
            self._check_numbering(clip, path, folder.files, folder.stems)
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

    def _check_numbering(self, clip: Clip, path: str, files: Files, stems: list[str]) -> None:
        """Where only some frames have true masks, files that are numbered wrongly still meet some of them."""
        frames = clip.joined_whole.split("/")
        true = numbering_of(frames)
        predicted = numbering_of(stems) if true and true.has_gaps else None
        if true is None or predicted is None:
            return
        detail = f"the true frames are {samples(frames)}"
        if is_counted_off(predicted, true, clip.filmed):
            self.pairs.faults.add(replace(faults.BY_POSITION, detail=detail), path, files.names[:1])
        elif clip.filmed and is_one_off(predicted, clip.filmed):
            detail = f"the JPEG frames go from {clip.filmed.first} to {clip.filmed.last}"
            self.pairs.faults.add(replace(faults.SHIFTED, detail=detail), path, files.names[:1])
        elif self.missing == "empty" and predicted.last <= true.frames < true.last:
            strays = set(frame_numbers(stems)).difference(frame_numbers(frames))
            if strays:
                self.pairs.warnings.add(replace(faults.MAYBE_BY_POSITION, detail=detail), path, files.names[:1])

    def _positions(self, path: str, folder: _Folder, frames: list[str]) -> list[list[int]]:
        """Return, for each frame, the positions in the folder of the files that claim to be it."""
        found, shifted = match_frames(frames, folder.stems) if path else (match_names(frames, self._by_name), [])
        if folder.files and shifted:
            fault = replace(faults.SHIFTED, detail=f"the true frames go from {frames[0]} to {frames[-1]}")
            self.pairs.faults.add(fault, path, folder.files.take(shifted).names)
        if path and folder.files and self.missing == "empty":  # where nothing else would show that they are lost
            unnumbered = {at for at, number in enumerate(frame_numbers(folder.stems)) if number is None}
            if strays := sorted(unnumbered.difference(*found)):
                self.pairs.warnings.add(faults.NO_FRAME, path, folder.files.take(strays).names)
        self.pairs.any_match |= any(found)
        return found
