"""Finding a data set's parts below the folder or archive that was given as the truth."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from ray_eval.errors import InputError
from ray_eval.protocol.frame_names import is_mask, natural_key
from ray_eval.protocol.mask_folders import is_for_masks
from ray_eval.protocol.truth.catalogue import RESTORE, NotInTruth
from ray_eval.storage import Tree, join
from ray_eval.storage.tree import Names

_MASK_FOLDERS = ("Annotations", "Annotations_6fps", "480p")  # the second is SA-V's
_WRAPPER_BREADTH = 8  # a folder with more subfolders holds data, and is no wrapper
_TOP_BREADTH = 24  # but the folder that was given may hold all of a lab's data sets
_ANY_INDEX = "meta.json"  # many data sets have one, so a name of its own marks one better
_DEEPEST = 32
_NEAR = 3  # levels within which a data set's own index outranks a mere likeness


def names_in(tree: Tree, folder: str = "") -> Names:
    """Return the subfolders and the files."""
    return tree.names_many([folder])[0]


def find_root(tree: Tree, markers: Collection[str], own: Sequence[str] = ()) -> Tree | None:
    """Return the folder, below any wrappers, that holds one of the markers.

    Other data sets may lie beside it, with the same markers. It is then the one that has one of the `own` paths.
    """
    for level in tree.levels(_DEEPEST, _wrappers):
        roots = [at for at, (folders, files) in level.items() if not {*folders, *files}.isdisjoint(markers)]
        if roots and len(level) > 1 and own:
            below = tree.levels(_NEAR, _wrappers, list(level))
            marked = ([at for at, names in some.items() if _has_any(tree, at, names, own)] for some in below)
            roots = next(filter(None, marked), roots)
        if len(roots) > 1:
            *others, last = map(tree.where, roots)
            raise InputError(f"{', '.join(others)} and {last} each look like the truth. Give --truth one of them.")
        if roots:
            return tree.subtree(roots[0])
    return None


def _wrappers(folder: str, subfolders: Sequence[str]) -> Sequence[str]:
    """Return the subfolders that a data set may lie in."""
    return subfolders if len(subfolders) <= (_WRAPPER_BREADTH if folder else _TOP_BREADTH) else ()


def _has_any(tree: Tree, folder: str, names: Names, paths: Sequence[str]) -> bool:
    present = {*names[0], *names[1]}
    likely = [join(folder, path).rpartition("/") for path in paths if path.partition("/")[0] in present]
    listed = zip(likely, tree.names_many(parent for parent, _, _ in likely), strict=True)
    return any(name in (*folders, *files) for (_, _, name), (folders, files) in listed)


def folder_of_videos(tree: Tree, object_folders: bool = False) -> Tree:
    """Return it below any wrappers. With `object_folders`, a lone folder of numbered folders is a video."""
    for _ in range(_DEEPEST):
        folders, _files = names_in(tree)
        step = next((name for name in _MASK_FOLDERS if name in folders), None)
        if step is None and len(folders) == 1 and _is_wrapper(tree.subtree(folders[0]), object_folders):
            step = folders[0]
        if step is None:
            break
        tree = tree.subtree(step)
    return tree


def _is_wrapper(tree: Tree, object_folders: bool) -> bool:
    folders, files = names_in(tree)
    if not folders or any(map(is_mask, files)):
        return False
    if any(is_for_masks(name) and any(map(is_mask, names_in(tree, name)[1])) for name in folders):
        return False  # it is a video, with its masks in a subfolder
    return not (object_folders and all(map(str.isdigit, folders)) and any(map(is_mask, names_in(tree, folders[0])[1])))


def videos_in(masks: Tree) -> tuple[Tree, list[str]]:
    """Return a folder of videos, and their names. Given one video's frames, it is the folder above."""
    folders, files = names_in(masks)
    refuse_export(folders, masks.uri)
    if folders:
        # A link to nowhere is taken for a video, so that it is refused unless --videos leaves it out.
        lost = [name for name in (masks.dead_links("") if files else ()) if not is_mask(name)]
        return masks, sorted([*folders, *lost], key=natural_key)
    if any(map(is_mask, files)) and (above := masks.parent()):
        name = masks.uri.rpartition("/")[2]
        if is_for_masks(name) and (further := above.parent()):
            above, name = further, above.uri.rpartition("/")[2]
        return above, [name]
    raise NotInTruth(
        f"{masks.uri} holds no folders of videos. Give --truth the data set's root or its folder of videos; "
        "`ray-eval benchmarks NAME` shows the layout."
    )


def refuse_export(subfolders: Collection[str], where: str) -> None:
    """Raise InputError for Pascal VOC's layout, in which CVAT and other annotation tools export one video."""
    if found := sorted({"SegmentationClass", "SegmentationObject"}.intersection(subfolders)):
        raise InputError(
            f"{where} is an annotation tool's export, with {' and '.join(f'{name}/' for name in found)}. The masks by "
            "instance are in SegmentationObject/, and those by class in SegmentationClass/. Put the files of one of "
            "them into <video>/, or give --truth that folder for a single video."
        )


def split_parts(split: str | None, known: Collection[str], where: str) -> list[str]:
    """Return the splits that one such as `train+val`, or `train_val`, joins."""
    parts = []
    for part in (split or "").split("+"):
        pieces = [part] if part in known else part.split("_")
        if any(piece not in known for piece in pieces):
            raise unknown_split(part, known, where)
        parts += pieces
    return list(dict.fromkeys(parts))


def split_folder(
    tree: Tree, split: str | None, indexes: Sequence[str], also_called: Mapping[str, str] | None = None
) -> tuple[Tree, str | None]:
    """Return the split's folder, which holds one of the indexes; and the split, or None if that folder was given."""
    names = [name for name in (split, (also_called or {}).get(split or "")) if name]
    own = [f"{name}/{index}" for name in names for index in indexes if index != _ANY_INDEX or len(indexes) == 1]
    root = find_root(tree, {*names, "train", "valid", *indexes}, own) or tree
    known = folders_holding(root, indexes)
    if name := next((name for name in names if name in known), None):
        return root.subtree(name), split
    if known:
        raise unknown_split(split, known, root.uri)
    if not first_file(root, indexes):
        raise NotInTruth(f"{tree.uri} has no {split}/{indexes[0]}. Give --truth the folder that holds the splits.")
    return root, None


def unknown_split(split: str | None, known: Iterable[str], where: str) -> InputError:
    if not (names := ", ".join(sorted(known))):
        return NotInTruth(f"{where} has no split {split!r}, nor any other.", RESTORE)
    return NotInTruth(f"{where} has no split {split!r}. Pass --split with one of: {names}.")


def first_file(tree: Tree, paths: Sequence[str]) -> str | None:
    return next((path for path in paths if tree.stat(path)), None)


def folders_holding(tree: Tree, markers: Collection[str]) -> list[str]:
    """Return the subfolders that hold one of the markers: a data set's splits."""
    folders, _ = names_in(tree)
    listed = zip(folders, tree.names_many(folders), strict=True)
    return [folder for folder, (inner, files) in listed if any(name in markers for name in (*inner, *files))]
