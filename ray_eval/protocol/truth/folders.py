"""Finding a data set's parts below the folder or archive that was given as the truth."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from ray_eval.errors import InputError
from ray_eval.protocol.frame_names import is_mask, natural_key
from ray_eval.storage import Tree, join

_MASK_FOLDERS = ("Annotations", "Annotations_6fps", "480p")  # the second is SA-V's
_WRAPPER_BREADTH = 8  # a folder with more subfolders holds data, and is no wrapper


def names_in(tree: Tree, folder: str = "") -> tuple[list[str], list[str]]:
    """Return the subfolders and the files."""
    return tree.names_many([folder])[0]


def find_root(tree: Tree, markers: Collection[str]) -> Tree | None:
    """Return the folder, below any wrappers, that holds one of the markers."""
    level = [""]
    for _ in range(32):
        listed = list(zip(level, tree.names_many(level), strict=True))
        roots = [folder for folder, (folders, files) in listed if any(name in markers for name in (*folders, *files))]
        if len(roots) > 1:
            raise InputError(f"both {tree.where(roots[0])} and {tree.where(roots[1])} look like the truth. Name one.")
        if roots:
            return tree.subtree(roots[0])
        level = [join(at, name) for at, (folders, _) in listed if len(folders) <= _WRAPPER_BREADTH for name in folders]
    return None


def folder_of_videos(tree: Tree, object_folders: bool = False) -> Tree:
    """Return it below any wrappers. With `object_folders`, a lone folder of numbered folders is a video."""
    for _ in range(32):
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
    return not (object_folders and all(map(str.isdigit, folders)) and any(map(is_mask, names_in(tree, folders[0])[1])))


def every_video(tree: Tree) -> list[str]:
    folders, _ = names_in(tree)
    if not folders:
        raise InputError(
            f"{tree.uri} holds no folders of videos. Give --truth the data set's root or its folder of videos; "
            "`ray-eval benchmarks NAME` shows the layout."
        )
    return sorted(folders, key=natural_key)


def split_parts(split: str | None, known: Collection[str], where: str) -> list[str]:
    """Return the splits that one such as `train+val` joins."""
    parts = list(dict.fromkeys((split or "").split("+")))
    for part in parts:
        if part not in known:
            raise unknown_split(part, known, where)
    return parts


def split_folder(
    tree: Tree, split: str | None, indexes: Sequence[str], also_called: Mapping[str, str] | None = None
) -> tuple[Tree, str | None]:
    """Return the split's folder, which holds one of the indexes; and the split, or None if that folder was given."""
    names = [name for name in (split, (also_called or {}).get(split or "")) if name]
    root = find_root(tree, {*names, "train", "valid", *indexes}) or tree
    known = folders_holding(root, indexes)
    if name := next((name for name in names if name in known), None):
        return root.subtree(name), split
    if known:
        raise unknown_split(split, known, root.uri)
    if not first_file(root, indexes):
        raise InputError(f"{tree.uri} has no {split}/{indexes[0]}. Give --truth the folder that holds the splits.")
    return root, None


def unknown_split(split: str | None, known: Iterable[str], where: str) -> InputError:
    if not (names := ", ".join(sorted(known))):
        return InputError(f"{where} has no split {split!r}, nor any other. Check --truth, or copy the data set again.")
    return InputError(f"{where} has no split {split!r}. Pass --split with one of: {names}.")


def first_file(tree: Tree, paths: Sequence[str]) -> str | None:
    return next((path for path in paths if tree.stat(path)), None)


def folders_holding(tree: Tree, markers: Collection[str]) -> list[str]:
    """Return the subfolders that hold one of the markers: a data set's splits."""
    folders, _ = names_in(tree)
    listed = zip(folders, tree.names_many(folders), strict=True)
    return [folder for folder, (inner, files) in listed if any(name in markers for name in (*inner, *files))]
