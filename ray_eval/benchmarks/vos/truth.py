"""Truth of the user's own, in whichever of the usual forms it lies."""

import contextlib
import itertools
from dataclasses import dataclass, replace

from ray_eval.errors import InputError
from ray_eval.masks.values import WHITE
from ray_eval.problems import samples
from ray_eval.protocol import rle_files
from ray_eval.protocol.accents import list_folder, spellings
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.frame_names import masks_among, natural_key
from ray_eval.protocol.instances.annotations import read_annotations
from ray_eval.protocol.mask_folders import has_masks, holding_masks, is_for_masks, is_for_pictures
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, ListedVideo, Selection, TruthError
from ray_eval.protocol.truth.png_folders import PngVideo, ids_by_frame, true_frames, video_of_ids
from ray_eval.storage import Tree, join

OBJECT_DIGITS = 3  # as SAM 2 and SA-V name their folders
_WHITES = {WHITE, 65535}
_FRAME_FOLDERS = {"Annotations": "JPEGImages", "Annotations_6fps": "JPEGImages_24fps"}  # the second is SA-V's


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
        numbered = [*filter(str.isdigit, listing.folders)]
        filled = [*numbered, *holding_masks(tree, self.name, [name for name in listing.folders if not name.isdigit()])]
        if filled and all(map(is_for_masks, filled)):
            if len(filled) == 1 and _is_binary(tree, folder := join(self.name, filled[0])):
                return [PngVideo(self.name, folder, (Target(self.name, filled[0]),), "binary")]
            return [whole]
        for name in filled if len(filled) == 1 else filter(is_for_masks, filled):
            # A numbered folder is nearly always an object's, so a look at its first frame will do.
            if _holds_several_ids(tree, join(self.name, name), 1 if name.isdigit() else None):
                return [replace(whole, folder=join(self.name, name))]
        # An object may well be called `frame`, so only a folder without masks is passed over for its name.
        tracks = [
            name for name in listing.folders if not is_for_pictures(name) or has_masks(tree, join(self.name, name))
        ]
        paths = {track: join(self.name, track) for track in sorted(tracks, key=natural_key)}
        return [PngVideo(self.name, at, (Target(at, track),), "binary") for track, at in paths.items()] or [whole]


def _is_binary(tree: Tree, folder: str) -> bool:
    """Whether its files show nothing but white, or a colour that is no id's."""
    try:
        return all(ids <= _WHITES for ids in ids_by_frame(true_frames(tree, folder)[0], folder))
    except TruthError:  # Whatever else is wrong with it is refused when it is read as a binary mask.
        return True


def _holds_several_ids(tree: Tree, folder: str, frames: int | None) -> bool:
    """Whether its first so many frames show several objects. A binary mask's 255 and 1 are the same one."""
    seen = set[int]()
    with contextlib.suppress(TruthError):  # What cannot be read as ids is read, or refused, as a binary mask.
        for ids in itertools.islice(ids_by_frame(true_frames(tree, folder)[0], folder), frames):
            seen |= ids if len(ids) > 1 else {1 if label == WHITE else label for label in ids}
            if len(seen) > 1:
                return True
    return False


def read(tree: Tree, selection: Selection) -> Catalogue:
    if tree.is_file:
        return _read_json(tree, selection.work)
    masks, names = folders.videos_in(folders.folder_of_videos(tree, object_folders=True))
    if len(names) == 1 and _wraps_numbered_videos(masks, names[0]):
        masks, names = folders.videos_in(masks.subtree(names[0]))
    return Catalogue(masks, [*map(AnyVideo, names)], None, images=_images(masks))


def _images(masks: Tree) -> Images:
    """Return where the JPEG frames would be: beside the folder of annotations, or else in each video's own."""
    folder, below = masks, ""
    for _ in range(2):  # DAVIS has a folder for the size in between
        name, above = folder.uri.rpartition("/")[2], folder.parent()
        if above is None:
            break
        if name in _FRAME_FOLDERS:
            return Images(above.subtree(join(_FRAME_FOLDERS[name], below)))
        folder, below = above, name
    return Images(masks, "{video}/JPEGImages/{frame}.jpg")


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
        clips = [
            replace(shared, sources=(tracks[name],), targets=(Target(f"{clip.video}/{name}", name),)) for name in tracks
        ]
        videos.append(ListedVideo(clips or [replace(shared, sources=(), targets=(Target(clip.video),), values="ids")]))
    warnings = [f"{file.where}: annotations that are crowds are not scored ({len(crowds)}): {samples(crowds)}"]
    return Catalogue(file.tree, videos, None, warnings=warnings if crowds else [])


def _wraps_numbered_videos(tree: Tree, folder: str) -> bool:
    """`masks/0001/` has the shape of one video's object folder, but those have short names and binary masks."""
    listing = list_folder(tree, folder)
    if listing is None or not listing.folders or masks_among(listing.files)[1]:
        return False
    if any(map(is_for_masks, listing.folders)):
        return False
    if any(len(name) > OBJECT_DIGITS for name in listing.folders):
        return True
    with contextlib.suppress(TruthError):  # reported with all others, once the videos are listed
        paths = (f"{folder}/{name}" for name in listing.folders)
        return any(len(next(ids_by_frame(true_frames(tree, path)[0], path))) > 1 for path in paths)
    return False
