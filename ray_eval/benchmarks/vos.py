"""Any two folders, by the rules of vos-benchmark and the SA-V evaluator."""

import contextlib
from dataclasses import dataclass

from ray_eval.benchmarks import layout, official
from ray_eval.benchmarks.accents import list_folder, spellings
from ray_eval.benchmarks.clips import Catalogue, Clip, Selection, Target, TruthError
from ray_eval.benchmarks.frame_names import masks_among, natural_key
from ray_eval.benchmarks.label_video import LabelVideo, ids_by_frame, true_frames
from ray_eval.benchmarks.protocol import DAVIS, Benchmark, Manual
from ray_eval.storage import Tree

_OBJECT_DIGITS = 3  # as SAM 2 and SA-V name their folders


@dataclass(frozen=True)
class AnyVideo:
    name: str

    @property
    def folders(self) -> list[str]:
        return spellings(self.name)

    def clips(self, tree: Tree) -> list[Clip]:
        listing = list_folder(tree, self.name)
        parts = [LabelVideo(self.name, self.name, (Target(self.name),), "scored frames")]
        if listing and listing.folders and not masks_among(listing.files)[1]:
            folders = {track: f"{self.name}/{track}" for track in sorted(listing.folders, key=natural_key)}
            parts = [LabelVideo(self.name, at, (Target(at, track),), "binary") for track, at in folders.items()]
        return [clip for part in parts for clip in part.clips(tree)]


def read(tree: Tree, selection: Selection) -> Catalogue:
    masks = layout.folder_of_videos(tree, object_folders=True)
    names = layout.every_video(masks)
    if len(names) == 1 and _wraps_numbered_videos(masks, names[0]):
        masks = masks.subtree(names[0])
    images = tree.subtree("JPEGImages") if masks.uri != tree.uri else None
    return Catalogue(masks, [AnyVideo(name) for name in layout.every_video(masks)], None, images=images)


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
    read,
    DAVIS,
    None,
    official.vos_files,
    frozenset({"all_frames"}),
    objects="any frame",
    skips_ends=True,
    other_ids="ignored",
    white_is_id=True,
    starts_late=True,
    track_argument=(".*", "an object's name for binary masks, or none for ids"),
)
