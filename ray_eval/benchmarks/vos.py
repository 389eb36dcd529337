"""Any two folders, by the rules of vos-benchmark and the SA-V evaluator."""

import contextlib
import itertools
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ray_eval.benchmarks.options import ALL_FRAMES
from ray_eval.counting import Disk
from ray_eval.protocol.accents import list_folder, spellings
from ray_eval.protocol.array_rules import ArrayRules
from ray_eval.protocol.benchmark import Benchmark, Manual, SubsetScores
from ray_eval.protocol.clips import Clip, Target, White
from ray_eval.protocol.frame_names import masks_among, natural_key
from ray_eval.protocol.match import FromFirstSight
from ray_eval.protocol.measure import Measure
from ray_eval.protocol.metrics import ALL, J_AND_F
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, ListedVideo, Selection, TruthError
from ray_eval.protocol.truth.objects import in_scored_frames
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.truth.png_folders import PngVideo, ids_by_frame, true_frames, video_of_ids
from ray_eval.protocol.truth.scored_frames import every_frame, without_ends
from ray_eval.scores.frames import Columns, rows_of
from ray_eval.storage import Tree, join, text
from ray_eval.errors import InputError
from ray_eval.masks.decoded import Decoded
from ray_eval.masks.values import WHITE
from ray_eval.problems import Problem, samples
from ray_eval.protocol import rle_files
from ray_eval.protocol.instances.annotations import read_annotations
from ray_eval.protocol.mask_folders import holding_masks, is_for_masks
from ray_eval.protocol.truth.soundness import with_smoothed_edges

_OBJECT_DIGITS = 3  # as SAM 2 and SA-V name their folders


@dataclass(frozen=True)
class AnyVideo:
    name: str

    @property
    def folders(self) -> list[str]:
        return spellings(self.name)

    def clips(self, tree: Tree) -> list[Clip]:
        return [clip for part in self._parts(tree) for clip in part.clips(tree)]

    def _parts(self, tree: Tree) -> list[PngVideo]:
        """Return the video's ids, wherever in its folder they lie, or else a binary video for each object's folder."""
        listing, whole = list_folder(tree, self.name), video_of_ids(self.name)
        if listing is None or not listing.folders or masks_among(listing.files)[1]:
            return [whole]
        folders.refuse_export(listing.folders, tree.where(self.name))
        named = holding_masks(tree, self.name, [name for name in listing.folders if not name.isdigit()])
        tracks = sorted([*named, *filter(str.isdigit, listing.folders)], key=natural_key)
        if not tracks or any(map(is_for_masks, named)):
            return [whole]
        paths = [f"{self.name}/{track}" for track in tracks]
        if len(paths) == 1 and _holds_several_ids(tree, paths[0], None if named else 1):
            return [replace(whole, folder=paths[0])]
        return [PngVideo(self.name, at, (Target(at, track),), "binary") for track, at in zip(tracks, paths, strict=True)]


def _holds_several_ids(tree: Tree, folder: str, frames: int | None) -> bool:
    """Whether its first so many frames show several objects. A binary mask's 255 and 1 are the same one."""
    seen = set[int]()
    for ids in itertools.islice(ids_by_frame(true_frames(tree, folder)[0], folder), frames):
        seen |= ids if len(ids) > 1 else {1 if label == WHITE else label for label in ids}
        if len(seen) > 1:
            return True
    return False


class _OneObjectEach(Measure):
    """No rule says what several values in an object's own folder mean."""

    def doubts(self, decoded: Decoded) -> dict[int, Problem]:
        summary = decoded.masks.summary()
        advice = "Give each object a folder of binary masks, or each video one folder of ids."
        for at in np.flatnonzero(summary.lowest != summary.highest).tolist():
            detail = f"values from {summary.lowest[at]} to {summary.highest[at]}"
            decoded.faults[at] = Problem("masks of one object that have several values", detail, advice)
        decoded.faults.update(with_smoothed_edges(decoded.masks))
        return {}


def read(tree: Tree, selection: Selection) -> Catalogue:
    if tree.is_file:
        return _read_json(tree, selection.work)
    masks, names = folders.videos_in(folders.folder_of_videos(tree, object_folders=True))
    if len(names) == 1 and _wraps_numbered_videos(masks, names[0]):
        masks, names = folders.videos_in(masks.subtree(names[0]))
    return Catalogue(masks, [*map(AnyVideo, names)], None, images=_images(tree, masks))


def _images(given: Tree, masks: Tree) -> Images | None:
    """Return the JPEG frames that lie beside the folder of annotations, within what was given."""
    top, found, below = f"/{masks.root}".removeprefix(f"/{given.root}".rstrip("/")).partition("/Annotations")
    if not found or masks.source != given.source:
        return None
    name = "JPEGImages_24fps" if below.startswith("_6fps") else f"JPEGImages{below}"
    return Images(given.subtree(join(top.strip("/"), name)))


def _read_json(tree: Tree, work: str) -> Catalogue:
    """Return a file in YouTube-VIS's form as if each annotation were an object's folder, named by its id."""
    if not rle_files.is_json_file(tree):
        raise InputError(f"{tree.uri}: the truth is PNG files, or one JSON file in YouTube-VIS's form. Check --truth.")
    file, videos, crowds = read_annotations(tree, "", work, needs_categories=False), [], []
    for clip in file.clips.values():
        own = dict(zip(clip.details.instances, clip.sources, strict=True))
        crowds += [str(one.id) for one in own if one.is_crowd]
        tracks = {str(one.id): source for one, source in own.items() if not one.is_crowd}
        shared = replace(clip, values="binary", details=None)
        clips = [replace(shared, sources=(tracks[name],), targets=(Target(f"{clip.video}/{name}", name),)) for name in tracks]
        videos.append(ListedVideo(clips or [replace(shared, sources=(), targets=(Target(clip.video),), values="ids")]))
    warnings = [f"{file.where}: {len(crowds)} annotations are crowds, and are not scored: {samples(crowds)}"]
    return Catalogue(file.tree, videos, None, warnings=warnings if crowds else [])


def _warnings(tracks: Columns) -> list[str]:
    objects = Counter(tracks["video"])
    videos = [video for video, track in rows_of(tracks, "video", "track") if track == str(WHITE) and objects[video] > 1]
    warning = (
        f"255 is scored as an object beside other ids in {len(videos)} videos ({samples(videos)}), by vos's rule. If it "
        "marks pixels to ignore, pass --void 255."
    )
    return [warning] if videos else []


def _wraps_numbered_videos(tree: Tree, folder: str) -> bool:
    """`masks/0001/` has the shape of one video's object folder, but those have short names and binary masks."""
    listing = list_folder(tree, folder)
    if listing is None or not listing.folders or masks_among(listing.files)[1]:
        return False
    if any(len(name) > _OBJECT_DIGITS for name in listing.folders):
        return True
    with contextlib.suppress(TruthError):  # reported with all others, once the videos are listed
        paths = (f"{folder}/{name}" for name in listing.folders)
        return any(len(next(ids_by_frame(true_frames(tree, path)[0], path))) > 1 for path in paths)
    return False


def _with_all_frames(benchmark: Benchmark, given: bool) -> Benchmark:
    """Return the benchmark with its ends scored, so that a video of one frame is an image."""
    return replace(benchmark, truth=replace(benchmark.truth, scored_frames=every_frame, may_be_withheld=False))


def _official_files(tracks: Columns, scores: SubsetScores, split: str) -> dict[str, bytes]:
    """Return the table as vos-benchmark pads it, with ids of three digits."""
    overall, names = "Global score", ("J&F", "J", "F")
    width = max(map(len, [overall, *tracks["video"]]))
    rows = [["sequence".ljust(width), "obj", *(f" {name:>4}" for name in names)]]
    rows.append([overall.ljust(width), "   ", *(f" {100 * (scores[ALL][name] or 0):.1f}" for name in names)])
    for video, track, *values in rows_of(tracks, "video", "track", *names):
        label = track.zfill(_OBJECT_DIGITS) if track.isdigit() else track
        rows.append([video.ljust(width), label, *(f" {100 * value:4.1f}" for value in values)])
    return {"results.csv": text.csv_bytes(rows)}


VOS = Benchmark(
    "vos",
    Manual(
        "Any two folders of masks: your own data, SA-V, MOSEv1 and the like",
        "`<video>/<frame>.png` with any ids (255 is one), or binary `<video>/<object>/<frame>.png`. The ids may "
        "lie in a subfolder such as `<video>/masks/`, and a single video's folder will do. One JSON file in "
        "YouTube-VIS's form works too: a video is named by its files' folder, and an object by its annotation's id.",
        "The same layout. Frames that the truth lacks are ignored.",
        "The first and last true frames are not scored, unless `--all-frames` is given. The objects are those in the "
        "scored true frames. Each is scored from the first frame in which either mask shows it, unlike in davis17.",
        "vos-benchmark 0.1.0 and the SA-V evaluator (facebookresearch/sam2, 2b90b9f)",
    ),
    Truth(read, None, in_scored_frames, without_ends, White.ID, open=rle_files.open_file_or_tree),
    _OneObjectEach(Disk.DAVIS),
    replace(J_AND_F, warnings=_warnings),
    match=FromFirstSight(ignores_other_ids=True),
    arrays=ArrayRules(".*", "an object's name for binary masks, or none for ids"),
    official=_official_files,
    options={ALL_FRAMES.name: _with_all_frames},
)
