"""The predictions: one JSON list of tracks, each with its video, its category and a confidence."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from types import NoneType
from typing import Any, NamedTuple

from typing_extensions import Self

from ray_eval.errors import InputError
from ray_eval.problems import Problem, Problems, counted, samples
from ray_eval.protocol import rle_files
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.instances import track_text
from ray_eval.protocol.match import ByName
from ray_eval.protocol.predictions.layout import Dump, Layout
from ray_eval.protocol.predictions.outlines import ShardOutline, TruthOutline
from ray_eval.protocol.predictions.paired import PRESENT, Pairs, PredictedMasks, Prediction
from ray_eval.protocol.predictions.roots import require_one
from ray_eval.storage import Excerpt, Tree, join, text

_RESULTS, _DEEPEST = "results.json", 8
_TAR = re.compile(r"\.(tar(\.\w+)?|t[gbx]z2?)$", re.IGNORECASE)
_INDEX = "index.json"  # in the converted tree: the list without its masks


class Entry(NamedTuple):
    number: int  # its place in the list, from 1
    video_id: int
    category: int
    confidence: float
    masks: int
    # For each frame, 1 if it has a mask, an area and a box, and otherwise 0. It is empty if the entry does not state
    # both its areas and its boxes, and None if those are not one per mask.
    present: str | None

    @property
    def folder(self) -> str:
        return f"video {self.video_id}/entry {self.number}"


@dataclass(frozen=True)
class ResultsDump(Dump):
    entries: Mapping[str, list[Entry]]  # by their video's folder
    categories: Mapping[int, str]  # the names of those that the entries use and the truth lists
    original: tuple[Tree, str]  # the file's tree and path

    def targets(self, clip: Clip) -> tuple[Target, ...]:
        """Return a target for each entry, which meets the instances of its category."""
        return tuple(
            Target(entry.folder, "", entry, clip.details.positions(entry.category)) for entry in self.entries_for(clip)
        )

    def entries_for(self, clip: Clip) -> list[Entry]:
        return self.entries.get(clip.targets[0].folder, [])

    def cut(self, shards: Sequence[ShardOutline]) -> list[Self]:
        return [
            replace(part, entries={folder: self.entries.get(folder, []) for folder in shard.folders})
            for part, shard in zip(super().cut(shards), shards, strict=True)
        ]

    def pair(self, clips: Sequence[Clip], match: ByName, missing: str) -> Pairs:
        """Masks pair by position. A video without predictions is ordinary, so nothing is ever missing."""
        pairs = Pairs(any_match=True)
        for clip in clips:
            found, stored = [Prediction(clip.targets[0], ())], self.stored(clip)
            for target in self.targets(clip):
                if target.variant.category not in self.categories:
                    pairs.warnings.add(_unlisted(target.variant.category), target.folder)
                elif masks := masks_of(target.variant, clip, stored, pairs.faults):
                    found.append(Prediction(target, (masks,)))
            pairs.predictions.append(tuple(found))
        return pairs

    def stored(self, clip: Clip) -> track_text.StoredTracks:
        return track_text.StoredTracks(self.tree, clip.targets[0].folder)

    def files_to_upload(self) -> dict[str, bytes]:
        tree, path = self.original
        return {_RESULTS: tree.read(path)}


@dataclass(frozen=True)
class ResultsLayout(Layout):
    upload_folder: str | None = None
    dump: type[ResultsDump] = ResultsDump

    def opens_early(self, uri: str) -> bool:
        return not _TAR.search(uri)

    def prepare(self, tree: Tree, work: str) -> None:
        if not tree.is_file or rle_files.is_json_file(tree):
            _converted(tree, work)

    def locate(self, tree: Tree, truth: TruthOutline, work: str) -> Dump:
        if tree.is_file and not rle_files.is_json_file(tree):
            raise InputError(f"{tree.uri}: {truth.benchmark} takes a JSON list of tracks. Give --pred that file.")
        path, masks = _converted(tree, work)
        where = tree.where(path)
        entries = defaultdict(list)
        for entry in map(Entry._make, json.loads(masks.read(_INDEX))):
            if entry.video_id not in truth.known.videos:
                listed = samples([str(video) for video in sorted(truth.known.videos)])
                raise InputError(
                    f"{where}, entry {entry.number}: the truth has no video {entry.video_id}. Its ids are {listed}. "
                    "Check that the predictions are for this --truth and --split."
                )
            entries[entry.folder.partition("/")[0]].append(entry)
        if not entries:
            raise InputError(f"{where} is an empty list. Check that the model wrote its predictions.")
        names, used = truth.known.categories, {entry.category for some in entries.values() for entry in some}
        return self.dump(masks, dict(entries), {one: names[one] for one in used if one in names}, (tree, path))


def masks_of(entry: Entry, clip: Clip, stored: track_text.StoredTracks, faults: Problems) -> PredictedMasks | None:
    """Return the entry's masks; or None, with a fault, if they are not one per frame."""
    if entry.masks != len(clip):
        faults.add(_wrong_length(entry.masks, len(clip)), entry.folder)
        return None
    return PredictedMasks(
        entry.folder, stored.masks(f"entry {entry.number}", entry.masks), bytes([PRESENT]) * entry.masks
    )


def _converted(tree: Tree, work: str) -> tuple[str, Tree]:
    """Return the path of the results, and the tree of their masks."""
    path = "" if tree.is_file else _results_in(tree)
    return path, track_text.converted(tree, path, work, "[", _tracks_and_index)


def _results_in(tree: Tree) -> str:
    """Return the path of the one results.json below any wrappers; or else of the only JSON file in the root."""
    found: list[str] = []
    for level in tree.levels(_DEEPEST):
        found += [join(folder, _RESULTS) for folder, (_, files) in level.items() if _RESULTS in files]
        require_one(tree, found)
    [(subfolders, files)] = tree.names_many([""])
    found = found or [name for name in files if name.lower().endswith(".json")]
    require_one(tree, found)
    if not found:
        raise InputError(
            f"{tree.uri} has no predictions.\n  expected: {_RESULTS}\n  found:    {samples(subfolders + files)}\n"
            "Give --pred that file, or the zip or folder that holds it."
        )
    return found[0]


def _tracks_and_index(items: Iterator[Any], where: str) -> Iterator[tuple[str, bytes | Excerpt]]:
    entries: list[Entry] = []
    for _, item in items:
        place = f"{where}, entry {len(entries) + 1}"
        video, category = (text.field(item, key, int, place) for key in ("video_id", "category_id"))
        confidence = text.field(item, "score", int | float, place)
        if isinstance(confidence, bool) or not abs(confidence) < 1e300:
            raise InputError(f"{place}: `score` cannot be {confidence!r:.20}. Give each track a finite confidence.")
        masks = track_text.TrackMasks(item, place)
        present = _stated_presence(masks.presence, item.get("areas"), item.get("bboxes"))
        entries.append(Entry(len(entries) + 1, video, category, float(confidence), len(masks.presence), present))
        yield from masks.members(entries[-1].folder)
    yield _INDEX, json.dumps(entries).encode()


def _stated_presence(masks: str, areas: Any, boxes: Any) -> str | None:
    """Return `Entry.present`. Nothing is refused here: the index also serves benchmarks that read neither list."""
    if areas is None or boxes is None:
        return ""
    if not (isinstance(areas, list) and isinstance(boxes, list) and len(areas) == len(boxes) == len(masks)):
        return None
    if not {int, float, bool, NoneType}.issuperset(map(type, areas)):
        return None
    if not {list, NoneType}.issuperset(map(type, boxes)) or [] in boxes or {*map(len, filter(None, boxes))} - {4}:
        return None
    frames = zip(masks, areas, boxes, strict=True)
    return "".join([mask if area and box and any(box) else "0" for mask, area, box in frames])


def _unlisted(category: int) -> Problem:
    return Problem("predictions left out, as the truth does not list their category", f"category {category}")


def _wrong_length(masks: int, frames: int) -> Problem:
    detail = f"{counted(masks, 'mask')} for {counted(frames, 'frame')}"
    return Problem("tracks with too few or too many masks", detail, "Give one per frame, with null for none.")
