"""Videos that keep their masks in a subfolder, such as `<video>/masks/`, beside one of images or previews."""

from collections.abc import Sequence

from ray_eval.protocol.accents import list_folder
from ray_eval.protocol.frame_names import masks_among
from ray_eval.storage import Tree, join

_FOR_MASKS = frozenset(
    f"{word}{ending}"
    for word in (
        "annotation",
        "gt",
        "gt_mask",
        "label",
        "mask",
        "pred",
        "pred_mask",
        "prediction",
        "seg",
        "segmentation",
    )
    for ending in ("", "s")
)
_FOR_PICTURES = frozenset(
    f"{word}{ending}"
    for word in ("frame", "image", "img", "jpegimage", "overlay", "preview", "rgb", "vis", "visualization")
    for ending in ("", "s")
)


def is_for_masks(name: str) -> bool:
    """Whether a folder's name says no more than that it holds masks, so that it names no object and no video."""
    return name.lower() in _FOR_MASKS


def is_for_pictures(name: str) -> bool:
    return name.lower() in _FOR_PICTURES


def has_masks(tree: Tree, folder: str) -> bool:
    listing = list_folder(tree, folder)
    return bool(listing and masks_among(listing.files)[1])


def holding_masks(tree: Tree, folder: str, subfolders: Sequence[str]) -> list[str]:
    """Return those of the subfolders that hold mask files, and whose names do not say that they are pictures."""
    return [name for name in subfolders if not is_for_pictures(name) and has_masks(tree, join(folder, name))]
