"""Any two folders, by the rules of vos-benchmark and the SA-V evaluator."""

import contextlib
from dataclasses import dataclass, replace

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
from ray_eval.protocol.truth.catalogue import Catalogue, Images, Selection, TruthError
from ray_eval.protocol.truth.objects import ids_by_frame, in_scored_frames
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.truth.png_folders import PngVideo, true_frames, video_of_ids
from ray_eval.protocol.truth.scored_frames import every_frame, without_ends
from ray_eval.scores.frames import Columns, rows_of
from ray_eval.storage import Tree, text

_OBJECT_DIGITS = 3  # as SAM 2 and SA-V name their folders


@dataclass(frozen=True)
class AnyVideo:
    name: str

    @property
    def folders(self) -> list[str]:
        return spellings(self.name)

    def clips(self, tree: Tree) -> list[Clip]:
        listing = list_folder(tree, self.name)
        parts = [video_of_ids(self.name)]
        if listing and listing.folders and not masks_among(listing.files)[1]:
            paths = {track: f"{self.name}/{track}" for track in sorted(listing.folders, key=natural_key)}
            parts = [PngVideo(self.name, at, (Target(at, track),), "binary") for track, at in paths.items()]
        return [clip for part in parts for clip in part.clips(tree)]


def read(tree: Tree, selection: Selection) -> Catalogue:
    masks = folders.folder_of_videos(tree, object_folders=True)
    names = folders.every_video(masks)
    if len(names) == 1 and _wraps_numbered_videos(masks, names[0]):
        masks = masks.subtree(names[0])
    images = Images(tree.subtree("JPEGImages")) if masks.uri != tree.uri else None
    return Catalogue(masks, [AnyVideo(name) for name in folders.every_video(masks)], None, images=images)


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
        "`<video>/<frame>.png` with any ids (255 is one), or binary `<video>/<object>/<frame>.png`.",
        "The same layout. Frames that the truth lacks are ignored.",
        "The first and last true frames are not scored, unless `--all-frames` is given. The objects are those in the "
        "scored true frames. Each is scored from the first frame in which either mask shows it, unlike in davis17.",
        "vos-benchmark 0.1.0 and the SA-V evaluator (facebookresearch/sam2, 2b90b9f)",
    ),
    Truth(read, None, in_scored_frames, without_ends, White.ID),
    Measure(Disk.DAVIS),
    replace(J_AND_F, warnings=None),
    match=FromFirstSight(ignores_other_ids=True),
    arrays=ArrayRules(".*", "an object's name for binary masks, or none for ids"),
    official=_official_files,
    options={ALL_FRAMES.name: _with_all_frames},
)
